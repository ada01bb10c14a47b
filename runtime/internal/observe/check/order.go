package check

import (
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Within a workgroup, events come in their true order, and each wave has a vector clock.
//
// Between workgroups they do not: a thread may tell of seeing a flag before another tells of setting
// it. So order is judged once the dispatch has ended, by the chains of chains.go. Where those are too many,
// one access comes before another if its wave went on to release it, and the other's had acquired something.

const (
	maxWaves = 32
	never    = math.MaxUint32
)

// wave is what one wave has done to order its accesses. Each write, update and fence is a tick.
type wave struct {
	ticks           uint32
	arrived, passed uint32 // barriers
	relays          uint32 // a bit for each entry of heard that is not zero
	index           uint8

	learnt      traits // afterSignal, afterAcquire and afterRelay
	heardIn     uint32 // one more than the phase in which it last heard from another workgroup itself
	unflushed   bool   // it has stored since it last made its stores visible
	flushedFrom uint32 // the barriers that it had passed when it last did
	releases

	emptied   bool   // it has had an acquire fence of device scope since it last counted at a flag
	countedIn uint32 // one more than the phase in which it last counted just after that

	// What a barrier needs where the group's waves have different caches.
	flushedAt     [2]uint32 // flushed as of its last two barriers, by their parity
	invalidatedIn uint32    // the barriers that it had passed when its own was last empty
	isEmpty       bool      // it has loaded nothing since

	// What keeps repeats out of the group's log.
	latest             *site  // of its last access
	flagsFrom, flagsTo int    // the steps of its last access to flags
	acquiredAt         int    // the log's length after its last acquire
	flushedRelays      uint32 // relays, as of its last flush

	stored  storeSet // those that it has made with any lane
	scratch scratchState
	unset   *unsetRegisters // nil unless some are

	heard [maxWaves]uint32 // for each wave of the group, the ticks that are known to be past
}

// releases says how much of a wave's past was behind it at some points, in ticks.
type releases struct {
	flushed   uint32 // when it last made its stores visible to the device
	signalled uint32 // when it last did what another workgroup may see as a signal
	released  uint32 // flushed, as of that signal
}

// groupReleases is the same for all the waves of a workgroup, in phases.
type groupReleases struct{ signalled, released uint32 }

// group is the state of a running workgroup.
type group struct {
	of       *interp.Group
	number   uint32
	waves    []wave
	lds      ldsState
	echoes   map[echo]uint64
	doubtful map[doubtfulLoad]*race

	groupReleases
	firstHeard, firstAcquired uint32 // the phases in which any wave did

	steps   []step
	heardAt int // their number, when any wave last heard
}

// hasWritebacks reports whether a release takes an instruction of its own. Elsewhere it is a wait.
func hasWritebacks(t *isa.Target) bool { return t.Generation == isa.GFX9 && t.ArchitectedScratch }

// marksAtomicStores reports whether an atomic store differs from a plain one.
func marksAtomicStores(t *isa.Target) bool { return hasWritebacks(t) || t.Generation >= isa.GFX12 }

var synchronising = [isa.NumOps]bool{
	isa.SBarrierSignal: true, isa.SBarrierSignalIsfirst: true, isa.SBarrier: true, isa.SWaitcnt: true, isa.CacheWriteback: true, isa.CacheInvalidate: true,
}

// synchronise follows one of those.
func (t *thread) synchronise(g *group, w *wave, in *interp.Inst) {
	switch target := t.program.Target; in.Op {
	case isa.SBarrierSignal, isa.SBarrierSignalIsfirst:
		w.arrive()
	case isa.SBarrier:
		if w.arrived == w.passed {
			w.arrive()
		}
		if w.passed++; w.isEmpty {
			w.invalidatedIn = w.passed
		}
	case isa.SWaitcnt:
		stores := in.Wait.VS
		if target.Generation < isa.GFX10 {
			stores = in.Wait.VM
		}
		if stores == 0 && !hasWritebacks(target) {
			t.flush(g, w)
		}
	case isa.CacheWriteback, isa.CacheInvalidate:
		if in.Mem.Space == isa.Constant {
			return
		}
		if in.Op == isa.CacheInvalidate {
			w.invalidatedIn, w.isEmpty = w.passed, true
		}
		switch {
		case !in.Mem.DeviceScope:
		case in.Op == isa.CacheWriteback && hasWritebacks(target):
			t.flush(g, w)
		default:
			if w.emptied = true; g.standing(w)&afterSignal != 0 {
				t.acquire(g, w)
			}
		}
	}
}

func (t *thread) acquire(g *group, w *wave) {
	w.learnt, g.firstAcquired = w.learnt|afterAcquire, min(g.firstAcquired, w.arrived)
	t.logFence(g, w, acquiresStores)
}

func (w *wave) arrive() {
	w.arrived = w.passed + 1
	w.flushedAt[w.arrived%2] = w.flushed
}

func (t *thread) flush(g *group, w *wave) {
	t.logFence(g, w, releasesStores)
	w.ticks++
	w.unflushed, w.flushed, w.flushedFrom, w.flushedRelays = false, w.ticks, w.passed, w.relays
}

// isFenced reports whether the barriers between a store and u had the fences that take it from one
// wave's cache to another's. A wave that has ended needs none.
func (g *group) isFenced(store *mark, u *touch) bool {
	from := &g.waves[store.wave]
	released := from.arrived < u.passed || store.first < from.flushedAt[u.passed%2]
	return released && (u.traits&(kindBits|atomicInGroup) != reads || store.phase < g.waves[u.wave].invalidatedIn)
}

// standing returns what a wave has learnt of other workgroups, by itself or through a barrier.
func (g *group) standing(w *wave) traits {
	if g.firstHeard < w.passed {
		w.learnt |= afterSignal
	}
	if g.firstAcquired < w.passed {
		w.learnt |= afterAcquire
	}
	return w.learnt
}

// hear follows an access that may count at a flag, or load another workgroup's signal.
//
// Where every group has one fence before it counts, as in AMD's grid barrier and in a sum that the last group
// finishes, no cache keeps what was loaded earlier. That fence then acquires what the wave goes on to hear.
func (t *thread) hear(g *group, w *wave, s *site) {
	if s.step&countsThere != 0 && w.emptied {
		w.emptied, w.countedIn = false, w.arrived+1
	}
	if s.step&hears == 0 {
		return
	}
	w.learnt, g.firstHeard = w.learnt|afterSignal, min(g.firstHeard, w.arrived)
	if w.heardIn = w.arrived + 1; w.countedIn == w.heardIn {
		t.acquire(g, w)
	}
}

// signal notes that a wave is about to do what another workgroup may be waiting for.
func (t *thread) signal(g *group, w *wave) {
	if !hasWritebacks(t.program.Target) && !w.unflushed { // the compiler drops a wait that has nothing to wait for
		t.flush(g, w)
	}
	for other := range eachBit(uint64(w.relays)) { // it speaks for those that it has heard from
		r := &g.waves[other].releases
		r.signalled, r.released = max(r.signalled, w.heard[other]), max(r.released, w.heard[other])
	}
	w.signalled, w.released = w.ticks+1, w.flushed
	g.signalled, g.released = max(g.signalled, w.passed), max(g.released, w.flushedFrom)
}

// learn puts a wave after those of its group whose writes it observes in some bytes. An update that
// does not wait for a store learns only from other updates.
func (g *group) learn(w *wave, u *touch, p *page, at int, mask uint64) {
	onlyUpdates := u.traits&(kindBits|atomicOnDevice) == updates
	for i := p.lines[at].head; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		kind := m.traits.kind()
		if m.mask&mask == 0 || m.group != u.group || m.wave == u.wave || kind == reads || onlyUpdates && kind != updates || m.last < w.heard[m.wave] {
			continue
		}
		from := &g.waves[m.wave]
		for other := range g.waves {
			w.heard[other] = max(w.heard[other], from.heard[other])
		}
		w.heard[m.wave], w.learnt = m.last+1, w.learnt|from.learnt|afterRelay
		w.relays = (w.relays | from.relays | 1<<m.wave) &^ (1 << w.index)
	}
}

