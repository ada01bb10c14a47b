package sched

import (
	"runtime"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/abi"
	"github.com/wavejit/wavejit/runtime/internal/memory"
)

// longTurn is the fuel that a group gets before the worker looks up from it.
const longTurn = 1 << 17

// worker is what one thread needs to run groups. It is reused from job to job.
type worker struct {
	id        int
	space     *memory.Space
	reader    *memory.Reader
	workspace interp.Workspace
	slots     []*slot // the resident groups, then the spare slots
	resident  int

	*run
	engine    interp.Engine
	home      int
	next, end uint64    // the claimed groups that have not started
	nextID    [3]uint32 // of group next
	tally     Counts
	count     func(interp.Stretch)
	watching  bool // count also fills seen
	seen      activity
}

// slot holds a resident group.
type slot struct {
	abi.Slot
	fuel int64
}

// work runs groups of r until none is left to claim, or r stops.
func (w *worker) work(r *run, home int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	interp.ResetFloatControl()

	w.run, w.home, w.engine = r, home, r.Kernel.engine(w.id)
	w.next, w.end, w.resident, w.tally = 0, 0, 0, Counts{}
	if r.Wrap != nil {
		w.engine = r.Wrap(w.engine)
	}
	if w.count == nil {
		w.count = w.countStretch
	}
	if err := w.runGroups(); err != nil {
		r.fail(err)
	}
	w.reader.Idle()
	w.drain()

	r.mu.Lock()
	r.counts.Instructions += w.tally.Instructions
	r.counts.Compiled += w.tally.Compiled
	r.mu.Unlock()
	w.run, w.engine = nil, nil
}

// runGroups is the hot path: nearly every group ends within its first turn, in the first slot.
func (w *worker) runGroups() error {
	for w.claim() {
		first, err := w.spareSlot()
		if err != nil {
			return err
		}
		done := true
		for ; done && w.next < w.end && !w.stop.Load(); w.advance() {
			w.Plan.Start(&first.Slot, w.nextID)
			w.reader.Refresh()
			if done, err = w.runRow(&first.Group); err != nil {
				return err
			}
		}
		if !done {
			w.resident, first.fuel = 1, longTurn
			if err := w.finishResidents(); err != nil {
				return err
			}
		}
	}
	return nil
}

// runRow runs g, which is group next. If the engine can, it goes on with those after it that start
// alike, and leaves next at the last.
func (w *worker) runRow(g *interp.Group) (done bool, err error) {
	rows, ok := w.engine.(interp.RowRunner)
	idRegister, alike := w.Plan.Row(w.nextID)
	count := min(uint64(alike), w.end-w.next)
	if !ok || count < 2 {
		return w.engine.Run(g, longTurn)
	}
	begun, done, err := rows.RunRow(g, idRegister, int(count), longTurn)
	w.next, w.nextID = w.next+uint64(begun-1), g.ID
	return done, err
}

// claim reports whether there is a group to start.
func (w *worker) claim() bool {
	if w.stop.Load() {
		return false
	}
	if w.next == w.end {
		w.callIfSlow()
		w.next, w.end = w.run.claim(w.home)
		w.nextID = w.Plan.GroupID(w.next)
	}
	return w.next < w.end
}

func (w *worker) advance() {
	w.next++
	w.Plan.NextID(&w.nextID)
}

// spareSlot returns the slot after the resident ones, fitted to the job.
func (w *worker) spareSlot() (*slot, error) {
	if w.resident == len(w.slots) {
		s := &slot{}
		s.Group.Workspace = &w.workspace
		w.slots = append(w.slots, s)
	}
	s := w.slots[w.resident]
	if s.Fits(w.Plan) {
		return s, nil
	}
	w.reader.Idle() // growing scratch frees the old
	return s, s.Fit(w.Plan, w.space)
}

func (w *worker) drain() {
	if w.Visit != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
	}
	w.engine.Drain(w.count)
}

func (w *worker) countStretch(s interp.Stretch) {
	n := s.Count * uint64(len(s.Insts))
	w.tally.Instructions += n
	if s.Compiled {
		w.tally.Compiled += n
	}
	if w.watching {
		w.seen.add(s)
	}
	if w.Visit != nil {
		w.Visit(s)
	}
}
