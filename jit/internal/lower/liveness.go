package lower

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/isa"
)

type registerSet [(numRegisters + 63) / 64]uint64

func (s *registerSet) has(r register) bool { return s[r/64]>>(r%64)&1 != 0 }
func (s *registerSet) add(r register)      { s[r/64] |= 1 << (r % 64) }
func (s *registerSet) remove(r register)   { s[r/64] &^= 1 << (r % 64) }

func (s *registerSet) addAll(other *registerSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

// liveSet is the registers whose values may yet be read. A vector write leaves the inactive lanes
// as they were, so it ends the life of the active ones only, and the two are tracked apart.
type liveSet struct {
	active   registerSet // with the scalars
	inactive registerSet
}

func (l *liveSet) has(r register) bool { return l.active.has(r) || l.inactive.has(r) }

func (l *liveSet) addAll(other *liveSet) {
	l.active.addAll(&other.active)
	l.inactive.addAll(&other.inactive)
}

var everything = func() (l liveSet) {
	for r := range numRegisters {
		if l.active.add(r); r < firstScalar {
			l.inactive.add(r)
		}
	}
	return l
}()

// execChange is what an instruction may do to EXEC.
type execChange uint8

const (
	execKept execChange = iota
	execNarrowed
	execReplaced
)

// effects is what an instruction does to registers.
type effects struct {
	reads, readsAll, writes, writesAll []register
	exec                               execChange
	opaque                             bool // it may read any register
}

// before turns what is live after the instruction into what is live before it.
func (e *effects) before(live *liveSet) {
	if e.opaque {
		*live = everything
		return
	}
	if e.exec != execKept {
		live.active.addAll(&live.inactive)
	}
	if e.exec == execReplaced {
		copy(live.inactive[:firstScalar/64], live.active[:])
	}
	for _, r := range e.writes {
		live.active.remove(r)
	}
	for _, r := range e.writesAll {
		live.active.remove(r)
		live.inactive.remove(r)
	}
	for _, r := range e.reads {
		live.active.add(r)
	}
	for _, r := range e.readsAll {
		live.active.add(r)
		live.inactive.add(r)
	}
	live.active.add(firstScalar + isa.EXEC)
	live.active.add(firstScalar + isa.EXEC + 1)
}

// solveLiveness fills in new points, whose other successors are solved. Going backward through the
// code, it takes about as many sweeps as loops are deep.
func solveLiveness(points []*point) {
	slices.SortFunc(points, func(a, b *point) int { return cmp.Compare(b.inst().PC, a.inst().PC) })
	for changed := true; changed; {
		changed = false
		for _, p := range points {
			live := p.liveAfter()
			if p.effects.before(&live); live != p.live {
				p.live, changed = live, true
			}
		}
	}
}
