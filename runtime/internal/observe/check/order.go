package check

import (
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Within a workgroup, events come in their true order, and each wave has a vector clock.
//
// Between workgroups they do not: a thread may tell of seeing a flag before another tells of setting
// it. So order is judged from each side alone, once the dispatch has ended. One access comes before
// another if its wave went on to release it, and the other's had acquired something.

const (
	maxWaves = 32
	never    = math.MaxUint32
)

// wave is what one wave has done to order its accesses. Each write, update and fence is a tick.
type wave struct {
	ticks           uint32
	arrived, passed uint32           // barriers
	heard           [maxWaves]uint32 // for each wave of the group, the ticks that are known to be past

	learnt      traits // afterSignal and afterAcquire
	heardIn     uint32 // one more than the phase in which it last heard from another workgroup itself
	unflushed   bool   // it has stored since it last made its stores visible
	flushedFrom uint32 // the barriers that it had passed when it last did
	releases

	scratch scratchState
	unset   *unsetRegisters // nil unless some are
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
	of     *interp.Group
	number uint32
	waves  []wave
	lds    ldsState
	echoes map[echo]uint64

	groupReleases
	firstHeard, firstAcquired uint32 // the phases in which any wave did
}

// hasWritebacks reports whether a release takes an instruction of its own. Elsewhere it is a wait.
func hasWritebacks(t *isa.Target) bool { return t.Generation == isa.GFX9 && t.ArchitectedScratch }

// marksAtomicStores reports whether an atomic store differs from a plain one.
func marksAtomicStores(t *isa.Target) bool { return hasWritebacks(t) || t.Generation >= isa.GFX12 }

// synchronise follows an instruction that is no access.
func (t *thread) synchronise(g *group, w *wave, in *interp.Inst) {
	switch target := t.program.Target; in.Op {
	case isa.SBarrierSignal, isa.SBarrierSignalIsfirst:
		w.arrived = w.passed + 1
	case isa.SBarrier:
		w.passed++
		w.arrived = w.passed
	case isa.SWaitcnt:
		stores := in.Wait.VS
		if target.Generation < isa.GFX10 {
			stores = in.Wait.VM
		}
		if stores == 0 && !hasWritebacks(target) {
			w.flush()
		}
	case isa.CacheWriteback, isa.CacheInvalidate:
		if !in.Mem.DeviceScope || in.Mem.Space == isa.Constant {
			return
		}
		if in.Op == isa.CacheWriteback && hasWritebacks(target) {
			w.flush()
		} else if g.standing(w)&afterSignal != 0 {
			w.learnt, g.firstAcquired = w.learnt|afterAcquire, min(g.firstAcquired, w.arrived)
		}
	}
}

func (w *wave) flush() {
	w.ticks++
	w.unflushed, w.flushed, w.flushedFrom = false, w.ticks, w.passed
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

// hear notes that a wave has loaded what may be another workgroup's signal.
func (g *group) hear(w *wave) {
	w.learnt, g.firstHeard = w.learnt|afterSignal, min(g.firstHeard, w.arrived)
	w.heardIn = w.arrived + 1
}

// signal notes that a wave is about to do what another workgroup may be waiting for.
func (g *group) signal(w *wave, target *isa.Target) {
	if !hasWritebacks(target) && !w.unflushed { // the compiler drops a wait that has nothing to wait for
		w.flush()
	}
	w.signalled, w.released = w.ticks+1, w.flushed
	g.signalled, g.released = max(g.signalled, w.passed), max(g.released, w.flushedFrom)
}

// learn puts a wave after those of its group whose writes it observes in some bytes. An update that
// does not wait for a store learns only from other updates.
func (g *group) learn(w *wave, u *touch, p *page, at int, mask uint64) {
	onlyUpdates := u.traits&(kindBits|atomicOnDevice) == updates
	for i := p.heads[at]; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		kind := m.traits.kind()
		if m.mask&mask == 0 || m.group != u.group || m.wave == u.wave || kind == reads || onlyUpdates && kind != updates || m.last < w.heard[m.wave] {
			continue
		}
		from := &g.waves[m.wave]
		for other := range g.waves {
			w.heard[other] = max(w.heard[other], from.heard[other])
		}
		w.heard[m.wave], w.learnt = m.last+1, w.learnt|from.learnt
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
	if kind := m.traits.kind(); kind == reads || kind == updates || m.traits&atomicOnDevice != 0 {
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
