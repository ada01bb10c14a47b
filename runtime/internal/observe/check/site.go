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
	strays bool // some lane has been out of bounds

	observes       bool // its wave may learn from it what others of the group have done
	hears, signals bool // in global memory it may get a signal from another workgroup, or be one
	synchronises   bool // it does both, and touches no memory

	seeds *bool // see seedsExchange
}

func (t *thread) siteOf(in *interp.Inst) *site {
	recent := &t.recent[in.PC/4%uint64(len(t.recent))]
	if *recent == nil || (*recent).pc != in.PC {
		if t.sites[in.PC] == nil {
			t.sites[in.PC] = t.newSite(in)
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

func (t *thread) newSite(in *interp.Inst) *site {
	m, marked := &in.Mem, marksAtomicStores(t.program.Target)
	s := &site{
		pc: in.PC, offset: uint32(in.PC - t.program.Code.Start), traits: kindOf(in.Op),
		scalar: in.Class() == isa.ClassScalarMemory, synchronises: in.Op >= isa.DsGwsInit && in.Op <= isa.DsGwsSemaReleaseAll,
	}
	switch s.traits {
	case reads:
		s.hears = m.Coherent && m.DeviceScope
		if s.observes = m.Coherent || !s.scalar && polls(t.program, in); s.observes {
			s.traits |= atomicInGroup
		}
		if s.hears {
			s.traits |= atomicOnDevice
		}
	case writes:
		s.signals = !marked || m.DeviceScope
		if marked && m.Coherent {
			s.traits |= atomicInGroup
		}
		if marked && m.DeviceScope {
			s.traits |= atomicOnDevice
		}
	default:
		s.signals, s.observes = true, in.Dst.Kind != isa.None
		s.hears = s.observes
		exchanges := in.Op == isa.Atomic && (m.Atomic == isa.AtomicSwap || m.Atomic == isa.AtomicCmpSwap)
		if s.observes && (exchanges || polls(t.program, in)) {
			s.traits |= atomicOnDevice
		}
	}
	return s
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
