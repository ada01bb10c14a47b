package jit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/execmem"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// host is a back end that this machine can run.
type host struct {
	name    string
	backend *codegen.Backend

	// simulate, which only tests set, runs the code of a back end that the machine lacks.
	simulate func(stub uint64, header *frame.Header)

	once  sync.Once
	arena execmem.Arena
	stubs frame.Stubs
	err   error

	routines routines
}

func (h *host) enter(stub uint64, header *frame.Header) {
	if h.simulate != nil {
		h.simulate(stub, header)
	} else {
		enter(stub, header)
	}
}

// Hosts returns the names of the back ends that this machine can run, the fastest first.
func Hosts() []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	return names
}

// CheckHost says why the back end of that name cannot run here, or returns nil.
func CheckHost(name string) error {
	_, err := findHost(name)
	return err
}

func findHost(name string) (*host, error) {
	i := slices.Index(Hosts(), name)
	switch {
	case len(hosts) == 0:
		return nil, errors.New("this machine has no JIT back end")
	case i < 0:
		return nil, fmt.Errorf("this machine cannot run the back end %q: choose %s", name, strings.Join(Hosts(), " or "))
	}
	h := hosts[i]
	h.once.Do(h.installStubs)
	return h, h.err
}

func (h *host) installStubs() {
	code, stubs := h.backend.Stubs()
	var base uint64
	base, h.err = h.arena.Add(code)
	for _, offset := range [...]*uint64{&stubs.Enter, &stubs.Restart, &stubs.Leave, &stubs.Suspend, &stubs.Resume} {
		*offset += base
	}
	h.stubs = stubs
}
