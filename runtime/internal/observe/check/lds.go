package check

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
)

// Most phases of a workgroup touch LDS exactly as one has before. So the touches between two barriers
// are only logged, and are held against each other if their pattern is new and could have a race.

// mostRemembered bounds the patterns that a thread keeps.
const mostRemembered = 1 << 16

// logged is an access that waits for the end of its phase. Few logs are ever read, so it is kept as it came.
type logged struct {
	// Its addresses are a kept footprint from the line base, or some of the log's pieces, or else one of its
	// rows for some lanes, with base added.
	footprint   *footprint
	lanes       uint64
	base        uint32
	from, count uint32 // among the pieces or the rows

	// What it stored is in the log's lines. With a footprint and bytes, it is still in the rows.
	data     uint32
	pc, tick uint32
	bytes    uint8
	wave     uint8
	traits   traits
}

// ldsState follows a workgroup's LDS.
type ldsState struct {
	set     []uint64 // for each line, the bytes that have a value
	full    int      // how many of the first lines are known to have all theirs
	history uint64   // a hash of how they came by those
	pages   []*page
	dirty   bool // the pages have marks

	phase    uint32 // the barriers that have been passed
	direct   bool   // the touches of this phase go straight to the pages
	split    bool   // some were made between a barrier's signal and its wait, and so reach into the next
	log      []logged
	pattern  uint64 // a hash of the log
	kinds    uint8  // a bit for each that the log has
	unhashed bool   // it has addresses that the pattern leaves out

	// What the log points to.
	pieces []piece
	data   []line
	rows   []interp.Row
}

func (l *ldsState) start(bytes int) {
	lines := (bytes + lineBytes - 1) / lineBytes
	l.set = append(l.set[:0], make([]uint64, lines)...)
	if l.full = 0; bytes%lineBytes != 0 {
		l.set[lines-1] = allLanes << (bytes % lineBytes) // what is out of range is never unset
	}
	for len(l.pages)*pageLines < lines {
		l.pages = append(l.pages, &page{marks: make([]mark, 1)})
	}
	l.history, l.phase, l.direct, l.split = uint64(bytes), 0, false, false
	l.emptyLog()
	l.clearPages()
}

func (l *ldsState) emptyLog() {
	l.log, l.pieces, l.data = l.log[:0], l.pieces[:0], l.data[:0]
	l.rows, l.pattern, l.kinds, l.unhashed = l.rows[:0], 0, 0, false
}

// longestLog keeps a log to some tens of megabytes.
const longestLog = 1 << 16

func (l *ldsState) logIsFull() bool {
	return len(l.log) > longestLog || len(l.data) > longestLog || len(l.rows) > longestLog || len(l.pieces) > 8*longestLog
}

func (l *ldsState) isAllSet() bool {
	for l.full < len(l.set) && l.set[l.full] == allLanes {
		l.full++
	}
	return l.full == len(l.set)
}

// mayLog reports whether a wave's access can wait for the end of the phase.
func (l *ldsState) mayLog(w *wave, s *site) bool {
	return !l.direct && !s.observes && w.arrived == w.passed && !l.logIsFull()
}

func (l *ldsState) add(w *wave, s *site, traits traits) *logged {
	l.log = append(l.log, logged{})
	added := &l.log[len(l.log)-1]
	added.pc, added.tick, added.wave, added.traits = s.offset, w.tick(traits), w.index, traits
	l.kinds |= 1 << traits.kind()
	return added
}

func (l *ldsState) addRow(row *interp.Row) {
	l.rows = slices.Grow(l.rows, 1)[:len(l.rows)+1]
	l.rows[len(l.rows)-1] = *row
}

// logLookup reports whether an access that has no shape, and brings no values, could be logged as it is.
func (g *group) logLookup(w *wave, e *interp.Event, s *site) bool {
	l, row := &g.lds, e.LDSRow()
	if row == nil || s.traits.kind() == writes || s.strays || !l.mayLog(w, s) || !l.isAllSet() {
		return false
	}
	if len(g.waves) == 1 {
		return true
	}
	m := &e.Last().Mem
	shifts, count := halves(e.Last())
	for _, shift := range shifts[:count] {
		added := l.add(w, s, s.traits)
		added.from, added.lanes, added.base, added.bytes = uint32(len(l.rows)), e.Exec, uint32(m.Offset)+uint32(shift), m.Bytes
	}
	l.addRow(row)
	l.unhashed = true
	return true
}

func (l *ldsState) clearPages() {
	for i := 0; l.dirty && i < len(l.pages); i++ {
		l.pages[i].clear()
	}
	l.dirty = false
}

