package check

import (
	"slices"
	"sync"
	"time"

	"github.com/wavejit/wavejit/interp"
)

// thread reads one thread's events for races and unset memory. It serves one kernel, from dispatch to
// dispatch.
type thread struct {
	*checker
	groups map[*interp.Group]*group
	latest *group
	spare  []*group

	races      map[raceKey]*race
	endings    []ending
	logs       []groupLog
	now        span // of the batch that is being read
	overlapped bool // two waves have met unordered, though perhaps harmlessly

	sites    map[uint64]*site
	stores   uint8 // how many of those are, as far as that goes
	recent   [1 << 10]*site
	shapes   shapes
	pages    pageCache
	inputs   map[interp.Range]*input
	allSet   [1 << 12]uint64 // loads from LDS, with its state, that met nothing unset
	harmless map[uint64]bool // patterns of LDS

	// Room to work in.
	touch           touch
	footprint       footprint
	spelt           footprint
	data, speltData []line
	row             interp.Row
	replaced        []mark
}

// threadsKey is that of a kernel's idle threads, among its notes.
type threadsKey struct{}

func (c *checker) idleThreads() *sync.Pool {
	pool, found := c.work.Kernel.Notes.Load(threadsKey{})
	if !found {
		pool, _ = c.work.Kernel.Notes.LoadOrStore(threadsKey{}, new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

func (c *checker) newThread() *thread {
	t, _ := c.idleThreads().Get().(*thread)
	if t == nil {
		t = &thread{
			groups: map[*interp.Group]*group{}, races: map[raceKey]*race{}, sites: map[uint64]*site{},
			inputs: map[interp.Range]*input{}, harmless: map[uint64]bool{},
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t.now = span{thread: int32(len(c.threads)), before: time.Since(c.began)}
	t.checker, c.threads = c, append(c.threads, t)
	return t
}

func (t *thread) retire() {
	clear(t.races)
	pool := t.idleThreads()
	t.checker, t.endings, t.logs = nil, t.endings[:0], nil
	pool.Put(t)
}

func (t *thread) read(b *interp.Batch) {
	if b.Stray != nil {
		t.siteOf(b.Stray.Inst).strays = true
	}
	if len(b.Events) == 0 && !b.Ended {
		return
	}
	if t.isLogging() {
		t.now.after, t.now.before = t.now.before, time.Since(t.began)
	}
	g := t.groupOf(b.Group)
	for i := range b.Events {
		e := &b.Events[i]
		w, last := &g.waves[e.Wave.Index], e.Last()
		if w.unset != nil {
			t.followUnset(w, e)
		}
		if last.Accesses() {
			t.access(g, w, e, t.siteOf(last))
		} else if synchronising[last.Op] {
			t.synchronise(g, w, last)
		}
	}
	if b.Ended {
		t.endGroup(g)
	}
}

func (t *thread) groupOf(of *interp.Group) *group {
	if t.latest == nil || t.latest.of != of {
		if t.latest = t.groups[of]; t.latest == nil {
			t.latest = t.startGroup(of)
		}
	}
	return t.latest
}

func (t *thread) startGroup(of *interp.Group) (g *group) {
	if last := len(t.spare) - 1; last >= 0 {
		g, t.spare = t.spare[last], t.spare[:last]
	} else {
		g = &group{echoes: map[echo]uint64{}, doubtful: map[doubtfulLoad]*race{}}
	}
	groups := t.work.Plan.Groups
	g.of, g.number = of, (of.ID[2]*groups[1]+of.ID[1])*groups[0]+of.ID[0]
	g.groupReleases, g.firstHeard, g.firstAcquired = groupReleases{}, never, never
	g.waves = slices.Grow(g.waves[:0], len(of.Waves))[:len(of.Waves)]
	for i := range g.waves {
		w := &g.waves[i]
		set := w.scratch.set[:0]
		*w = wave{}
		w.index, w.scratch.set = uint8(i), set
	}
	g.steps, g.heardAt = nil, 0
	if len(g.echoes) > 0 {
		clear(g.echoes)
	}
	g.lds.start(len(of.LDS))
	t.groups[of] = g
	return g
}

func (t *thread) endGroup(g *group) {
	t.endPhase(g)
	if len(g.doubtful) > 0 {
		t.decideDoubtful(g)
	}
	if len(g.steps) > 0 {
		t.logs = append(t.logs, groupLog{g.number, g.steps})
	}
	for i := range g.waves {
		if w := &g.waves[i]; t.mayHear && (w.signalled != 0 || g.signalled != 0) {
			t.endings = append(t.endings, ending{waveName{g.number, uint8(i)}, w.releases, g.groupReleases})
		}
	}
	delete(t.groups, g.of)
	t.spare, t.latest = append(t.spare, g), nil
}

// abandonGroups ends those that a fault or an interrupt has cut short.
func (t *thread) abandonGroups() {
	for _, g := range t.groups {
		t.endGroup(g)
	}
}
