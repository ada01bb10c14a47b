package check

import (
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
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
	recent   [1 << 10]*site
	shapes   shapes
	pages    pageCache
	harmless map[uint64]bool // patterns of LDS

	// Room to work in.
	touch     touch
	footprint footprint
	spelt     footprint
	data      []line
	row       interp.Row
	replaced  []mark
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
		t = &thread{groups: map[*interp.Group]*group{}, races: map[raceKey]*race{}, sites: map[uint64]*site{}, harmless: map[uint64]bool{}}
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
			t.access(g, w, e)
		} else {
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
		g = &group{echoes: map[echo]uint64{}}
	}
	groups := t.work.Plan.Groups
	g.of, g.number = of, (of.ID[2]*groups[1]+of.ID[1])*groups[0]+of.ID[0]
	g.groupReleases, g.firstHeard, g.firstAcquired = groupReleases{}, never, never
	g.waves = slices.Grow(g.waves[:0], len(of.Waves))[:len(of.Waves)]
	for i := range g.waves {
		g.waves[i] = wave{index: uint8(i), scratch: scratchState{set: g.waves[i].scratch.set[:0]}}
	}
	g.steps, g.heardAt = nil, 0
	clear(g.echoes)
	g.lds.start(len(of.LDS))
	t.groups[of] = g
	return g
}

