package check

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
)

// Most phases of a workgroup touch LDS exactly as one has before. So the touches between two barriers
// are only logged, and are held against each other if their pattern is new and could have a race.

// mostRemembered bounds the patterns that a thread keeps.
const mostRemembered = 1 << 16

// lookup is the addresses of an access that has no shape, as they came. Few logs are ever read.
type lookup struct {
	row    interp.Row
	lanes  uint64
	offset uint32
	bytes  int
}

// ldsState follows a workgroup's LDS.
type ldsState struct {
	set   []uint64 // for each line, the bytes that have a value
	full  int      // how many of the first lines are known to have all theirs
	pages []*page
	dirty bool // the pages have marks

	phase   uint32 // the barriers that have been passed
	direct  bool   // the touches of this phase go straight to the pages
	split   bool   // some were made between a barrier's signal and its wait, and so reach into the next
	log     []touch
	pattern uint64 // a hash of the log
	kinds   uint8  // a bit for each that the log has

	// What the log points to.
	pieces  []piece
	data    []line
	lookups []lookup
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
	l.phase, l.direct, l.split = 0, false, false
	l.emptyLog()
	l.clearPages()
}

func (l *ldsState) emptyLog() {
	l.log, l.pieces, l.data = l.log[:0], l.pieces[:0], l.data[:0]
	l.lookups, l.pattern, l.kinds = l.lookups[:0], 0, 0
}

// logIsFull keeps a log to some tens of megabytes.
func (l *ldsState) logIsFull() bool {
	const longest = 1 << 16
	return len(l.log) > longest || len(l.data) > longest || len(l.pieces) > 8*longest
}

func (l *ldsState) isAllSet() bool {
	for l.full < len(l.set) && l.set[l.full] == allLanes {
		l.full++
	}
	return l.full == len(l.set)
}

// logLookup reports whether an access that has no shape, and brings no values, could be logged as it is.
func (g *group) logLookup(w *wave, e *interp.Event, s *site) bool {
	l, row, kind := &g.lds, e.LDSRow(), s.traits.kind()
	if row == nil || kind == writes || s.observes || s.strays || l.direct || w.arrived != w.passed || l.logIsFull() || !l.isAllSet() {
		return false
	}
	m := &e.Last().Mem
	shifts, count := halves(e.Last())
	for half := 0; half < count && len(g.waves) > 1; half++ {
		l.lookups = slices.Grow(l.lookups, 1)[:len(l.lookups)+1]
		added := &l.lookups[len(l.lookups)-1]
		added.row, added.lanes, added.offset, added.bytes = *row, e.Exec, uint32(m.Offset)+uint32(shifts[half]), int(m.Bytes)
		l.log = append(l.log, touch{mark: g.markOf(w, e, s, s.traits), lds: true, passed: w.passed, lookup: added})
	}
	l.kinds |= 1 << kind
	return true
}

// spellOut gives a logged lookup its pieces, until the next call.
func (t *thread) spellOut(u *touch) {
	a := interp.Access{Bytes: u.lookup.bytes}
	for lane, addr := range &u.lookup.row {
		a.Addr[lane] = uint64(addr + u.lookup.offset)
	}
	t.spelt.set(&a, u.lookup.lanes, 0)
	u.pieces = t.spelt.pieces
}

func (l *ldsState) clearPages() {
	for i := 0; l.dirty && i < len(l.pages); i++ {
		l.pages[i].clear()
	}
	l.dirty = false
}

// touchLDS takes a touch with footprint f, whose data lasts until the log is emptied.
func (t *thread) touchLDS(g *group, u *touch, f *footprint) {
	l := &g.lds
	if split := u.phase != u.passed; split || u.observes || l.logIsFull() {
		l.split = l.split || split
		t.stopLogging(g)
	}
	if l.direct {
		t.visitLDS(g, u)
		l.data = l.data[:0]
		return
	}
	l.log = append(l.log, *u)
	if !f.kept {
		l.pieces = append(l.pieces, u.pieces...)
		l.log[len(l.log)-1].pieces = l.pieces[len(l.pieces)-len(u.pieces):]
	}
	l.kinds |= 1 << u.traits.kind()
	l.pattern = mix(l.pattern+f.hash, u.base<<16|uint64(u.wave)<<8|uint64(u.traits))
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
	for i := range l.log {
		if l.log[i].lookup != nil {
			t.spellOut(&l.log[i])
		}
		t.visitLDS(g, &l.log[i])
	}
	l.log, l.direct = l.log[:0], true
}

// endPhase comes when a wave has passed a barrier, and when the group has ended.
func (t *thread) endPhase(g *group) {
	l := &g.lds
	mayRace := l.kinds != 1<<reads && l.kinds != 1<<updates
	hashed := len(l.lookups) == 0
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
