package sched

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// A group that outlasts its first turn is either computing, when more resident groups would only
// cost memory, or waiting, perhaps for a group that has yet to start. What it executes tells which.
// The guess sets only how fast groups are admitted: every group starts in the end, unless a probe
// has shown that those which fill the GPU are deadlocked.

const (
	// shortTurn is the fuel of a group that is waiting.
	shortTurn = 1 << 11
	// longestPollLoop is the most instructions between two polls of a wave that is waiting. It
	// allows for unoptimised code.
	longestPollLoop = 1 << 10
	// firstPatience is the rounds after which a group joins others that seem only to compute.
	firstPatience = 64
)

// behaviour is what a group did in a turn.
type behaviour int

const (
	computing behaviour = iota
	polling             // it watches memory that others write, but also writes results
	waiting             // it only watches, or sleeps
)

// activity counts the instructions of a turn that tell behaviours apart.
type activity struct{ all, polls, stores uint64 }

func (a *activity) add(s interp.Stretch) {
	a.all += s.Count * uint64(len(s.Insts))
	for i := range s.Insts {
		switch in := &s.Insts[i]; {
		case in.Mem.Space == isa.NoSpace || in.Mem.Space == isa.LDS || in.Mem.Space == isa.Private:
		case in.Dst.Kind == isa.None:
			if in.Mem.Space == isa.Global { // the other spaces may be spills
				a.stores += s.Count
			}
		case in.Mem.Coherent || in.Op == isa.Atomic:
			a.polls += s.Count
		}
	}
}

// observe classifies the turn that g has just had.
func (w *worker) observe(g *interp.Group) behaviour {
	w.watching, w.seen = true, activity{}
	w.engine.Flush(&w.stream)
	w.watching = false
	slept := slices.ContainsFunc(g.Waves, func(w *interp.Wave) bool { return w.Status == interp.Sleeping })
	switch {
	case !slept && w.seen.polls*longestPollLoop < w.seen.all:
		return computing
	case w.seen.stores > 0:
		return polling
	}
	return waiting
}

// finishResidents takes turns among the resident groups until all have ended, and admits more
// while none does: twice as many if all are waiting, one a round if some poll, and otherwise one
// after ever longer patience.
func (w *worker) finishResidents() error {
	w.callForHelp()
	w.engine.Flush(&w.stream)
	stalled, patience, nextProbe := 0, firstPatience, firstProbe
	lastEnd, lastWork := w.tally.Instructions, w.tally.Instructions
	for w.resident > 0 && !w.stop.Load() {
		before := w.resident
		least, most, err := w.round()
		if err != nil {
			return err
		}
		now := w.tally.Instructions
		if w.resident < before {
			stalled, nextProbe, lastEnd, lastWork = 0, firstProbe, now, now
			continue
		}
		if least != waiting {
			lastWork = now
		} else if now-lastWork > longestPolling {
			w.thread.SeemsStalled()
		}
		if stalled++; stalled >= nextProbe {
			stuck, err := w.probeResidents(stalled, now-lastEnd)
			if err != nil {
				return err
			}
			if nextProbe = 2 * stalled; stuck {
				least, nextProbe = waiting, stalled
			}
		}
		admit := 0
		if most > computing {
			admit = 1
		}
		if least == waiting {
			admit = w.resident
			w.noteWaiting()
		}
		admit = min(admit, w.Resident-w.resident)
		if admit <= 0 && stalled >= patience {
			admit, patience = 1, 2*patience
		}
		if err := w.admit(admit); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) noteWaiting() {
	w.Kernel.waits.Store(true)
	if w.stalled != nil {
		w.stalled()
	}
}

func (w *worker) turn(s *slot) (done bool, err error) {
	s.Group.Level, _ = w.level(w.Plan.GroupNumber(s.Group.ID))
	w.reader.Refresh()
	if s.probed {
		return w.runProbed(s)
	}
	return w.engine.Run(&s.Group, s.fuel)
}

// round gives each resident group a turn, and returns the extremes of the unfinished ones' behaviour.
func (w *worker) round() (least, most behaviour, err error) {
	least, most = waiting, computing
	kept := 0
	for i := range w.resident {
		if w.stop.Load() {
			return least, most, nil
		}
		s := w.slots[i]
		done, err := w.turn(s)
		if err != nil {
			return least, most, err
		}
		b := w.observe(&s.Group)
		if done {
			continue
		}
		switch least, most = min(least, b), max(most, b); {
		case s.probed:
		case b == waiting:
			s.fuel = shortTurn
		default:
			s.fuel = min(4*s.fuel, longTurn)
		}
		w.slots[kept], w.slots[i] = s, w.slots[kept]
		kept++
	}
	w.resident = kept
	return least, most, nil
}

// admit starts up to n more groups.
func (w *worker) admit(n int) error {
	for ; n > 0 && w.claim(); n-- {
		s, err := w.fittedSlot(w.resident)
		if err != nil {
			return err
		}
		w.Plan.Start(&s.Slot, w.nextID)
		w.advance()
		s.fuel = shortTurn
		w.resident++
	}
	return nil
}