func (t *thread) endGroup(g *group) {
	t.endPhase(g)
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

// access follows an event that ends in one.
func (t *thread) access(g *group, w *wave, e *interp.Event) {
	in := e.Last()
	s := t.siteOf(in)
	if s.synchronises { // with other workgroups, through the GPU's own barrier or semaphores
		t.signal(g, w)
		t.logGlobalSync(g, w, s)
		t.hear(g, w, s)
		return
	}
	if e.Exec == 0 && !s.scalar {
		return
	}
	if w.passed > g.lds.phase {
		t.endPhase(g)
		g.lds.phase = w.passed
	}
	origin, shaped := e.Origin()
	if done := shaped && t.accessByShape(g, w, e, s, origin) || !shaped && g.logLookup(w, e, s); !done {
		t.accessByLanes(g, w, e, s)
	}
	w.latest = s
}

// halves returns what to add to an access's addresses, for each of its one or two halves.
func halves(in *interp.Inst) (shifts [2]uint64, count int) {
	if in.Mem.Pair {
		return [2]uint64{0, uint64(in.Mem.Offset2 - in.Mem.Offset)}, 2
	}
	return shifts, 1
}

// accessByShape reports whether the footprints were to be had without working out each lane's address.
func (t *thread) accessByShape(g *group, w *wave, e *interp.Event, s *site, origin uint64) bool {
	in, exec := e.Last(), e.Exec
	lds := in.Mem.Space == isa.LDS
	if s.strays || origin >= isa.SharedAperture || !lds && t.isPartitioned(origin) {
		return false
	}
	if s.scalar {
		exec = 1
	}
	var footprints [2]*footprint
	shifts, count := halves(in)
	for half, shift := range shifts[:count] {
		key := shapeKey{e.Passage, exec, uint8((origin + shift) % lineBytes)}
		entry := t.shapes.entry(key)
		if entry.key != key {
			*entry = shape{key: key}
			return false
		}
		if entry.footprint == nil {
			a := e.Access()
			if a.Global|a.LDS != exec || a.Swizzled != 0 || a.Addr[bits.TrailingZeros64(exec)] != origin {
				return false
			}
			t.footprint.set(a, exec, uint64(key.within)-origin)
			entry.footprint = t.footprint.keep(a.Bytes, s.traits.kind() != writes)
		}
		footprints[half] = entry.footprint
	}
	for half, f := range footprints[:count] {
		t.apply(g, w, e, s, side{lds: lds, traits: s.traits, half: half}, f, (origin+shifts[half])/lineBytes)
	}
	return true
}

// side is one of the parts of an access, each of which makes a touch.
type side struct {
	lds    bool
	traits traits
	half   int
}

func (t *thread) accessByLanes(g *group, w *wave, e *interp.Event, s *site) {
	in, a, f := e.Last(), e.Access(), &t.footprint
	scratch := scratchLanes(e.Wave, a)
	if scratch != 0 {
		t.accessScratch(w, e, s, a, scratch)
	}
	if lanes := a.Global &^ scratch &^ a.Swizzled; lanes != 0 {
		t.checkPartitions(e, a, lanes)
		f.set(a, lanes, 0)
		t.apply(g, w, e, s, side{traits: s.traits}, f, 0)
	}
	for i := range a.Further {
		if texels := &a.Further[i]; texels.Global != 0 {
			f.set(texels, texels.Global, 0)
			t.apply(g, w, e, s, side{traits: s.traits}, f, 0)
		}
	}
	traits := s.traits
	switch in.Op {
	case isa.LoadToLDS:
		a, traits = new(e.LDSSide()), writes
	case isa.StoreFromLDS:
		a, traits = new(e.LDSSide()), reads
	}
	shifts, count := halves(in)
	for half := 0; half < count && a.LDS != 0; half++ {
		lanes := a.LDS
		if s.strays || in.Op == isa.DsSrc2 {
			lanes = lanesInLDS(a, shifts[half], uint64(len(g.of.LDS)))
		}
		if lanes != 0 {
			f.set(a, lanes, shifts[half])
			t.apply(g, w, e, s, side{lds: true, traits: traits, half: half}, f, 0)
		}
	}
}

func lanesInLDS(a *interp.Access, shift, size uint64) (lanes uint64) {
	for lane := range eachBit(a.LDS) {
		if (interp.Range{End: size}).Holds(a.Addr[lane]+shift, uint64(a.Bytes)) {
			lanes |= 1 << lane
		}
	}
	return lanes
}

// apply makes a touch of one side of an access, whose footprint counts from the line base.
func (t *thread) apply(g *group, w *wave, e *interp.Event, s *site, side side, f *footprint, base uint64) {
	kind := side.traits.kind()
	if side.lds {
		if t.followLDSValues(g, w, e, side, f, base); len(g.waves) == 1 {
			return
		}
	} else if s.step&signals != 0 {
		t.signal(g, w)
	}
	u := &t.touch
	u.mark = g.markOf(w, e, s, side.traits)
	u.observes, u.lds, u.passed, u.base, u.pieces = s.observes && kind != writes, side.lds, w.passed, base, f.pieces
	u.needsFences = t.splitsCache && !side.lds
	if kind == writes {
		t.layOutData(g, e, u, f, side.half)
	}
	if side.lds {
		t.touchLDS(g, u, f)
		return
	}
	if u.observes && len(g.lds.log) > 0 { // what the wave learns must not order what it did before
		t.stopLogging(g)
	}
	u.traits |= g.standing(w)
	t.touchGlobal(g, u)
	w.unflushed, w.isEmpty = w.unflushed || kind == writes, w.isEmpty && (kind != reads || s.scalar)
	t.logFlags(g, w, s, base, f.pieces)
	t.hear(g, w, s)
}

// markOf returns that of an access, and moves the wave's clock past it.
func (g *group) markOf(w *wave, e *interp.Event, s *site, traits traits) mark {
	m := mark{group: g.number, pc: s.offset, phase: w.arrived, first: w.ticks, last: w.ticks, wave: uint8(e.Wave.Index), traits: traits}
	if traits.kind() != reads {
		w.ticks++
	}
	return m
}

// layOutData gives a write its data.
func (t *thread) layOutData(g *group, e *interp.Event, u *touch, f *footprint, half int) {
	room := &g.lds.data
	if !u.lds {
		room, t.data = &t.data, t.data[:0]
	}
	used := len(*room)
	*room = slices.Grow(*room, len(f.pieces)+1)[:used+len(f.pieces)]
	u.data = (*room)[used:]
	if in := e.Last(); in.Op == isa.Store && in.Src[0].Kind == isa.Vector {
		bytes := int(in.Mem.Bytes)
		dwords := (bytes + 3) / 4
		for k := range dwords { // a lane that a range check cut short may run into the spare line
			f.scatter(u.data[:len(u.data)+1], e.Stored(half*dwords+k, &t.row), k, bytes)
		}
		return
	}
	for i, p := range f.pieces { // only the interpreter runs the others, so memory still has it
		for start, end := range eachRun(p.mask) {
			addr := (u.base+p.line)*lineBytes + uint64(start)
			if u.lds {
				copy(u.data[i][start:end], g.of.LDS[addr:])
			} else {
				copy(u.data[i][start:end], interp.HostBytes(addr, uint64(end-start)))
			}
		}
	}
}
