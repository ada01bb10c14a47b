// Package service gives kernels what a language runtime otherwise would: OpenCL's and HIP's printf,
// and the memory behind HIP's malloc.
package service

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// Heap is where kernels get more memory.
type Heap interface {
	Alloc(size uint64) (uint64, error)
	Free(addr uint64) error
}

// Server serves one dispatch at a time, from Begin to End. Set its fields before Begin.
type Server struct {
	Space          *memory.Space
	Waves          int // the most that can be resident
	Stdout, Stderr io.Writer
	Heap           Heap

	mu      sync.Mutex
	formats []loader.PrintfFormat // of the dispatch, if it has a printf buffer
	printf  uint64
	calls   hostcalls
	err     error
}

// Addresses is the values of the hidden arguments that lead to a Server. Each is zero if it is not needed.
type Addresses struct{ Printf, Hostcall uint64 }

// Begin readies the server for a kernel of an object.
func (s *Server) Begin(object *loader.Object, k *loader.Kernel) (a Addresses, err error) {
	if len(object.Printf) > 0 {
		if a.Printf, err = s.beginPrintf(object.Printf); err != nil {
			return a, err
		}
	}
	if Takes(k, loader.HiddenHostcallBuffer) {
		a.Hostcall, err = s.beginHostcalls()
	}
	return a, err
}

// Provides reports whether an argument of that kind is one of the Addresses.
func Provides(kind loader.ArgKind) bool {
	return kind == loader.HiddenPrintfBuffer || kind == loader.HiddenHostcallBuffer
}

// Takes reports whether a kernel has an argument of that kind.
func Takes(k *loader.Kernel, kind loader.ArgKind) bool {
	return slices.ContainsFunc(k.Args, func(arg loader.Arg) bool { return arg.Kind == kind })
}

// End follows a dispatch, which may have been cut short. It prints what is left to print, and
// returns the first call that could not be served or written. Without a Begin it does nothing.
func (s *Server) End(finished bool) error {
	s.endPrintf()
	s.calls.ready = s.calls.ready && finished
	err := s.err
	s.err = nil
	return err
}

// Close releases the server's memory.
func (s *Server) Close() {
	for _, addr := range []uint64{s.printf, s.calls.buffer} {
		_, _ = s.Space.Free(addr) // fails only for what was never allocated
	}
	s.printf, s.calls = 0, hostcalls{}
}

func (s *Server) write(w io.Writer, text []byte) {
	if len(text) > 0 {
		_, err := w.Write(text)
		s.err = cmp.Or(s.err, err)
	}
}
