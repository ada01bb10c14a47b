package sched

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
)

const (
	// firstProbe is the rounds without a group's end after which groups are probed. The next probe
	// comes after twice as many.
	firstProbe = 64
	// Probed groups take turns of probeTurn, for about a probeShare of what they have run.
	probeTurn  = 1 << 7
	probeShare = 1 << 11

	// longestPolling is the instructions after which groups that only poll are taken to wait for
	// something outside their dispatch, even without proof.
	longestPolling = 1 << 28
)

// beginProbe has some resident groups interpreted, and their events go to a probe, until endProbe.
// It follows a delay for that many steps.
func (w *worker) beginProbe(slots []*slot, steps int) {
	groups := make([]*interp.Group, len(slots))
	for i, s := range slots {
		groups[i], s.probed = &s.Group, true
	}
	if w.interpreter == nil {
		w.interpreter = interp.NewInterpreter(w.Kernel.Program)
	}
	patience := stall.Patience{Steps: steps, Always: w.thread.Departed()}
	w.probe, w.probed = stall.NewProbe(w.Kernel.Program, groups, patience), append(w.probed[:0], slots...)
}

func (w *worker) endProbe() {
	if w.probe == nil {
		return
	}
	for _, s := range w.probed {
		s.probed = false
	}
	w.probe = nil
	w.interpreter.Flush(&w.stream)
	w.thread.Moved()
}

func (w *worker) engineFor(s *slot) interp.Engine {
	if s.probed {
		return w.interpreter
	}
	return w.engine
}

// runProbed is a turn of a probed group. The job's readers get only what they would have had anyway.
func (w *worker) runProbed(s *slot) (done bool, err error) {
	g := &s.Group
	level, summary, stream := g.Level, g.Summary, g.Stream
	if level == interp.Totals {
		g.Stream = &interp.Stream{Read: stream.Read} // If the group ends, its Summary is lost with this.
	}
	g.Level, w.unasked = interp.Everything, level != interp.Everything
	done, err = w.interpreter.Run(g, probeTurn)
	if g.Level, w.unasked = level, false; level == interp.Totals {
		g.Summary, g.Stream = summary, stream
	}
	return done, err
}

// probeResidents runs the resident groups for as long as they may be stuck. If they are, and others
// have room to start, it says so; otherwise it stays until they move, or are deadlocked. They have had
// that many rounds and instructions since one ended.
func (w *worker) probeResidents(rounds int, instructions uint64) (stuck bool, err error) {
	const turnsForEachWave = 4
	groups := w.resident
	allowed := turnsForEachWave*len(w.slots[0].Group.Waves) + max(rounds/firstProbe, int(instructions/probeShare/probeTurn)/groups)
	w.beginProbe(w.slots[:groups], allowed*probeTurn)
	defer w.endProbe()
	for left := allowed; left > 0 && !w.probe.Moved() && !w.stop.Load(); left-- {
		if _, _, err := w.round(); err != nil || w.resident < groups {
			return false, err
		}
		if !w.probe.Round() {
			continue
		}
		left = allowed
		w.noteWaiting()
		if w.resident < w.Resident && w.claim() {
			return true, nil
		}
		if err := w.thread.Stuck(w.probe, w.unclaimed()+w.limit-w.next); err != nil {
			return false, err
		}
	}
	return false, nil
}
