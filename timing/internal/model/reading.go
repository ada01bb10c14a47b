package model

import (
	"sync"

	"github.com/wavejit/wavejit/timing/internal/flow"
)

// reading is the traits of a kernel, as far as its calls have led so far.
type reading struct {
	firstPreloaded int

	mu     sync.Mutex
	traits *flow.Traits
	jumps  int // those that were known
}

// traits reads the kernel again if it has jumped anywhere new.
func (k *Kernel) traits() *flow.Traits {
	r := &k.reading
	r.mu.Lock()
	defer r.mu.Unlock()
	if seen := k.code.Jumps(); r.traits == nil || len(seen) > r.jumps {
		jumps := flow.Jumps{}
		for _, jump := range seen {
			jumps[jump.From] = append(jumps[jump.From], jump.To)
		}
		r.traits, r.jumps = flow.Read(k.code.Program, k.entry, r.firstPreloaded, jumps), len(seen)
	}
	return r.traits
}
