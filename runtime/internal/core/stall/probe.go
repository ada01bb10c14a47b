// Package stall finds out when waves can only wait, and when nothing is left that could end their wait.
package stall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Probe follows every instruction of the workgroups that one thread runs, for as long as they may all
// be stuck: going round loops that they cannot leave, or at a barrier with a wave that does.
type Probe struct {
	program *interp.Program
	groups  []*interp.Group
	waves   map[*interp.Wave]*probed
	cells   cells
	detours detours
	moved   bool

	patience Patience
}

// Patience says how long a probe follows a wave whose loop is too long for the usual limits.
type Patience struct {
	Steps int
	// Always extends it to waves that neither sleep nor read the clock, which are probably computing.
	Always bool
}

type probed struct {
	loop
	counted int  // the laps that earlier rounds took
	ran     bool // in this round
}

// NewProbe returns a probe of groups, of which it must be given every event.
func NewProbe(program *interp.Program, groups []*interp.Group, patience Patience) *Probe {
	return &Probe{
		program: program, groups: groups, patience: patience, waves: map[*interp.Wave]*probed{},
		cells:   cells{stored: map[cell]uint64{}, varying: map[cell]bool{}, polled: map[cell]bool{}},
		detours: detours{program, map[uint64]*detour{}},
	}
}

// Follows reports whether g is one of its groups, when they are one or all that the thread has.
func (p *Probe) Follows(g *interp.Group) bool { return len(p.groups) > 1 || p.groups[0] == g }

// Moved reports whether some wave has been seen not to be stuck. The probe is then of no more use.
func (p *Probe) Moved() bool { return p.moved }

// Read takes an event as the interpreter sends it, before its wave has run on.
func (p *Probe) Read(e *interp.Event) {
	if p.moved {
		return
	}
	w, last := e.Wave, e.Last()
	l := p.waves[w]
	if l == nil {
		l = &probed{loop: loop{taken: map[uint64]int{}, vectors: map[uint16]uint64{}, scratch: map[uint64]scratchWord{}}}
		p.waves[w] = l
	}
	for i := range e.Insts {
		p.step(&l.loop, e, &e.Insts[i])
	}
	l.ran = true
	p.moved = !l.arrive(w, last.PC, p.patience) || w.Status == interp.Ended || p.cells.refuted
}

// step follows what varies through one instruction of an event.
func (p *Probe) step(l *loop, e *interp.Event, in *interp.Inst) {
	l.spent++
	l.delays = l.delays || in.Op == isa.SSleep || readsClock(in.Op)
	if l.inDetour(in.PC) {
		return
	}
	l.steps++
	now, inst := &l.now, &in.Inst
	varies := now.Data(inst, e.Exec) || readsClock(in.Op)
	if now.Address(inst, e.Exec) || now.Relative(inst) || varies && stores(in) && !in.Accesses() {
		l.steered = true
	}
	if in.Accesses() {
		varies = p.access(l, e, varies) || varies
	}
	branches := now.Branch(inst, p.program.Lanes)
	now.Write(inst, e.Exec, varies)
	if branches {
		l.takeDetour(p.detours.of(in))
	}
	l.steered = l.steered || now.Exec() || now.Scalar[isa.M0]
	l.noteWritten(inst)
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
	p.cells.settled = p.cells.settled || othersRested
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
		fmt.Fprintf(&b, "; workgroup (%d,%d,%d) wave %d waits at %#x", id[0], id[1], id[2], w.Index, p.program.Offset(p.waves[w].anchor))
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
