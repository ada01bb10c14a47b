package sim

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/trace"
)

// Live executes the workgroups of a job while they are timed.
//
// A workgroup runs ahead of simulated time, which keeps its registers in the host's cache. It
// stops at each Ordered instruction, and executes that in the cycle in which it issues.
type Live struct {
	// Start returns a workgroup at its first instruction, and Finish takes it back.
	Start  func(index uint64) (*interp.Group, error)
	Finish func(*interp.Group)

	// Pause is called every few thousand instructions. stalled says that the workgroups seem to
	// wait for something. It must call wait, if that is not nil.
	Pause func(stalled bool, wait func())

	// Yield lets another run use the Machine for a while.
	Yield func()

	// Epoch is the device's clock at the first placement.
	Epoch uint64

	run       *run
	began     int64
	current   *wave // whose instruction is executing
	hooks     interp.Hooks
	workspace interp.Workspace
	groups    map[*group]struct{} // those that have not run to their end
}

const (
	// runAhead is how many instructions a wave executes at a time, at most.
	runAhead = 1024
	// realTimeMHz is the rate of s_memrealtime.
	realTimeMHz = 100
)

func (l *Live) begin(r *run) {
	l.run, l.began, l.groups = r, r.now, map[*group]struct{}{}
	clock := func(*interp.Wave) uint64 { return l.Epoch + uint64(r.now-l.began) }
	l.hooks = interp.Hooks{
		Clock:    clock,
		RealTime: func(w *interp.Wave) uint64 { return clock(w) * realTimeMHz / uint64(r.gpu.ClockMHz) },
		Location: l.location,
	}
}

func (l *Live) location(*interp.Wave) interp.Location {
	const unitsPerEngine = 16 // the most that the id register can hold
	w, dies := l.current, uint32(len(l.run.dispatchers))
	processor := uint32(w.group.processor.index)
	return interp.Location{
		Die: processor % dies, Engine: processor / dies / unitsPerEngine, ComputeUnit: processor / dies % unitsPerEngine,
		SIMD: uint32(w.simd.index), Slot: uint32(w.slot),
	}
}

func (l *Live) start(g *group) ([]trace.Wave, error) {
	guest, err := l.Start(g.index)
	if err != nil {
		return nil, err
	}
	if guest.Hooks != nil && guest.Hooks != &l.hooks {
		l.hooks.Message, l.hooks.Sync = guest.Hooks.Message, guest.Hooks.Sync
	}
	guest.Hooks, guest.Workspace = &l.hooks, &l.workspace
	if cap(g.traces) < len(guest.Waves) {
		g.traces = make([]trace.Wave, len(guest.Waves))
	}
	g.guest, g.traces = guest, g.traces[:len(guest.Waves)]
	for i := range g.traces {
		g.traces[i].Reset(guest.Waves[i])
	}
	l.groups[g] = struct{}{}
	return g.traces, nil
}

// refill extends the trace of w, which has been timed to its end, and then runs its workgroup ahead.
func (l *Live) refill(w *wave) error {
	g, code := w.group, &l.run.tracer
	guest := g.guest.Waves[w.index]
	w.trace.Blocks, w.trace.Data, w.block, w.data = w.trace.Blocks[:0], w.trace.Data[:0], 0, 0
	g.guest.ReleaseBarrier()
	if guest.Status == interp.Sleeping {
		guest.Status = interp.Running
	}
	l.current = w
	l.run.observe(w, guest)
	if _, err := code.Run(guest, w.trace, 1, false); err != nil {
		return err
	}
	if w.trace.Blocks[0].Ops[0].Ordered { // it may well be polling: spare the rest of its workgroup
		l.run.watch.polls++
		_, err := code.Run(guest, w.trace, runAhead, true)
		l.finishIfDone(g)
		return err
	}
	for i := range g.waves {
		g.waves[i].dropTimed()
	}
	for more := true; more; more = g.guest.ReleaseBarrier() {
		for i, guest := range g.guest.Waves {
			t := &g.traces[i]
			if _, err := code.Run(guest, t, runAhead-(t.Instructions-g.waves[i].timed), true); err != nil {
				return err
			}
		}
	}
	l.finishIfDone(g)
	return nil
}

// dropTimed frees the part of w's trace that has been timed.
func (w *wave) dropTimed() {
	t := w.trace
	t.Blocks, t.Data = t.Blocks[:copy(t.Blocks, t.Blocks[w.block:])], t.Data[:copy(t.Data, t.Data[w.data:])]
	w.block, w.data = 0, 0
}

func (l *Live) finishIfDone(g *group) {
	if g.guest.Done() {
		l.Finish(g.guest)
		g.guest = nil
		delete(l.groups, g)
	}
}

// Abandon gives back the workgroups that a failed run has left.
func (l *Live) Abandon() {
	for g := range l.groups {
		l.Finish(g.guest)
	}
	clear(l.groups)
}
