package device

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/memory"
)

// The kinds of error, for errors.Is.
var (
	ErrInvalid     = errors.New("invalid request")
	ErrNotFound    = errors.New("not found")
	ErrClosed      = errors.New("closed")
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

// explain adds to an engine's fault what only the runtime knows.
func (k *Kernel) explain(cause *interp.Fault) *FaultError {
	m := k.Module
	f := &FaultError{Kernel: k.Info.Name, Fault: *cause}
	if offset := f.PC - m.Base; offset < m.Object.ImageSize {
		f.PC = offset
		f.Source = strings.Join(m.sourceOf(offset), ", inlined at ")
	}
	if f.Kind == interp.BadAddress && f.Detail == "" {
		f.Detail = m.Device.System.describeStray(f.Address)
	}
	return f
}

// describeStray relates an address to the buffer that it has just overrun, if there is one.
func (s *System) describeStray(addr uint64) string {
	const nearby = 2 * memory.PageSize
	for _, a := range slices.Backward(s.Space.Allocations()) {
		if _, isBuffer := a.Owner.(*Buffer); isBuffer && addr-a.Addr < a.Size+nearby {
			return fmt.Sprintf("offset %d in a buffer of %d bytes", addr-a.Addr, a.Size)
		}
	}
	return ""
}
