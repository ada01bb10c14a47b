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
	compiles                           bool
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

// liveAfter returns what is live at the end of p's block.
func (p *point) liveAfter() (live liveSet) {
	for _, after := range [...]*entry{p.block.next, p.block.target} {
		if after != nil {
			live.addAll(&after.solution)
		}
	}
	return live
}

// live returns what is live before p, which is nothing if p is nil.
func (p *point) live() *liveSet {
	var live liveSet
	if p != nil {
		live = p.liveAfter()
		for _, e := range p.block.effects[:len(p.insts)] {
			e.before(&live)
		}
	}
	return &live
}

// horizon is how many instructions solveFrom looks at. Beyond them everything counts as live, so only
// the nearer half of them is settled.
const horizon = 2048

// solveFrom finds what is live at an entry, and at the nearest ones that it leads to.
func (g *Graph) solveFrom(first *entry) {
	first.solving = true
	work := []*entry{first}
	looked, near, length := 0, 0, 0
	for ; looked < len(work) && length < horizon; looked++ {
		e := work[looked]
		if length < horizon/2 {
			near++
		}
		g.probe(&e.point)
		length += len(e.insts)
		for _, after := range [...]*entry{e.block.next, e.block.target} {
			if after != nil && !after.settled && !after.solving {
				after.solving, work = true, append(work, after)
			}
		}
	}
	for i, e := range work {
		e.solving, e.settled = false, i < near || looked == len(work)
	}
	solve(work[:looked])
}

// solve goes backward through the code, and so takes about as many sweeps as loops are deep.
func solve(entries []*entry) {
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(b.inst().PC, a.inst().PC) })
	for _, e := range entries {
		e.solution = liveSet{}
	}
	for changed := true; changed; {
		changed = false
		for _, e := range entries {
			if live := e.live(); *live != e.solution {
				e.solution, changed = *live, true
			}
		}
	}
}
