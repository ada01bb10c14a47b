package sched

import (
	"runtime"
	"time"

	"github.com/wavejit/wavejit/internal/stopwatch"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
)

// longTurn is the fuel that a group gets before the worker looks up from it.
const longTurn = 1 << 17

// worker is what one thread needs to run groups. It is reused from job to job.
type worker struct {
	id        int
	space     *memory.Space
	reader    *memory.Reader
	workspace interp.Workspace
	stream    interp.Stream
	slots     []*slot // the resident groups, then the spare slots
	resident  int

	*run
	engine      interp.Engine
	home        int
	next, limit uint64    // the claimed groups that have not started
	nextID      [3]uint32 // of group next
	tally       Counts
	began       time.Time
	observing   stopwatch.Watch
	readers     []func(*interp.Batch)
	watching    bool // read also fills seen
	seen        activity

	thread      *stall.Thread
	probe       *stall.Probe // nil unless some groups may be stuck
	probed      []*slot
	interpreter interp.Engine // for those
	unasked     bool          // only the probe wants the events
}

// slot holds a resident group.
type slot struct {
	abi.Slot
	fuel   int64
	probed bool
}

// begin readies the calling thread to run guest code for r, until end.
func (w *worker) begin(r *run, thread *stall.Thread) {
	runtime.LockOSThread()
	interp.ResetFloatControl()
	w.run, w.thread, w.engine, w.tally = r, thread, r.Kernel.engine(w.id), Counts{}
	w.began = time.Now()
	for _, reader := range r.Readers {
		w.readers = append(w.readers, reader.ForThread())
	}
}

func (w *worker) end() {
	w.reader.Idle()
	w.endProbe()
	w.thread.Leave()
	w.engine.Flush(&w.stream)
	w.tally.Busy = time.Since(w.began)
	w.mu.Lock()
	w.counts.add(w.tally)
	w.mu.Unlock()
	clear(w.readers)
	w.run, w.thread, w.engine, w.interpreter, w.readers = nil, nil, nil, nil, w.readers[:0]
	runtime.UnlockOSThread()
}

// work runs groups of r until none is left to claim, or r stops.
func (w *worker) work(r *run, home int, thread *stall.Thread) {
	w.begin(r, thread)
	defer w.end()
	w.home, w.next, w.limit, w.resident = home, 0, 0, 0
	if err := w.runGroups(); err != nil {
		r.fail(err)
	}
}

// runGroups is the hot path: nearly every group ends within its first turn, in the first slot.
func (w *worker) runGroups() error {
	for w.claim() {
		first, err := w.fittedSlot(w.resident)
		if err != nil {
			return err
		}
		done := true
		for ; done && w.next < w.limit && !w.stop.Load(); w.advance() {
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

// runRow runs g, which is group next. It goes on with those after it that start alike and have the same
// level, and leaves next at the last.
func (w *worker) runRow(g *interp.Group) (done bool, err error) {
	level, sameLevel := w.level(w.next)
	idRegister, alike := w.Plan.Row(w.nextID)
	g.Level = level
	count := min(uint64(alike), min(w.limit, sameLevel)-w.next)
	if count < 2 {
		return w.engine.Run(g, longTurn)
	}
	begun, done, err := w.engine.RunRow(g, idRegister, int(count), longTurn)
	w.next, w.nextID = w.next+uint64(begun-1), g.ID
	return done, err
}

// claim reports whether there is a group to start.
func (w *worker) claim() bool {
	if w.stop.Load() {
		return false
	}
	if w.next == w.limit {
		w.callIfSlow()
		w.next, w.limit = w.run.claim(w.home)
		w.nextID = w.Plan.GroupID(w.next)
	}
	return w.next < w.limit
}

func (w *worker) advance() {
	w.next++
	w.Plan.NextID(&w.nextID)
}

// fittedSlot returns a slot, or a new one after the last, fitted to the job.
func (w *worker) fittedSlot(at int) (*slot, error) {
	if at == len(w.slots) {
		s := &slot{}
		s.Group.Workspace, s.Group.Stream = &w.workspace, &w.stream
		w.slots = append(w.slots, s)
	}
	s := w.slots[at]
	if s.Group.Device = w.Plan.Device; s.Fits(w.Plan) {
		return s, nil
	}
	w.reader.Idle() // growing scratch frees the old
	return s, s.Fit(w.Plan, w.space)
}
