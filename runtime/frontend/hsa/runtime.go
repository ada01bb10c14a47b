//go:build linux

// Package hsa is the HSA runtime, with AMD's extensions, on emulated GPUs. AMD's own HIP runtime
// runs on top of it. It holds the logic of libhsa-runtime64.so.1, and is of use only to that library.
package hsa

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// Host is what the runtime needs from C.
type Host struct {
	// Call calls a C function that has up to four integer or pointer parameters.
	Call func(function uint64, args ...uint64) uint64
	// Abort ends the process as C's abort does.
	Abort func()
	// Tables has the addresses in the latest table of functions of each extension, by the extension's name.
	Tables map[string][]uint64
	// WatchYields has each sched_yield of the code from start up to end call Yield first.
	WatchYields func(start, end uint64)
	// InQuery reports whether the calling thread is in a function of HIP's that tells whether work has ended.
	InQuery func() bool
}

// Runtime is the HSA runtime of a process. It is safe for concurrent use.
type Runtime struct {
	host       Host
	functions  map[string]function
	givesValue map[string]bool // the functions that return no status
	said       sync.Map        // the subjects of the notes that have been printed

	lifetime sync.Mutex
	users    atomic.Int32 // calls of hsa_init, less those of hsa_shut_down
	running  context.Context
	stop     context.CancelFunc

	sys     *device.System
	agents  []*agent // the CPU, then the GPUs
	visible []uint64 // the handles of those that the program is shown
	strings stringPool

	signals     signalTable
	groups      handles[[]uint64]
	handlers    handlers
	yields      yields
	firstTick   uint64
	queues      sync.Map // by address
	pins        pins
	shared      sharedRanges
	virtual     virtualMemory
	exports     exports
	readers     handles[*reader]
	executables handles[*executable]
	objects     handles[*loadedObject]
	symbols     handles[*symbol]
	faults      faultHandlers

	heldHandlers sync.Map // by thread: see hip5.go
}

// New returns a runtime on which hsa_init has yet to be called.
func New(host Host) *Runtime {
	r := &Runtime{host: host, functions: map[string]function{}, givesValue: map[string]bool{}}
	r.pins.byCell, r.shared.known = map[ptr[uint64]]*block{}, map[interp.Range]bool{}
	r.virtual.byLabel, r.exports.pages = map[string]*physical{}, map[uint64]*memory.Pages{}
	r.bindAll()
	return r
}

func (r *Runtime) init() status {
	r.lifetime.Lock()
	defer r.lifetime.Unlock()
	if r.sys == nil {
		sys, err := guest.System(fitProgram)
		if err != nil {
			return errOutOfResources // as when a machine has no GPU
		}
		r.sys, r.agents, r.visible = sys, newAgents(sys), visibleAgents(sys)
		r.firstTick = monotonicTicks()
		r.handlers.wake = make(waker, 1)
		go r.runHandlers()
		sys.Stalls.Host.AddFront(r.handlers.front)
		r.host.WatchYields(thisProgram().hipCode.Start, thisProgram().hipCode.End)
		checkProgram(sys)
	}
	if r.users.Load() == 0 {
		r.running, r.stop = context.WithCancel(context.Background())
	}
	r.users.Add(1)
	return success
}

// shutDown ends the queues and the copies. Memory stays, since other threads may be using it still.
func (r *Runtime) shutDown() status {
	r.lifetime.Lock()
	defer r.lifetime.Unlock()
	if r.users.Load() == 0 {
		return errNotInitialized
	}
	if r.users.Add(-1) == 0 {
		r.stop()
		r.handlers.clear()
		for _, q := range r.allQueues() {
			r.queueDestroy(q.address)
		}
	}
	return success
}

// sayOnce prints a note on the program's standard error, unless it has been printed before.
func (r *Runtime) sayOnce(note string) { r.sayOnceOf(note, note) }

// sayOnceOf prints a note unless one has been printed on that subject.
func (r *Runtime) sayOnceOf(subject any, note string) {
	if _, said := r.said.LoadOrStore(subject, true); !said {
		guest.Warn("%s", note)
	}
}

// answer is info.get, but names an attribute that it does not know.
func (r *Runtime) answer(function string, info attributes, which uint32, out attribute) status {
	if _, known := info[which]; !known {
		r.sayOnce(fmt.Sprintf("attribute %#x of %s is not supported", which, function))
	}
	return info.get(which, out)
}

// each passes handles to a callback of the program's, until that returns anything but success.
func (r *Runtime) each(callback, data uint64, items []uint64, leading ...uint64) status {
	if callback == 0 {
		return errInvalidArgument
	}
	for _, item := range items {
		if s := status(r.host.Call(callback, append(leading[:len(leading):len(leading)], item, data)...)); s != success {
			return s
		}
	}
	return success
}
