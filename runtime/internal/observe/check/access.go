package check

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// access follows an event that ends in one.
func (t *thread) access(g *group, w *wave, e *interp.Event, s *site) {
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
	if shaped && s.scalar && s.traits == reads && origin-t.arguments.Start < t.arguments.End-t.arguments.Start {
		return
	}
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
	exec := e.Exec
	if s.strays || origin >= isa.SharedAperture || !s.lds && t.isPartitioned(origin) {
		return false
	}
	if s.scalar {
		exec = 1
	}
	for half := range s.halves {
		key := shapeKey{e.Passage, exec, uint8((origin + s.shifts[half]) % lineBytes)}
		if latest := &s.shapes[half]; latest.key != key {
			f := t.keptFootprint(e, s, key, origin)
			if f == nil {
				return false
			}
			*latest = shape{key, f}
		}
	}
	for half := range s.halves {
		f, base := s.shapes[half].footprint, (origin+s.shifts[half])/lineBytes
		switch {
		case s.lds && s.traits == reads && g.lds.logLoad(w, s, f, base):
		case s.lds:
			t.accessLDS(g, w, e, s, side{s.traits, half}, f, base)
		case s.traits != reads || !t.listShaped(g, w, s, f, base):
			t.accessGlobal(g, w, e, s, f, base)
		}
	}
	return true
}

// keptFootprint returns nil if the key is new, or the lanes do not keep to the shape.
func (t *thread) keptFootprint(e *interp.Event, s *site, key shapeKey, origin uint64) *footprint {
	entry := t.shapes.entry(key)
	if entry.key != key {
		*entry = shape{key: key}
		return nil
	}
	if entry.footprint == nil {
		a := e.Access()
		if a.Global|a.LDS != key.exec || a.Swizzled != 0 || a.Addr[bits.TrailingZeros64(key.exec)] != origin {
			return nil
		}
		t.footprint.set(a, key.exec, uint64(key.within)-origin)
		entry.footprint = t.footprint.keep(a.Bytes, s.traits.kind() != writes)
	}
	return entry.footprint
}

// side is one of the parts of an access that go to LDS.
type side struct {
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
		if s.traits != reads || !t.listLanes(g, w, s, a, lanes) {
			f.set(a, lanes, 0)
			t.accessGlobal(g, w, e, s, f, 0)
		}
	}
	for i := range a.Further {
		if texels := &a.Further[i]; texels.Global != 0 {
			f.set(texels, texels.Global, 0)
			t.accessGlobal(g, w, e, s, f, 0)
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
			t.accessLDS(g, w, e, s, side{traits, half}, f, 0)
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

// accessGlobal takes an access to the shadow. Its footprint counts from the line base.
func (t *thread) accessGlobal(g *group, w *wave, e *interp.Event, s *site, f *footprint, base uint64) {
	kind := s.traits.kind()
	if kind != reads {
		t.beforeWriting(s, f, base)
		w.stored.add(s.number)
	}
	if s.step&signals != 0 {
		t.signal(g, w)
	}
	u := t.startTouch(g, w, s, s.traits|g.standing(w), f, base)
	u.lds, u.needsFences = false, t.splitsCache
	if kind == writes {
		u.data = t.layOutData(&t.data, g, e, u, f, 0)
		t.data = t.data[:0]
	}
	if u.observes && len(g.lds.log) > 0 { // what the wave learns must not order what it did before
		t.stopLogging(g)
	}
	t.touchGlobal(g, u)
	w.unflushed, w.isEmpty = w.unflushed || kind == writes, w.isEmpty && (kind != reads || s.scalar)
	if t.mayHear {
		t.logFlags(g, w, s, base, f.pieces)
		t.hear(g, w, s)
	}
}

// startTouch returns that of an access, until the next call, and moves the wave's clock past it.
func (t *thread) startTouch(g *group, w *wave, s *site, traits traits, f *footprint, base uint64) *touch {
	u := &t.touch
	u.group, u.pc, u.phase, u.wave, u.traits = g.number, s.offset, w.arrived, w.index, traits
	u.first = w.tick(traits)
	u.last, u.observes, u.passed, u.base, u.pieces = u.first, s.observes && traits.kind() != writes, w.passed, base, f.pieces
	return u
}

// tick returns the time of an access, and moves the wave's clock past it.
func (w *wave) tick(traits traits) uint32 {
	now := w.ticks
	if traits.kind() != reads {
		w.ticks++
	}
	return now
}
