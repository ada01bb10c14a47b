package jit

import (
	"fmt"
	"sync"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/execmem"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
	"github.com/wavejit/wavejit/jit/internal/perfmap"
)

// routines is the code of the matrix products that a back end has met. All traces of the process share
// it, and it is never freed: instruction sets have only so many shapes.
type routines struct {
	mu     sync.Mutex
	memory execmem.Arena
	known  map[routineKey]ir.Routine
}

type routineKey struct {
	tiling *ir.Tiling
	named  bool // it is in the perf map
}

// provideRoutines tells a trace where the routines that it calls are.
func (h *host) provideRoutines(t *ir.Trace, named bool) error {
	r := &h.routines
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known = map[routineKey]ir.Routine{}
	}
	for tiling := range t.Routines {
		key := routineKey{tiling, named}
		if r.known[key].Code == 0 {
			layout := frame.NewLayout(0)
			code, err := codegen.CompileRoutine(tiling, h.backend, layout)
			if err != nil {
				return fmt.Errorf("compiling a matrix product: %w", err)
			}
			routine, err := r.install(code, layout.Contents().Image, named)
			if err != nil {
				return fmt.Errorf("%w: %w", errInstall, err)
			}
			r.known[key] = routine
		}
		t.Routines[tiling] = r.known[key]
	}
	return nil
}

func (r *routines) install(code, constants []byte, named bool) (routine ir.Routine, err error) {
	if len(constants) > 0 {
		if routine.Frame, err = r.memory.Add(constants); err != nil {
			return routine, err
		}
		routine.Frame -= uint64(frame.HeaderBytes)
	}
	if !named {
		routine.Code, err = r.memory.Add(code)
		return routine, err
	}
	if routine.Code, err = r.memory.AddAnonymous(code); err != nil {
		return routine, err
	}
	return routine, perfmap.Add(routine.Code, len(code), fmt.Sprint("matrix product ", len(r.known)))
}
