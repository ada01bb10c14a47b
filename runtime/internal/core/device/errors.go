package device

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// The kinds of error, for errors.Is.
var (
	ErrInvalid     = errors.New("invalid request")
	ErrNotFound    = errors.New("not found")
	ErrClosed      = errors.New("closed")
	ErrTooMuchLDS  = errors.New("too much LDS") // comes with ErrInvalid
	ErrOutOfMemory = memory.ErrOutOfMemory
)

// kindError gives an error a kind without adding to its text.
type kindError struct{ kind, cause error }

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }

// WithKind returns an error that reads like cause, and is also kind.
func WithKind(kind, cause error) error { return &kindError{kind, cause} }

// Invalidf formats an error that is ErrInvalid.
func Invalidf(format string, args ...any) error {
	return WithKind(ErrInvalid, fmt.Errorf(format, args...))
}

// FaultError is an error in a kernel. It ends the dispatch, and leaves the GPU usable. Its PC counts
// from the start of the code object, as a disassembly does.
type FaultError struct {
	Kernel string
	interp.Fault
	// Source is "file:line:column", with the calls that it was inlined at, if the kernel has line tables.
	Source string
}

func (f *FaultError) Error() string {
	text := fmt.Sprintf("GPU fault in kernel %s: %s", loader.Demangle(f.Kernel), f.Fault.Error())
	if f.Source != "" {
		text += ", at " + f.Source
	}
	return text
}

// explain adds to an engine's fault what only the runtime knows. Each work-item had scratch bytes.
func (k *Kernel) explain(cause *interp.Fault, scratch uint32) *FaultError {
	s := k.Module.Device.System
	f := &FaultError{Kernel: k.Info.Name, Fault: *cause}
	f.PC, f.Source = k.Program().Offset(f.PC), strings.Join(s.SourceOf(f.PC), ", inlined at ")
	if f.Kind != interp.BadAddress {
		return f
	}
	if k.Info.Descriptor.DynamicStack && s.isPastScratch(f.Address) {
		f.Detail = fmt.Sprintf("stack overflow: the limit is the %d bytes of scratch that each work-item was given", scratch)
	} else if f.Detail == "" {
		f.Detail = cmp.Or(k.Module.Device.describeClosed(f.Address), s.describeStray(f.Address))
	}
	return f
}

// isPastScratch reports whether a stray address is a private one, or follows a wave's scratch.
func (s *System) isPastScratch(addr uint64) bool {
	return addr>>32 == isa.PrivateAperture>>32 || s.Space.InGuard(addr)
}

// describeStray relates an address to the buffer that it has just overrun, if there is one.
func (s *System) describeStray(addr uint64) string {
	a, _ := s.Space.Below(addr)
	reach := a.Size + 2*memory.PageSize
	if a.Padded {
		reach += memory.SlackSize
	}
	if _, isBuffer := a.Owner.(*Buffer); isBuffer && addr-a.Addr < reach {
		return fmt.Sprintf("offset %d in a buffer of %d bytes", addr-a.Addr, a.Size)
	}
	return ""
}