// waveName names a wave of a dispatch.
type waveName struct {
	group uint32
	wave  uint8
}

// ending is all that a wave which has ended released.
type ending struct {
	waveName
	own   releases
	group groupReleases
}

// signalledAfter reports whether any signal followed an access of the wave.
func (e *ending) signalledAfter(m *mark) bool {
	return m.traits.kind() == updates || m.first < e.own.signalled || m.phase < e.group.signalled
}

// releasedAfter reports whether that signal came after the fence that the access needs, if any.
func (e *ending) releasedAfter(m *mark) bool {
	if !m.needsRelease() {
		return e.signalledAfter(m)
	}
	return m.first < e.own.released || m.phase < e.group.released || m.first < e.own.flushed && m.phase < e.group.signalled
}

// handedOver reports whether two waves of g have ordered their accesses as workgroups do. Their flag may
// then have been through other groups, as a lock has.
func (g *group) handedOver(earlier, m *mark) bool {
	if earlier.group != m.group || !acquiredBefore(m) || g.waves[m.wave].heardIn != m.phase+1 {
		return false
	}
	e := ending{own: g.waves[earlier.wave].releases}
	return e.releasedAfter(earlier)
}

// acquiredBefore reports whether an access came after a signal and the fence that it needs, if any.
func acquiredBefore(m *mark) bool {
	return m.traits&afterAcquire != 0 || m.traits&afterSignal != 0 && m.traits.kind() != reads
}
