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
	data   []line // of a write, for each piece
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

// isUnshared reports whether a touch has only to leave its mark on some bytes: nothing has touched them, or
// it stores where only its own wave has loaded.
func (p *page) isUnshared(at int, u *touch, mask uint64) bool {
	l := &p.lines[at]
	if l.touched&mask == 0 {
		return u.traits&(kindBits|atomicOnDevice) != reads|atomicOnDevice
	}
	only := &p.marks[l.head]
	return u.traits.kind() == writes && l.changed == 0 && only.next == 0 && only.wave == u.wave && only.group == u.group
}

// visit holds a piece of a touch against the marks of its line, and adds its own.
func (t *thread) visit(g *group, u *touch, p *page, i int) {
	number, mask := u.base+u.pieces[i].line, u.pieces[i].mask
	at, kind := int(number%pageLines), u.traits.kind()
	if p.isUnshared(at, u, mask) {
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
	l := &p.lines[at]
	written, isNewcomer := l.changed, !l.mayHave(u.group)
	if isNewcomer && written&mask == 0 {
		byOthers := l.touched & mask
		p.leave(at, u, mask, coverage{byAnother: byOthers, byTwo: l.settled})
		l.settle(byOthers)
		return
	}
	var byItsGroup uint64
	for i := l.head; i != 0 && !isNewcomer && written&mask != 0; i = p.marks[i].next {
		m := &p.marks[i]
		if m.traits.kind() == writes && u.follows(m, g) {
			if byItsGroup |= m.mask; m.wave == u.wave && m.phase == u.phase {
				mask &^= m.mask
			}
		}
	}
	var covered coverage
	var byOneWave, byTwoWaves uint64
	var emptied bool
	for i := p.lines[at].head; i != 0 && mask&(written|^(covered.byAnother|covered.byTwo)) != 0; i = p.marks[i].next {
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
			emptied = true
		case u.lds: // in global memory two waves may not be enough, as both may throw the value away
			byOneWave, byTwoWaves = byOneWave|common, byTwoWaves|byOneWave&common
		}
	}
	if emptied {
		p.prune(at)
	}
	p.leave(at, u, mask&^(byTwoWaves&^covered.byAnother), covered)
	l.settle((covered.byAnother | covered.byTwo) &^ written)
}

func (l *lineState) settle(mask uint64) {
	if mask&^l.settled != 0 {
		atomic.StoreUint64(&l.settled, l.settled|mask)
	}
}

func (p *page) unsettle(at int, mask uint64) {
	if p.lines[at].settled&mask != 0 {
		atomic.StoreUint64(&p.lines[at].settled, p.lines[at].settled&^mask)
	}
}

// visitWrite keeps the write before the latest change of each byte too. So a wave that wrote two values
// races with one that wrote either, whichever ran first.
func (t *thread) visitWrite(g *group, u *touch, p *page, number, mask uint64, data *line) {
	at := int(number % pageLines)
	var written, changed uint64
	for i := p.lines[at].head; i != 0; i = p.marks[i].next {
		if m := &p.marks[i]; m.traits.kind() == writes {
			written |= m.mask
		}
	}
	if written&mask != 0 {
		changed = data.differences(&p.values[at], written&mask)
	}
	var covered coverage
	replaced := t.replaced[:0]
	for i := p.lines[at].head; i != 0; i = p.marks[i].next {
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
	p.prune(at)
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
	var emptied bool
	for i := p.lines[at].head; i != 0; i = p.marks[i].next {
		m := &p.marks[i]
		common := m.mask & mask
		switch {
		case common == 0:
		case m.traits.kind() != updates:
			if !u.follows(m, g) {
				t.conflict(g, m, u, number, common)
			}
		case m.traits&second == 0 && u.follows(m, g):
			m.mask, emptied = m.mask&^common, true
		default:
			if covered.add(m, u, common); m.group != u.group && (m.traits|u.traits)&atomicInGroup != 0 {
				t.conflict(g, m, u, number, common)
			}
		}
	}
	if emptied {
		p.prune(at)
	}
	p.leave(at, u, mask, covered)
	p.unsettle(at, mask)
}

// touchGlobal visits each piece.
func (t *thread) touchGlobal(g *group, u *touch) {
	var p *page
	locked, current := false, ^uint64(0)
	for i, piece := range u.pieces {
		number := u.base + piece.line
		if number/pageLines != current {
			if locked {
				p.Unlock()
			}
			locked, current = false, number/pageLines
			p = t.pages.page(t.shadow, current)
		}
		if u.traits.kind() == reads && p.lines[number%pageLines].isSettled(piece.mask) {
			continue
		}
		if !locked {
			p.Lock()
			locked = true
		}
		t.visit(g, u, p, i)
	}
	if locked {
		p.Unlock()
	}
}
