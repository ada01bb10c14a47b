package cost

import "github.com/wavejit/wavejit/isa"

// Counter is one of a wave's counts of outstanding memory operations.
type Counter uint8

// The counters, as GFX12 has them. Earlier generations count scalar loads with LDS operations
// (lgkmcnt), and those before GFX10 count stores with loads (vmcnt).
const (
	Loads Counter = iota
	Stores
	LDSOps
	ScalarLoads
	Counters
)

// NoLimit is the limit of a counter that a Wait leaves alone.
const NoLimit = 255

func signalled(class Class, store bool, generation isa.Generation) Counter {
	switch {
	case class == VectorMemory && store && generation >= isa.GFX10:
		return Stores
	case class == VectorMemory:
		return Loads
	case class == ScalarMemory && generation >= isa.GFX12:
		return ScalarLoads
	}
	return LDSOps
}

// waitLimits unpacks the immediate of a wait instruction.
func waitLimits(name string, imm uint16, generation isa.Generation) [Counters]uint8 {
	limits := [Counters]uint8{NoLimit, NoLimit, NoLimit, NoLimit}
	field := func(shift, width uint) uint8 { return uint8(imm >> shift & (1<<width - 1)) }
	set := func(counter Counter, value uint8, width uint) {
		if value != 1<<width-1 {
			limits[counter] = value
		}
	}
	switch name {
	case "s_waitcnt":
		switch generation {
		case isa.GFX8:
			set(Loads, field(0, 4), 4)
			set(LDSOps, field(8, 4), 4)
		case isa.GFX9:
			set(Loads, field(0, 4)|field(14, 2)<<4, 6)
			set(LDSOps, field(8, 4), 4)
		case isa.GFX10:
			set(Loads, field(0, 4)|field(14, 2)<<4, 6)
			set(LDSOps, field(8, 6), 6)
		default:
			set(Loads, field(10, 6), 6)
			set(LDSOps, field(4, 6), 6)
		}
	case "s_waitcnt_vmcnt", "s_wait_loadcnt":
		set(Loads, field(0, 6), 6)
	case "s_waitcnt_vscnt", "s_wait_storecnt":
		set(Stores, field(0, 6), 6)
	case "s_waitcnt_lgkmcnt", "s_wait_dscnt":
		set(LDSOps, field(0, 6), 6)
	case "s_wait_kmcnt":
		set(ScalarLoads, field(0, 5), 5)
	case "s_wait_loadcnt_dscnt":
		set(Loads, field(8, 6), 6)
		set(LDSOps, field(0, 6), 6)
	case "s_wait_storecnt_dscnt":
		set(Stores, field(8, 6), 6)
		set(LDSOps, field(0, 6), 6)
	case "s_wait_idle":
		limits = [Counters]uint8{}
	}
	return limits
}
