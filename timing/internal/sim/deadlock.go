package sim

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
)

// A deadlock is every resident wave going round a loop that changes none of its registers, or
// waiting at a barrier for one that does. The host or another queue could still end it, so it is
// reported only after it has lasted.
const (
	stallChecks   = 64 // without a retirement, before waves are watched
	deadlockGrace = 3 * time.Second
	wavesListed   = 4
)

// watch is a run's search for a deadlock. It works in rounds that grow, each long enough for more
// waves to come round their loops.
type watch struct {
	retired, checks, roundEnd int
	polls                     int   // Ordered instructions in this round
	round                     int32 // zero when no wave is watched
	seed                      maphash.Seed
	since                     time.Time // when all were first seen stuck
}

// anchor is the state in which a wave was first seen in a round.
type anchor struct {
	round        int32
	stuck, moved bool
	pc, hash     uint64
}

func (r *run) check() {
	s := &r.watch
	if s.checks++; s.retired != r.retired || s.roundEnd == 0 {
		*s = watch{retired: r.retired, roundEnd: stallChecks}
	}
	if s.checks < s.roundEnd {
		r.Live.Pause(false, nil)
		return
	}
	if s.round == 0 {
		s.seed = maphash.MakeSeed()
	}
	stuck := r.stuckWaves()
	switch {
	case stuck == nil:
		s.since = time.Time{}
	case s.since.IsZero():
		s.since = time.Now()
	case time.Since(s.since) > deadlockGrace:
		r.err = r.describeDeadlock(stuck)
	}
	r.Live.Pause(stuck != nil || s.polls > stallChecks, r.Live.Yield)
	r.Machine.Memory.Stats = &r.Result.Memory
	s.round, s.polls = s.round+1, 0
	s.roundEnd = s.checks + stallChecks*min(int(s.round), 16)
}

// observe is called each time that w goes back to the interpreter.
func (r *run) observe(w *wave, guest *interp.Wave) {
	a, round := &w.anchor, r.watch.round
	if round == 0 || a.round == round && (a.moved || a.stuck || a.pc != guest.PC) {
		return
	}
	var h maphash.Hash
	h.SetSeed(r.watch.seed)
	maphash.WriteComparable(&h, guest.SGPR)
	rows := guest.VGPR[:min(max(r.Kernel.VGPRs, 1), len(guest.VGPR))]
	_, _ = h.Write(unsafe.Slice((*byte)(unsafe.Pointer(&rows[0])), len(rows)*int(unsafe.Sizeof(rows[0])))) // never fails
	if a.round != round {
		*a = anchor{round: round, pc: guest.PC, hash: h.Sum64()}
		return
	}
	a.stuck = a.hash == h.Sum64()
	a.moved = !a.stuck
}

// stuckWaves returns the looping waves, if no resident wave can do anything else.
func (r *run) stuckWaves() []*wave {
	var stuck []*wave
	for _, g := range slices.SortedFunc(maps.Keys(r.Live.groups), func(a, b *group) int { return cmp.Compare(a.index, b.index) }) {
		before := len(stuck)
		for i, guest := range g.guest.Waves {
			w := &g.waves[i]
			if seen := w.anchor.round == r.watch.round; seen && w.anchor.stuck {
				stuck = append(stuck, w)
			} else if guest.Status != interp.Ended && (guest.Status != interp.AtBarrier || seen && w.anchor.moved) {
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
func (r *run) describeDeadlock(stuck []*wave) *interp.Fault {
	program := r.Code.Program
	var b strings.Builder
	fmt.Fprintf(&b, "the %d waves that can run only loop", len(stuck))
	var unplaced uint64
	for _, d := range r.dispatchers {
		if dies := uint64(len(r.dispatchers)); d.nextGroup < r.End {
			unplaced += (r.End - d.nextGroup + dies - 1) / dies
		}
	}
	if unplaced > 0 {
		fmt.Fprintf(&b, ", and %d workgroups have no room to start", unplaced)
	}
	for _, w := range stuck[:min(len(stuck), wavesListed)] {
		id := w.group.guest.ID
		fmt.Fprintf(&b, "; workgroup (%d,%d,%d) wave %d waits at %#x", id[0], id[1], id[2], w.index, w.anchor.pc-program.Code.Start)
	}
	if more := len(stuck) - wavesListed; more > 0 {
		fmt.Fprintf(&b, "; and %d more", more)
	}
	first := stuck[0]
	fault := &interp.Fault{
		Kind: interp.Deadlock, PC: first.anchor.pc, Group: first.group.guest.ID, Wave: int(first.index), Lane: -1,
		Detail: b.String(),
	}
	if block, err := program.Block(fault.PC); err == nil {
		fault.Instruction = block.Insts[0].String()
	}
	return fault
}
