package stall

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Monitor knows the threads of all the running dispatches, and which of them are stuck.
//
// What a wave waits for may have been written just as it was found stuck. So after every change,
// each thread must report stuckRounds anew, of which the last lies wholly after that change.
type Monitor struct {
	Host Host

	mu         sync.Mutex
	dispatches []*Dispatch
	changes    uint64
	hostIdle   bool // at the last change, with that state
	hostState  uint64
}

const stuckRounds = 2

// Dispatch is a running dispatch.
type Dispatch struct {
	monitor *Monitor
	served  func() bool
	threads []*Thread

	stalled, suspected atomic.Bool
	waiting            atomic.Bool // every thread has a probe that is stuck
}

// Thread runs some workgroups of a Dispatch. One that reports nothing counts as making progress.
type Thread struct {
	*Dispatch
	probe  *Probe // from which it has reported
	waves  int
	since  uint64 // the change after which it has had these rounds
	rounds int
}

// Begin registers a dispatch, and its first thread. served, if not nil, reports whether the waves
// await an answer that is sure to come.
func (m *Monitor) Begin(served func() bool) *Thread {
	d := &Dispatch{monitor: m, served: served}
	d.threads = []*Thread{{Dispatch: d}}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dispatches = append(m.dispatches, d)
	m.change()
	return d.threads[0]
}

// End undoes Begin.
func (d *Dispatch) End() {
	m := d.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dispatches = slices.DeleteFunc(m.dispatches, func(other *Dispatch) bool { return other == d })
	m.change()
}

// Join registers another thread.
func (d *Dispatch) Join() *Thread {
	t := &Thread{Dispatch: d}
	d.monitor.mu.Lock()
	defer d.monitor.mu.Unlock()
	d.threads = append(d.threads, t)
	return t
}

// Leave says that the thread runs no more workgroups. Doing so twice is harmless.
func (t *Thread) Leave() {
	t.monitor.mu.Lock()
	defer t.monitor.mu.Unlock()
	t.threads = slices.DeleteFunc(t.threads, func(other *Thread) bool { return other == t })
	t.noteWaiting()
	t.monitor.change()
}

// Stalled reports whether the dispatch has at some time been unable to go on by itself.
func (d *Dispatch) Stalled() bool { return d.stalled.Load() }

// Waiting reports whether all its waves have been found to wait, and have not moved since.
func (d *Dispatch) Waiting() bool { return d.waiting.Load() }

func (d *Dispatch) noteWaiting() {
	d.waiting.Store(len(d.threads) > 0 && !slices.ContainsFunc(d.threads, func(t *Thread) bool { return t.probe == nil }))
}

// SeemsStalled is for waves that have done nothing but poll for very long, though they are not proven stuck.
func (d *Dispatch) SeemsStalled() { d.suspected.Store(true) }

// MayBeStalled is Stalled, or a lesser sign of it.
func (d *Dispatch) MayBeStalled() bool { return d.Stalled() || d.suspected.Load() }

// Moved follows a Stuck that no longer holds.
func (t *Thread) Moved() {
	t.monitor.mu.Lock()
	defer t.monitor.mu.Unlock()
	if t.probe != nil {
		t.probe = nil
		t.noteWaiting()
		t.monitor.change()
	}
}

// Stuck follows each Round of a probe of all the thread's workgroups, when it cannot start those that
// are unstarted. It returns a deadlock, an *interp.Fault, once no dispatch and no host can act any more.
func (t *Thread) Stuck(p *Probe, unstarted uint64) error {
	m, served := t.monitor, t.served != nil && t.served()
	m.mu.Lock()
	defer m.mu.Unlock()
	if t.probe != p || served {
		t.probe, t.waves = p, len(p.stuckWaves())
		t.noteWaiting()
		m.change()
		return nil
	}
	if t.since != m.changes {
		t.since, t.rounds = m.changes, 0
	}
	if t.rounds++; !t.stuck() || releaseEachOther(t.cells()) {
		return nil
	}
	t.stalled.Store(true)
	if slices.ContainsFunc(m.dispatches, func(d *Dispatch) bool { return !d.stuck() }) {
		return nil
	}
	var waiting []*cells
	for _, d := range m.dispatches {
		waiting = append(waiting, d.cells()...)
	}
	if releaseEachOther(waiting) {
		return nil
	}
	idle, state := m.Host.idle(len(m.dispatches), waiting)
	if !idle || !m.hostIdle || state != m.hostState {
		m.change()
		m.hostIdle, m.hostState = idle, state
		return nil
	}
	waves := 0
	for _, other := range t.threads {
		waves += other.waves
	}
	return p.deadlock(waves, unstarted)
}

// cells returns those of each thread of a dispatch that is stuck.
func (d *Dispatch) cells() (all []*cells) {
	for _, t := range d.threads {
		all = append(all, &t.probe.cells)
	}
	return all
}

func releaseEachOther(all []*cells) bool {
	return slices.ContainsFunc(all, func(c *cells) bool { return slices.ContainsFunc(all, c.mayRelease) })
}

// Departed reports whether the program is exiting.
func (d *Dispatch) Departed() bool { return d.monitor.Host.Departed() }

func (m *Monitor) change() { m.changes, m.hostIdle = m.changes+1, false }

func (d *Dispatch) stuck() bool {
	return len(d.threads) > 0 && !slices.ContainsFunc(d.threads, func(t *Thread) bool {
		return t.since != d.monitor.changes || t.rounds < stuckRounds
	})
}