// logLoad is accessLDS for the commonest case, a plain load with a kept footprint once all is set. It reports
// whether that is the case.
func (l *ldsState) logLoad(w *wave, s *site, f *footprint, base uint64) bool {
	if l.full != len(l.set) || l.direct || w.arrived != w.passed || len(l.log) >= min(cap(l.log), longestLog) {
		return false
	}
	l.log = l.log[:len(l.log)+1]
	added := &l.log[len(l.log)-1]
	added.footprint, added.base, added.pc, added.tick, added.wave, added.traits = f, uint32(base), s.offset, w.ticks, w.index, reads
	l.kinds |= 1 << reads
	l.addToPattern(w, reads, f, base)
	return true
}

func (l *ldsState) addToPattern(w *wave, traits traits, f *footprint, base uint64) {
	l.pattern = mix(l.pattern+f.hash, base<<16|uint64(w.index)<<8|uint64(traits))
}

// accessLDS takes one side of an access, whose footprint counts from the line base.
func (t *thread) accessLDS(g *group, w *wave, e *interp.Event, s *site, side side, f *footprint, base uint64) {
	l, stores := &g.lds, side.traits.kind() == writes
	if t.followLDSValues(g, w, e, side, f, base); len(g.waves) == 1 {
		return
	}
	if !l.mayLog(w, s) {
		l.split = l.split || w.arrived != w.passed
		t.stopLogging(g)
		u := t.startTouch(g, w, s, side.traits, f, base)
		if u.lds, u.needsFences = true, false; stores {
			u.data = t.layOutData(&t.data, g, e, u, f, side.half)
			t.data = t.data[:0]
		}
		t.visitLDS(g, u)
		return
	}
	l.addToPattern(w, side.traits, f, base)
	added := l.add(w, s, side.traits)
	if added.base = uint32(base); f.kept {
		added.footprint = f
	} else {
		added.from, added.count = uint32(len(l.pieces)), uint32(len(f.pieces))
		l.pieces = append(l.pieces, f.pieces...)
	}
	switch in := e.Last(); {
	case !stores:
	case f.kept && isVectorStore(in):
		added.data, added.bytes = uint32(len(l.rows)), in.Mem.Bytes
		dwords := (int(in.Mem.Bytes) + 3) / 4
		for k := range dwords {
			l.addRow(e.Stored(side.half*dwords+k, &t.row))
		}
	default:
		added.data = uint32(len(l.data))
		t.layOutData(&l.data, g, e, &touch{lds: true, base: base}, f, side.half)
	}
}

// spellOut makes a touch of a logged access. It lasts until the next call.
func (t *thread) spellOut(g *group, entry *logged, u *touch) {
	l := &g.lds
	*u = touch{lds: true, passed: l.phase, base: uint64(entry.base), mark: mark{
		group: g.number, pc: entry.pc, phase: l.phase, first: entry.tick, last: entry.tick, wave: entry.wave, traits: entry.traits,
	}}
	switch {
	case entry.footprint != nil:
		u.pieces = entry.footprint.pieces
	case entry.count != 0:
		u.pieces = l.pieces[entry.from:][:entry.count]
	default:
		a := interp.Access{Bytes: int(entry.bytes)}
		for lane, addr := range &l.rows[entry.from] {
			a.Addr[lane] = uint64(addr + entry.base)
		}
		t.spelt.set(&a, entry.lanes, 0)
		u.base, u.pieces = 0, t.spelt.pieces
	}
	switch {
	case entry.traits.kind() != writes:
	case entry.bytes == 0:
		u.data = l.data[entry.data:]
	default:
		t.speltData = t.speltData[:0]
		u.data = reserveLines(&t.speltData, len(u.pieces))
		for k := range (int(entry.bytes) + 3) / 4 {
			entry.footprint.scatter(u.data[:len(u.data)+1], &l.rows[int(entry.data)+k], k, int(entry.bytes))
		}
	}
}

func (t *thread) visitLDS(g *group, u *touch) {
	g.lds.dirty = true
	for i, piece := range u.pieces {
		t.visit(g, u, g.lds.pages[(u.base+piece.line)/pageLines], i)
	}
}

// stopLogging brings the pages up to date, and keeps them so for the rest of the phase.
func (t *thread) stopLogging(g *group) {
	l := &g.lds
	var u touch
	for i := range l.log {
		t.spellOut(g, &l.log[i], &u)
		t.visitLDS(g, &u)
	}
	l.log, l.direct = l.log[:0], true
}

// endPhase comes when a wave has passed a barrier, and when the group has ended.
func (t *thread) endPhase(g *group) {
	l := &g.lds
	mayRace := l.kinds != 1<<reads && l.kinds != 1<<updates
	hashed := !l.unhashed
	if !l.direct && len(l.log) > 1 && mayRace && (!hashed || !t.harmless[l.pattern]) {
		t.overlapped = false
		t.stopLogging(g)
		if hashed && !t.overlapped && len(t.harmless) < mostRemembered {
			t.harmless[l.pattern] = true
		}
	}
	if l.emptyLog(); !l.split {
		l.clearPages()
	}
	l.direct, l.split = l.split, false
}
