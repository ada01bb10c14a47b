// Package stall finds out when waves can only wait, and when nothing is left that could end their wait.
package stall

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/interp"
)

// Probe follows every instruction of the workgroups that one thread runs, for as long as they may all
// be stuck: going round loops that change no memory, or at a barrier with a wave that does.
type Probe struct {
	program *interp.Program
	groups  []*interp.Group
	waves   map[*interp.Wave]*probed
	stored  map[place]uint64 // the hash of what was there after each store
	moved   bool
}

type probed struct {
	loop
	counted int  // the laps that earlier rounds took
	ran     bool // in this round
}

// place is where a lane stores.
type place struct {
	lds   *interp.Group // nil for global memory
	addr  uint64
	bytes int
}

// NewProbe returns a probe of groups, of which it must be given every event.
func NewProbe(program *interp.Program, groups []*interp.Group) *Probe {
	return &Probe{program: program, groups: groups, waves: map[*interp.Wave]*probed{}, stored: map[place]uint64{}}
}

// Follows reports whether g is one of its groups, when they are one or all that the thread has.
func (p *Probe) Follows(g *interp.Group) bool { return len(p.groups) > 1 || p.groups[0] == g }

// Moved reports whether some wave has been seen not to be stuck. The probe is then of no more use.
func (p *Probe) Moved() bool { return p.moved }

// Read takes an event as the interpreter sends it, before its wave has run on.
func (p *Probe) Read(e *interp.Event) {
	const longestLap = 1 << 14
	if p.moved {
		return
	}
	w, last := e.Wave, e.Last()
	l := p.waves[w]
	if l == nil {
		l = &probed{loop: loop{taken: map[uint64]int{}, vectors: map[uint16]uint64{}}}
		p.waves[w] = l
	}
	for i := range e.Insts {
		l.step(&e.Insts[i], e.Exec, p.program.Lanes)
	}
	l.ran = true
	p.moved = !l.arrive(w, last.PC) || l.steps > longestLap || w.Status == interp.Ended || stores(last) && p.changesMemory(w, e.Access())
}

// changesMemory reports whether a store has left some place otherwise than an earlier one did.
func (p *Probe) changesMemory(w *interp.Wave, a *interp.Access) bool {
	const mostPlaces = 1 << 20
	for lanes := a.Global | a.LDS; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros64(lanes)
		at := place{addr: a.Addr[lane], bytes: a.Bytes}
		var data []byte
		if a.LDS>>lane&1 != 0 {
			at, data = place{lds: w.Group}, w.Group.LDS // a pair has a second address
		} else if w.Scratch.Holds(at.addr, 1) {
			continue // loops compare it
		} else if r, ok := w.Group.Memory.Find(at.addr); ok {
			data = interp.HostBytes(at.addr, min(uint64(at.bytes), r.End-at.addr))
		}
		hash := maphash.Bytes(seed, data)
		if old, known := p.stored[at]; known && old != hash {
			return true
		}
		if p.stored[at] = hash; at.lds != nil && a.Global == 0 {
			break
		}
	}
	return len(p.stored) > mostPlaces
}

// Round reports whether all the waves are stuck, and have gone round again since it last said so.
func (p *Probe) Round() bool {
	stuck := p.stuckWaves()
	if stuck == nil || slices.ContainsFunc(stuck, func(w *interp.Wave) bool { return p.waves[w].laps == p.waves[w].counted }) {
		return false
	}
	othersRested := true // those at a barrier may be going round with the stuck ones, and getting somewhere
	for _, l := range p.waves {
		othersRested = othersRested && (l.proven() || !l.ran)
		l.counted, l.ran = l.laps, false
	}
	return othersRested
}

// stuckWaves returns the looping waves, if no wave can do anything else.
func (p *Probe) stuckWaves() (stuck []*interp.Wave) {
	for _, g := range p.groups {
		looping := len(stuck)
		for _, w := range g.Waves {
			if l := p.waves[w]; l != nil && l.proven() {
				stuck = append(stuck, w)
			} else if w.Status != interp.Ended && w.Status != interp.AtBarrier {
				return nil
			}
		}
		if p.moved || len(stuck) == looping {
			return nil
		}
	}
	return stuck
}

// deadlock blames the first of the stuck waves, and lists the next few. There are all waves in the
// whole dispatch.
func (p *Probe) deadlock(all int, unstarted uint64) *interp.Fault {
	const listed = 4
	stuck := p.stuckWaves()
	slices.SortStableFunc(stuck, func(a, b *interp.Wave) int {
		x, y := a.Group.ID, b.Group.ID
		return cmp.Or(cmp.Compare(x[2], y[2]), cmp.Compare(x[1], y[1]), cmp.Compare(x[0], y[0]))
	})
	stuck = stuck[:min(len(stuck), listed)]

	var b strings.Builder
	fmt.Fprintf(&b, "the %d waves that can run only loop", all)
	if unstarted > 0 {
		fmt.Fprintf(&b, ", and %d workgroups have no room to start", unstarted)
	}
	for _, w := range stuck {
		id := w.Group.ID
		fmt.Fprintf(&b, "; workgroup (%d,%d,%d) wave %d waits at %#x", id[0], id[1], id[2], w.Index, p.waves[w].anchor-p.program.Code.Start)
	}
	if more := all - len(stuck); more > 0 {
		fmt.Fprintf(&b, "; and %d more", more)
	}
	first := stuck[0]
	fault := &interp.Fault{
		Kind: interp.Deadlock, PC: p.waves[first].anchor, Group: first.Group.ID, Wave: first.Index, Lane: -1, Detail: b.String(),
	}
	if block, err := p.program.Block(fault.PC); err == nil {
		fault.Instruction = block.Insts[0].String()
	}
	return fault
}
