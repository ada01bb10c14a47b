package model

import (
	"sync"

	"github.com/wavejit/wavejit/timing/internal/flow"
)

// readings is the traits of a kernel. They are read again once it has run anything that they do not cover.
type readings struct {
	firstPreloaded int

	mu         sync.Mutex
	all, soFar reading
}

type reading struct {
	*flow.Traits
	jumps, blocks int // how many had been seen
}

// traits returns those of all the code that the kernel is known to reach.
func (k *Kernel) traits() *flow.Traits { return k.read(&k.reading.all, 0, nil) }

// traitsSoFar returns those of the code that has run. Most options of a library's kernel are never taken.
func (k *Kernel) traitsSoFar() *flow.Traits {
	if all := k.traits(); !all.FollowsData {
		return all
	}
	return k.read(&k.reading.soFar, len(k.code.Blocks()), k.code.Ran)
}

func (k *Kernel) read(r *reading, blocks int, ran func(pc uint64) bool) *flow.Traits {
	k.reading.mu.Lock()
	defer k.reading.mu.Unlock()
	if seen := k.code.Jumps(); r.Traits == nil || len(seen) > r.jumps || blocks > r.blocks {
		jumps := map[uint64][]uint64{}
		for _, jump := range seen {
			jumps[jump.From] = append(jumps[jump.From], jump.To)
		}
		code := flow.Kernel{Program: k.code.Program, Entry: k.entry, FirstPreloaded: k.reading.firstPreloaded, Jumps: jumps, Ran: ran}
		*r = reading{flow.Read(code), len(seen), blocks}
	}
	return r.Traits
}
