package isa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Generation is a family of targets that share their encodings.
type Generation uint8

// The generations.
const (
	GFX8 Generation = 8 + iota
	GFX9
	GFX10
	GFX11
	GFX12
)

// Target is a processor, such as gfx942. There is one value for each, so pointers compare.
type Target struct {
	Name       string
	Generation Generation
	Machine    uint8    // EF_AMDGPU_MACH, the low byte of the ELF flags
	Covers     []string // of a generic target, the processors that run its code

	Xnack bool // the processor has the feature, which code may then ask for

	// SRAMECC says that registers are protected by ECC, so that a D16 load cannot write half of one,
	// and zeroes the rest. It is on wherever a processor has it; see WithoutECC.
	SRAMECC bool

	PackedIDs          bool // v0 holds all three work-item ids, ten bits each
	ArchitectedScratch bool // hardware sets FLAT_SCRATCH, and no SGPR carries a scratch offset
	ArchitectedIDs     bool // workgroup ids arrive in ttmp9 and ttmp7, and the wave's in ttmp8
	AGPRs              bool
	UnifiedAGPRs       bool // AGPRs follow the VGPRs in one allocation, from accum_offset on
	KernargPreload     bool

	FlushesAtomicSums   bool // F32 atomic sums outside LDS have no denormals, whatever the mode
	FlushesHalfProducts bool // nor have matrix and dot products of 16-bit floats
	SwizzlesOnlyByLane  bool // a buffer's swizzle needs ADD_TID, and ADD_TID with an index needs the swizzle
	PermutesInHalves    bool // ds_permute and ds_bpermute treat a wave64 as two waves of 32
	FixedNaNRules       bool // MODE has no IEEE and DX10_CLAMP bits: the first is off, and the second on
	UnconditionalOmod   bool // the output modifier works in every mode
	OrdersMedianZeros   bool // v_med3 takes -0 to be less than +0 throughout
	SaturatesFiniteFP8  bool // FP16_OVFL spares an infinity on its way to FP8 or BF8, as it does for F16
	TruncatesD16Formats bool // a formatted D16 load narrows a 32-bit float toward zero
	RepeatsFirstChannel bool // a formatted store fills the components that it lacks with the first, not zero

	table string // the processor whose instruction set this one shares
}

var (
	gfx803 = Target{Generation: GFX8, table: "gfx803"}
	gfx900 = Target{Generation: GFX9, Xnack: true, table: "gfx900"}
	gfx906 = Target{Generation: GFX9, Xnack: true, SRAMECC: true, table: "gfx906"}
	gfx908 = Target{Generation: GFX9, Xnack: true, SRAMECC: true, AGPRs: true, FlushesAtomicSums: true, table: "gfx908"}
	gfx90a = Target{
		Generation: GFX9, Xnack: true, SRAMECC: true, AGPRs: true, UnifiedAGPRs: true, PackedIDs: true, KernargPreload: true,
		FlushesAtomicSums: true, FlushesHalfProducts: true, SwizzlesOnlyByLane: true, table: "gfx90a",
	}
	gfx942 = Target{
		Generation: GFX9, Xnack: true, SRAMECC: true, AGPRs: true, UnifiedAGPRs: true, PackedIDs: true, KernargPreload: true,
		ArchitectedScratch: true, SwizzlesOnlyByLane: true, table: "gfx942",
	}
	gfx1030 = Target{Generation: GFX10, PermutesInHalves: true, OrdersMedianZeros: true, table: "gfx1030"}
	gfx1100 = Target{
		Generation: GFX11, PackedIDs: true, ArchitectedScratch: true,
		PermutesInHalves: true, OrdersMedianZeros: true, TruncatesD16Formats: true, table: "gfx1100",
	}
	gfx1200 = Target{
		Generation: GFX12, PackedIDs: true, ArchitectedScratch: true, ArchitectedIDs: true,
		FixedNaNRules: true, UnconditionalOmod: true, OrdersMedianZeros: true, SaturatesFiniteFP8: true,
		TruncatesD16Formats: true, RepeatsFirstChannel: true, table: "gfx1200",
	}
)

