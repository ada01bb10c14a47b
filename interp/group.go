package interp

import "iter"

// Group is a workgroup. One host thread at a time runs all of its waves. To reuse one, set its
// fields rather than overwrite it, which keeps its Workspace.
type Group struct {
	ID     [3]uint32
	Waves  []*Wave
	LDS    []byte // reads past its end give zero, and writes there are dropped
	Memory *Memory
	Device Device // may be nil

	// Stream is that of the thread which runs the group. Summary has what it has run so far: whoever
	// starts a group clears that.
	Stream  *Stream
	Level   Level
	Summary Summary

	// Workspace is made on first use. Groups that only one thread ever runs may share one.
	Workspace *Workspace

	next  int    // how many waves have had their turn in this round
	ticks uint64 // the clock, where the device keeps no time
}

func (g *Group) workspace() *Workspace {
	if g.Workspace == nil {
		g.Workspace = new(Workspace)
	}
	return g.Workspace
}

// turnFunc runs w, which is Running, until it is not or until about fuel instructions have run, and
// returns how many did.
type turnFunc func(w *Wave, fuel int64) (used int64, err error)

// longestTurn bounds how long a wave can spin on another wave of its group.
const longestTurn = 1 << 14

// InTurn yields the waves in the order of their turns, the first wave last. Kernels of AMD's
// libraries let all threads read a value that the first then overwrites, with no barrier between.
// That works on hardware, where the reads come sooner, and in this order. The others go upwards,
// as the host's prefetchers want: downwards, a stream takes 1.6 times as long.
func (g *Group) InTurn() iter.Seq2[int, *Wave] {
	return func(yield func(int, *Wave) bool) {
		for turn := range g.Waves {
			if i := g.whoseTurn(turn); !yield(i, g.Waves[i]) {
				return
			}
		}
	}
}

func (g *Group) whoseTurn(turn int) int { return pick(turn+1 == len(g.Waves), 0, turn+1) }

// takeTurns is Engine.Run for an engine that can run one wave. It goes round the waves as InTurn
// does, and carries on where the last call stopped.
func (g *Group) takeTurns(fuel int64, turn turnFunc) (done bool, err error) {
	for {
		busy := g.next > 0 // a partial round says nothing of the waves before it
		for ; g.next < len(g.Waves); g.next++ {
			w := g.Waves[g.whoseTurn(g.next)]
			if w.Status == Sleeping {
				w.Status = Running
			}
			if w.Status != Running {
				continue
			}
			if fuel <= 0 {
				return false, nil
			}
			used, err := turn(w, min(fuel, longestTurn))
			if err != nil {
				g.next = 0
				return false, err
			}
			fuel -= max(used, 1)
			busy = busy || w.Status != Sleeping
		}
		g.next = 0
		if g.ReleaseBarrier() {
			continue
		}
		if done := g.Done(); done || !busy {
			return done, nil
		}
	}
}

// Done reports whether every wave has ended.
func (g *Group) Done() bool {
	for _, w := range g.Waves {
		if w.Status != Ended {
			return false
		}
	}
	return true
}
