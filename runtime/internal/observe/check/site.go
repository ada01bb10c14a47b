package check

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// site is what is known of an instruction that accesses memory.
type site struct {
	pc     uint64
	offset uint32 // in the code
	traits traits // of its accesses, or of the global side of a transfer
	scalar bool
	lds    bool
	halves int       // one, or two for a pair
	shifts [2]uint64 // what to add to the addresses of each
	shapes [2]shape  // the latest of each
	strays bool      // some lane has been out of bounds

	observes     bool     // its wave may learn from it what others of the group have done
	step         stepKind // what it may do with a flag in global memory
	synchronises bool     // it signals and hears, and touches no memory

	input  *input    // that it last touched
	number uint8     // of a store or an update, in a storeSet
	feeds  *storeSet // see storesFedBy
	seeds  *bool     // see seedsExchange
}

func (t *thread) siteOf(in *interp.Inst) *site {
	recent := &t.recent[in.PC/4%uint64(len(t.recent))]
	if *recent == nil || (*recent).pc != in.PC {
		if t.sites[in.PC] == nil {
			s := t.newSite(in)
			if t.sites[in.PC] = s; s.traits.kind() != reads {
				s.number, t.stores = t.stores, t.stores+1
			}
		}
		*recent = t.sites[in.PC]
	}
	return *recent
}

func kindOf(op isa.Op) traits {
	switch op {
	case isa.Store, isa.StoreFormat, isa.StoreAddtid, isa.StoreBlock, isa.StoreFromLDS, isa.SScratchStore, isa.DsWriteAddtidB32:
		return writes
	case isa.Atomic, isa.DsAppend, isa.DsConsume, isa.DsWrapRtnB32, isa.DsCondxchg32RtnB64, isa.DsSrc2:
		return updates
	}
	return reads
}

// usesGlobalSync reports whether an instruction is one of the GPU's own barriers or semaphores.
func usesGlobalSync(in *interp.Inst) bool {
	return in.Op >= isa.DsGwsInit && in.Op <= isa.DsGwsSemaReleaseAll
}

func (c *checker) newSite(in *interp.Inst) *site {
	s := &site{pc: in.PC, offset: uint32(in.Offset()), traits: kindOf(in.Op), scalar: in.Class() == isa.ClassScalarMemory}
	s.lds = in.Mem.Space == isa.LDS
	s.shifts, s.halves = halves(in)
	switch {
	case usesGlobalSync(in):
		if s.synchronises, s.step = true, signals|hears; in.Op == isa.DsGwsBarrier {
			s.step |= countsThere | waitsThere
		}
	case s.traits == reads:
		c.classifyLoad(s, in)
	case s.traits == writes:
		c.classifyStore(s, in)
	default:
		c.classifyUpdate(s, in)
	}
	return s
}

func (c *checker) classifyLoad(s *site, in *interp.Inst) {
	m := &in.Mem
	waits := (m.Coherent || !s.scalar) && polls(c.program, in)
	if !m.Coherent && !waits && (s.scalar || !c.isAtomicInSource(in)) {
		return
	}
	s.traits, s.observes = s.traits|atomicInGroup, dependsOn(c.program, in)
	if !m.Coherent || !m.DeviceScope {
		return
	}
	if s.traits |= atomicOnDevice; s.observes {
		s.step = hears
	}
	if s.observes && waits {
		s.step |= waitsThere
	}
}

func (c *checker) classifyStore(s *site, in *interp.Inst) {
	m, marked, atomic := &in.Mem, marksAtomicStores(c.program.Target), c.isAtomicInSource(in)
	if !marked || m.DeviceScope {
		s.step = signals
	}
	if atomic || marked && m.Coherent {
		s.traits |= atomicInGroup
	}
	if marked && m.DeviceScope || !marked && atomic {
		s.traits |= atomicOnDevice
	}
}

func (c *checker) classifyUpdate(s *site, in *interp.Inst) {
	m, returns := &in.Mem, in.Dst.Kind != isa.None
	waits := returns && polls(c.program, in)
	s.observes = waits || returns && dependsOn(c.program, in)
	// Only GFX12 encodes an update's scope, and the intrinsics for buffers leave it out.
	if c.program.Target.Generation >= isa.GFX12 && !m.DeviceScope && (m.Space == isa.Global || m.Space == isa.Flat) {
		s.traits |= atomicInGroup
	} else if s.step = signals; s.observes {
		s.step |= hears
	}
	if s.step != 0 && !exchanges(in) {
		s.step |= countsThere
	}
	if waits || returns && exchanges(in) {
		s.traits |= atomicOnDevice
	}
}

// seedsExchange reports whether the load at an offset in the code only makes the first guess of a
// compare-and-swap.
func (t *thread) seedsExchange(offset uint32) bool {
	in := t.instAt(offset)
	s := t.siteOf(in)
	if s.seeds == nil {
		s.seeds = new(reachesExchange(t.program, in))
	}
	return *s.seeds
}
