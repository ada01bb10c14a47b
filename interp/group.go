package interp

// Group is a workgroup. One host thread at a time runs all of its waves. To reuse one, set its
// fields rather than overwrite it, which keeps its Workspace.
type Group struct {
	ID     [3]uint32
	Waves  []*Wave
	LDS    []byte // reads past its end give zero, and writes there are dropped
	Memory *Memory
	Hooks  *Hooks // may be nil
	Watch  Watch

	// Overrun, if set, is told of each lane whose access goes ahead in slack: see Memory.InSlack.
	Overrun func(w *Wave, in *Inst, s Stray)

	// Workspace is made on first use. Groups that only one thread ever runs may share one.
	Workspace *Workspace

	next  int    // the wave whose turn comes next
	ticks uint64 // the clock, when there is no hook for it
}

// Hooks connects waves to the device around them. Any field may be nil.
type Hooks struct {
	// Clock gives s_memtime's shader cycles, and RealTime s_memrealtime's ticks. Without them
	// time advances by a fixed step at each reading, so that a loop that waits for it ends.
	Clock, RealTime func(w *Wave) uint64

	// Message receives the field of an s_sendmsg. Its payload is in M0.
	Message func(w *Wave, message uint32)

	// Location says where a wave runs, for the hardware id registers.
	Location func(w *Wave) Location

	// Sync is shared by every group of a device. Without it the ds_gws instructions fault.
	Sync *GlobalSync
}

// Location is the place of a wave in a GPU. Each index counts within the one before.
type Location struct{ Die, Engine, ComputeUnit, SIMD, Slot uint32 }

// turnFunc runs w, which is Running, until it is not or until about fuel instructions have run, and
// returns how many did.
type turnFunc func(w *Wave, fuel int64) (used int64, err error)

// longestTurn bounds how long a wave can spin on another wave of its group.
const longestTurn = 1 << 14

// takeTurns is Engine.Run for an engine that can run one wave. It goes round the waves in order,
// and carries on where the last call stopped.
func (g *Group) takeTurns(fuel int64, turn turnFunc) (done bool, err error) {
	for {
		busy := g.next > 0 // a partial round says nothing of the waves before it
		for ; g.next < len(g.Waves); g.next++ {
			w := g.Waves[g.next]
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
