//go:build linux

package hsa

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// faultHandlers is the program's callbacks for system events, each with its data.
type faultHandlers struct {
	mu  sync.Mutex
	all [][2]uint64
}

// faultEvent has the layout of an hsa_amd_event_t for a memory fault.
type faultEvent struct {
	_              uint32 // the kind, which is 0
	agent, address uint64
	reason         uint32
}

func (r *Runtime) addFaultHandler(callback, data uint64) status {
	if callback == 0 {
		return errInvalidArgument
	}
	r.faults.mu.Lock()
	defer r.faults.mu.Unlock()
	r.faults.all = append(r.faults.all, [2]uint64{callback, data})
	return success
}

// fail reports an error as ROCm does: a page fault to the handlers of system events, and anything
// else to the queue's callback. If nobody takes it, the process aborts.
func (q *queue) fail(err error) {
	r := q.runtime
	guest.Warn("%v", err)
	fault, _ := errors.AsType[*device.FaultError](err)
	switch {
	case fault != nil && fault.Kind == interp.BadAddress:
		if r.reportPageFault(q.agent, fault.Address) {
			return
		}
	case q.onError != 0:
		r.host.Call(q.onError, uint64(statusOf(err, fault)), q.address, q.errorData)
		return
	}
	r.host.Abort()
}

func statusOf(err error, fault *device.FaultError) status {
	switch {
	case errors.Is(err, errPacket):
		return errInvalidPacket
	case errors.Is(err, errNoKernel):
		return errInvalidCodeObject
	case errors.Is(err, device.ErrTooMuchLDS):
		return errInvalidAllocation
	case errors.Is(err, device.ErrOutOfMemory):
		return errOutOfResources
	case fault == nil:
		return errIncompatible
	case fault.Kind == interp.Trap:
		return errException
	case fault.Kind == interp.Misaligned:
		return errApertureViolation
	}
	return errIllegalInstruction
}

func (r *Runtime) reportPageFault(a *agent, address uint64) (handled bool) {
	const pageNotPresent = 1
	event, err := r.sys.Space.AllocInternal(abi.PacketSize) // never freed: the queue is dead
	if err != nil {
		return false
	}
	*abi.At[faultEvent](event) = faultEvent{agent: a.handle, address: address, reason: pageNotPresent}
	r.faults.mu.Lock()
	handlers := slices.Clone(r.faults.all)
	r.faults.mu.Unlock()
	for _, h := range handlers {
		handled = status(r.host.Call(h[0], event, h[1])) == success || handled
	}
	return handled
}

// warnOfOverrun warns of the first access of each kernel that went past a buffer, into its slack.
func (r *Runtime) warnOfOverrun(d *record.Dispatch) {
	type overrunBy string
	for _, f := range d.Findings {
		if f.Kind != record.Overrun {
			continue
		}
		place := fmt.Sprintf("PC %#x (compile with -g for the line)", f.PC)
		if len(f.Source) > 0 {
			place = strings.Join(f.Source, ", inlined at ")
		}
		r.sayOnceOf(overrunBy(d.Kernel), fmt.Sprintf(
			"warning: kernel %s overruns a buffer: %s, at %s. On hardware that may change another buffer; --check lists every such access",
			loader.Demangle(d.Kernel), f.Detail, place))
	}
}
