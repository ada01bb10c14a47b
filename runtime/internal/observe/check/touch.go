package check

import (
	"sync/atomic"
)

// touch is one access of a wave to LDS or to global memory.
type touch struct {
	mark          // but for its mask
	observes bool // the wave learns from it what others have done
	lds      bool
	// needsFences says that a barrier alone does not put it after another wave's plain store.
	needsFences bool
	passed      uint32 // the barriers that the wave had been through

	base   uint64 // the number of the line from which the pieces count
	pieces []piece
	data   []line  // of a write, for each piece
	lookup *lookup // in a log, it may stand for the pieces
}

// follows reports whether an earlier access of the same workgroup is sure to come before u. Those
// between workgroups are left to release and acquire.
func (u *touch) follows(earlier *mark, g *group) bool {
	if earlier.group != u.group {
		return false
	}
	return earlier.wave == u.wave || earlier.first < g.waves[u.wave].heard[earlier.wave] ||
		earlier.phase < u.passed && (!u.needsFences || !earlier.needsRelease() || g.isFenced(earlier, u))
}

// echo names a line in which a wave has written what other workgroups had, which leaves no mark.
type echo struct {
	line  uint64
	phase uint32
	wave  uint8
}

// visit holds a piece of a touch against the marks of its line, and adds its own.
func (t *thread) visit(g *group, u *touch, p *page, i int) {
	number, mask := u.base+u.pieces[i].line, u.pieces[i].mask
	at, kind := int(number%pageLines), u.traits.kind()
	if p.heads[at] == 0 && len(g.echoes) == 0 && u.traits&(kindBits|atomicOnDevice) != reads|atomicOnDevice {
		if p.add(at, &u.mark, mask); kind == writes {
			p.store(at, &u.data[i], mask)
		}
		return
	}
	switch kind {
	case reads:
		t.visitRead(g, u, p, number, mask)
	case writes:
		t.visitWrite(g, u, p, number, mask, &u.data[i])
	default:
		t.visitUpdate(g, u, p, number, mask)
	}
	if u.observes { // which orders only what comes after it
		g.learn(&g.waves[u.wave], u, p, at, mask)
	}
}

// coverage says which bytes have marks of the same kind as a touch, from other workgroups.
type coverage struct{ byAnother, byTwo uint64 }

func (c *coverage) add(m *mark, u *touch, bytes uint64) {
	if m.traits&second != 0 {
		c.byTwo |= bytes
	} else if m.group != u.group {
		c.byAnother |= bytes
	}
}

// leave adds the marks of a touch. Where two workgroups have left theirs a third is not needed: whatever
// races with it races with one of those.
func (p *page) leave(at int, u *touch, mask uint64, c coverage) {
	p.prune(at)
	mask &^= c.byTwo
	if alone := mask &^ c.byAnother; alone != 0 {
		p.add(at, &u.mark, alone)
	}
	if shared := mask & c.byAnother; shared != 0 {
		m := u.mark
		m.traits |= second
		p.add(at, &m, shared)
	}
}

func (t *thread) visitRead(g *group, u *touch, p *page, number, mask uint64) {
	if u.traits&atomicOnDevice != 0 {
		return
	}
	at := int(number % pageLines)
	// A write that races with a read of the group's own data also races with the writing of that, where
	// the values decide.
	if len(g.echoes) > 0 && !u.lds {
		mask &^= g.echoes[echo{number, u.phase, u.wave}]
	}
	var written, byItsGroup uint64
	for i := p.heads[at]; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		if m.traits.kind() != reads {
			written |= m.mask
		}
		if m.traits.kind() == writes && u.follows(m, g) {
			if byItsGroup |= m.mask; m.wave == u.wave && m.phase == u.phase {
				mask &^= m.mask
			}
		}
	}
	var covered coverage
	var byOneWave, byTwoWaves uint64
	for i := p.heads[at]; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		common := m.mask & mask
		switch {
		case common == 0:
		case m.traits.kind() != reads:
			if m.group != u.group && m.traits.kind() != updates {
				common &^= byItsGroup
			}
			if common != 0 && !u.follows(m, g) {
				t.conflict(g, m, u, number, common)
			}
		case m.traits&second != 0 || m.group != u.group:
			covered.add(m, u, common)
		case u.follows(m, g):
			m.mask &^= common
		default:
			byOneWave, byTwoWaves = byOneWave|common, byTwoWaves|byOneWave&common
		}
	}
	p.leave(at, u, mask&^(byTwoWaves&^covered.byAnother), covered)
	if settled := (covered.byAnother | covered.byTwo) &^ written; settled != 0 {
		atomic.StoreUint64(&p.settled[at], p.settled[at]|settled)
	}
}