var targets = []*Target{
	gfx803.as("gfx803", 0x2a),
	gfx900.as("gfx900", 0x2c),
	gfx900.as("gfx902", 0x2d),
	gfx900.with("gfx904").as("gfx904", 0x2e),
	gfx906.as("gfx906", 0x2f),
	gfx908.as("gfx908", 0x30),
	gfx900.as("gfx909", 0x31),
	gfx90a.as("gfx90a", 0x3f),
	gfx900.as("gfx90c", 0x32),
	gfx942.as("gfx942", 0x4c),
	gfx942.with("gfx950").as("gfx950", 0x4f),
	gfx1030.as("gfx1030", 0x36),
	gfx1030.as("gfx1031", 0x37),
	gfx1030.as("gfx1032", 0x38),
	gfx1030.as("gfx1033", 0x39),
	gfx1030.as("gfx1034", 0x3e),
	gfx1030.as("gfx1035", 0x3d),
	gfx1030.as("gfx1036", 0x45),
	gfx1100.as("gfx1100", 0x41),
	gfx1100.as("gfx1101", 0x46),
	gfx1100.as("gfx1102", 0x47),
	gfx1100.as("gfx1103", 0x44),
	gfx1100.with("gfx1150").as("gfx1150", 0x43),
	gfx1100.with("gfx1150").as("gfx1151", 0x4a),
	gfx1100.with("gfx1150").as("gfx1152", 0x55),
	gfx1100.with("gfx1150").as("gfx1153", 0x58),
	gfx1200.as("gfx1200", 0x48),
	gfx1200.as("gfx1201", 0x4e),
	gfx900.with("gfx9-generic").as("gfx9-generic", 0x51, "gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"),
	gfx942.with("gfx9-4-generic").as("gfx9-4-generic", 0x5f, "gfx942", "gfx950"),
	gfx1030.as("gfx10-3-generic", 0x53, "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"),
	gfx1100.as("gfx11-generic", 0x54, "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"),
	gfx1200.as("gfx12-generic", 0x59, "gfx1200", "gfx1201"),
}

func (t *Target) with(table string) *Target {
	sibling := *t
	sibling.table = table
	return &sibling
}

func (t *Target) as(name string, machine uint8, covers ...string) *Target {
	sibling := *t
	sibling.Name, sibling.Machine, sibling.Covers = name, machine, covers
	return &sibling
}

var withoutECC = func() map[*Target]*Target {
	siblings := map[*Target]*Target{}
	for _, t := range targets {
		if t.SRAMECC {
			sibling := *t
			sibling.SRAMECC = false
			siblings[t] = &sibling
		}
	}
	return siblings
}()

// WithoutECC returns the processor with SRAM ECC switched off, as code built for sramecc- needs it.
func (t *Target) WithoutECC() *Target { return cmp.Or(withoutECC[t], t) }

// foreignMachines names the processors that wavejit lacks, for error messages.
var foreignMachines = [...]string{
	0x20: "gfx600", 0x21: "gfx601", 0x22: "gfx700", 0x23: "gfx701", 0x24: "gfx702", 0x25: "gfx703",
	0x26: "gfx704", 0x28: "gfx801", 0x29: "gfx802", 0x2b: "gfx810", 0x33: "gfx1010", 0x34: "gfx1011",
	0x35: "gfx1012", 0x3a: "gfx602", 0x3b: "gfx705", 0x3c: "gfx805", 0x40: "gfx940", 0x42: "gfx1013",
	0x49: "gfx1250", 0x4b: "gfx941", 0x52: "gfx10-1-generic", 0x5a: "gfx1251",
}

// Targets returns every target, the generic ones last.
func Targets() []*Target { return slices.Clone(targets) }

// LookupTarget finds a target by its name, without features. The error lists the known targets.
func LookupTarget(name string) (*Target, error) {
	for _, t := range targets {
		if t.Name == name {
			return t, nil
		}
	}
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.Name
	}
	return nil, fmt.Errorf("target %q is not supported; the targets are %s", name, strings.Join(names, ", "))
}

// MachineName returns the name of the processor that the low byte of the ELF flags stands for,
// whether or not LookupTarget knows it.
func MachineName(machine uint8) string {
	for _, t := range targets {
		if t.Machine == machine {
			return t.Name
		}
	}
	if int(machine) < len(foreignMachines) && foreignMachines[machine] != "" {
		return foreignMachines[machine]
	}
	return fmt.Sprintf("machine %#x", machine)
}

func (t *Target) String() string { return t.Name }

// Runs reports whether this processor runs code that was built for another target.
func (t *Target) Runs(code *Target) bool {
	return t.Name == code.Name || slices.Contains(code.Covers, t.Name)
}

// HasImages reports whether the target has image instructions. CDNA has none from gfx942 on.
func (t *Target) HasImages() bool { return !t.UnifiedAGPRs || !t.ArchitectedScratch }

// WaveSizes returns the wave sizes that the target has, the compiler's default first.
func (t *Target) WaveSizes() []int {
	if t.Generation >= GFX10 {
		return []int{32, 64}
	}
	return []int{64}
}
