package sched

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/abi"
)

// A deadlock is every resident wave going round a loop that changes none of its registers, or
// waiting at a barrier for one that does. The host or another queue could still end it, so it is
// reported only after it has lasted.
const (
	stallPauses   = 64 // in which no group ends, before waves are watched
	deadlockGrace = 3 * time.Second
	wavesListed   = 4
)

// search looks for a deadlock. It works in rounds that grow, each long enough for more waves to come
// round their loops.
type search struct {
	pauses, polls int // in this round; a poll is an Ordered instruction
	round         int // zero when no wave is watched
	since         time.Time
}

// anchor is the state in which a wave was first seen in a round.
type anchor struct {
	round        int
	stuck, moved bool
	pc, hash     uint64
}

var registerSeed = maphash.MakeSeed()

func (s *search) roundIsOver() bool {
	s.pauses++
	return s.pauses >= stallPauses*min(max(s.round, 1), 16)
}

func (s *search) beginRound() { s.round, s.pauses, s.polls = s.round+1, 0, 0 }

// hasLasted is told at the end of each round whether all were stuck.
func (s *search) hasLasted(stuck bool) bool {
	switch {
	case !stuck:
		s.since = time.Time{}
	case s.since.IsZero():
		s.since = time.Now()
	default:
		return time.Since(s.since) > deadlockGrace
	}
	return false
}

// observe is called each time that w is about to run on.
func (s *search) observe(in *slot, w *interp.Wave, vgprs int) {
	if s.round == 0 {
		in.anchors = in.anchors[:0]
		return
	}
	if len(in.anchors) == 0 {
		in.anchors = append(in.anchors, make([]anchor, len(in.Group.Waves))...)
	}
	a := &in.anchors[w.Index]
	if a.round == s.round && (a.moved || a.stuck || a.pc != w.PC) {
		return
	}
	var h maphash.Hash
	h.SetSeed(registerSeed)
	maphash.WriteComparable(&h, w.SGPR)
	rows := w.VGPR[:min(max(vgprs, 1), len(w.VGPR))]
	_, _ = h.Write(unsafe.Slice((*byte)(unsafe.Pointer(&rows[0])), len(rows)*int(unsafe.Sizeof(rows[0])))) // never fails
	if a.round != s.round {
		*a = anchor{round: s.round, pc: w.PC, hash: h.Sum64()}
		return
	}
	a.stuck = a.hash == h.Sum64()
	a.moved = !a.stuck
}

// stuckWave is one that only loops.
type stuckWave struct {
	group [3]uint32
	index int
	pc    uint64
}

// stuckWaves returns the looping waves, if no resident wave can do anything else.
func (s *search) stuckWaves(slots []*slot) (stuck []stuckWave) {
	for _, in := range slots {
		if in.Group.Done() {
			continue
		}
		before := len(stuck)
		for i, a := range in.anchors {
			w, seen := in.Group.Waves[i], a.round == s.round
			if seen && a.stuck {
				stuck = append(stuck, stuckWave{in.Group.ID, i, a.pc})
			} else if w.Status != interp.Ended && (w.Status != interp.AtBarrier || seen && a.moved) {
				return nil
			}
		}
		if len(stuck) == before {
			return nil
		}
	}
	return stuck
}

// describeDeadlock blames the first wave, and lists the next few.
func describeDeadlock(stuck []stuckWave, program *interp.Program, plan *abi.Plan, unstarted uint64) *interp.Fault {
	slices.SortStableFunc(stuck, func(a, b stuckWave) int { return cmp.Compare(plan.GroupNumber(a.group), plan.GroupNumber(b.group)) })
	var b strings.Builder
	fmt.Fprintf(&b, "the %d waves that can run only loop", len(stuck))
	if unstarted > 0 {
		fmt.Fprintf(&b, ", and %d workgroups have no room to start", unstarted)
	}
	for _, w := range stuck[:min(len(stuck), wavesListed)] {
		fmt.Fprintf(&b, "; workgroup (%d,%d,%d) wave %d waits at %#x", w.group[0], w.group[1], w.group[2], w.index, w.pc-program.Code.Start)
	}
	if more := len(stuck) - wavesListed; more > 0 {
		fmt.Fprintf(&b, "; and %d more", more)
	}
	first := stuck[0]
	fault := &interp.Fault{Kind: interp.Deadlock, PC: first.pc, Group: first.group, Wave: first.index, Lane: -1, Detail: b.String()}
	if block, err := program.Block(fault.PC); err == nil {
		fault.Instruction = block.Insts[0].String()
	}
	return fault
}