func (p *page) unsettle(at int, mask uint64) {
	if p.settled[at]&mask != 0 {
		atomic.StoreUint64(&p.settled[at], p.settled[at]&^mask)
	}
}

// visitWrite keeps the write before the latest change of each byte too. So a wave that wrote two values
// races with one that wrote either, whichever ran first.
func (t *thread) visitWrite(g *group, u *touch, p *page, number, mask uint64, data *line) {
	at := int(number % pageLines)
	var written, changed uint64
	for i := p.heads[at]; i != 0; i = p.marks[i].next {
		if m := &p.marks[i]; m.traits.kind() == writes {
			written |= m.mask
		}
	}
	if written&mask != 0 {
		changed = data.differences(&p.values[at], written&mask)
	}
	var covered coverage
	replaced := t.replaced[:0]
	for i := p.heads[at]; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		common, kind := m.mask&mask, m.traits.kind()
		if common == 0 {
			continue
		}
		ordered, clashing := u.follows(m, g), common
		switch kind {
		case overwritten:
			m.mask &^= changed
		case writes:
			if clashing &= changed; clashing != 0 {
				old := *m
				old.mask, old.traits = clashing, m.traits&^kindBits|overwritten
				replaced = append(replaced, old)
			}
			if m.mask &^= changed; ordered {
				m.mask &^= common
			}
			covered.add(m, u, m.mask&mask)
			t.overlapped = t.overlapped || !ordered
		}
		if !ordered && clashing != 0 {
			t.conflict(g, m, u, number, clashing)
		}
	}
	p.leave(at, u, mask, covered)
	for i := range replaced {
		p.add(at, &replaced[i], replaced[i].mask)
	}
	t.replaced = replaced
	if covered.byTwo != 0 {
		g.echoes[echo{number, u.phase, u.wave}] |= covered.byTwo
	}
	p.store(at, data, mask)
	p.unsettle(at, mask)
}

func (t *thread) visitUpdate(g *group, u *touch, p *page, number, mask uint64) {
	at := int(number % pageLines)
	var covered coverage
	for i := p.heads[at]; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		common := m.mask & mask
		switch {
		case common == 0:
		case m.traits.kind() != updates:
			if !u.follows(m, g) {
				t.conflict(g, m, u, number, common)
			}
		case m.traits&second == 0 && u.follows(m, g):
			m.mask &^= common
		default:
			if covered.add(m, u, common); m.group != u.group && (m.traits|u.traits)&atomicInGroup != 0 {
				t.conflict(g, m, u, number, common)
			}
		}
	}
	p.leave(at, u, mask, covered)
	p.unsettle(at, mask)
}

// touchGlobal visits each piece.
func (t *thread) touchGlobal(g *group, u *touch) {
	var locked *page
	for i, piece := range u.pieces {
		number := u.base + piece.line
		p := t.pages.page(t.shadow, number/pageLines)
		if u.traits.kind() == reads && p.isSettled(int(number%pageLines), piece.mask) {
			continue
		}
		if p != locked {
			if locked != nil {
				locked.Unlock()
			}
			p.Lock()
			locked = p
		}
		t.visit(g, u, p, i)
	}
	if locked != nil {
		locked.Unlock()
	}
}
