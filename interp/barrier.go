package interp

// Arrival is where a wave stands with its group's split barrier, between s_barrier_signal and
// s_barrier_wait. A wave that is AtBarrier has arrived whether or not it is marked, so an engine may
// leave out a signal that its wait is sure to follow.
type Arrival uint32

const (
	signalled Arrival = 1 << iota // for the barrier that is still to complete
	passed                        // a barrier completed before the wave waited for it
)

func (w *Wave) hasArrived() bool {
	return w.Arrival&signalled != 0 || w.Status == AtBarrier && w.Arrival&passed == 0
}

// ReleaseBarrier completes the barrier if every wave has arrived or ended. It sets Running the waves
// that wait for a barrier that has completed, and reports whether there were any.
func (g *Group) ReleaseBarrier() (released bool) {
	complete := true
	for _, w := range g.Waves {
		complete = complete && (w.Status == Ended || w.hasArrived())
	}
	for _, w := range g.Waves {
		if complete && w.Status != Ended {
			w.Arrival = passed
		}
		if w.Status == AtBarrier && w.Arrival&passed != 0 {
			w.Status, w.Arrival, released = Running, w.Arrival&^passed, true
		}
	}
	return released
}

// signalBarrier reports whether this wave is the first of a group of several to arrive.
func signalBarrier(w *Wave) (first bool) {
	first = len(w.Group.Waves) > 1 && w.Group.barrierState()>>16 == 0
	w.Arrival |= signalled
	return first
}

// barrierState has the waves that have arrived from bit 16 up, the members from bit 4, and a valid bit.
func (g *Group) barrierState() uint64 {
	state := uint64(1)
	for _, w := range g.Waves {
		if w.Status != Ended {
			state += bit(w.hasArrived())<<16 | 1<<4
		}
	}
	return state
}
