package loader

import (
	"fmt"
	"slices"
	"strings"
)

// Feature is the setting of a target feature.
type Feature uint8

// The settings. Any is code that works either way, or a GPU that can be set either way.
const (
	Any Feature = iota
	Off
	On
)

// TargetID names a processor and the settings of its features, as in gfx90a:sramecc+:xnack-.
type TargetID struct {
	Processor      string // such as gfx942 or gfx9-generic
	SRAMECC, Xnack Feature
}

// ParseTargetID reads a target ID, with or without a leading triple.
func ParseTargetID(text string) (TargetID, error) {
	start := strings.Index(text, "gfx")
	if start < 0 {
		return TargetID{}, fmt.Errorf("target %q names no gfx processor", text)
	}
	parts := strings.Split(text[start:], ":")
	id := TargetID{Processor: parts[0]}
	for _, feature := range parts[1:] {
		switch feature {
		case "sramecc+":
			id.SRAMECC = On
		case "sramecc-":
			id.SRAMECC = Off
		case "xnack+":
			id.Xnack = On
		case "xnack-":
			id.Xnack = Off
		default:
			return TargetID{}, fmt.Errorf("target %q has the unknown feature %q", text, feature)
		}
	}
	return id, nil
}

// String gives the canonical spelling.
func (t TargetID) String() string {
	return t.Processor +
		[...]string{"", ":sramecc-", ":sramecc+"}[t.SRAMECC] +
		[...]string{"", ":xnack-", ":xnack+"}[t.Xnack]
}

// Processors lists the processors that run code for t: several for a generic target.
func (t TargetID) Processors() []string {
	if members, generic := genericMembers[t.Processor]; generic {
		return slices.Clone(members)
	}
	return []string{t.Processor}
}

// RunsOn reports whether code built for t runs on gpu.
func (t TargetID) RunsOn(gpu TargetID) bool {
	agree := func(a, b Feature) bool { return a == Any || b == Any || a == b }
	return (t.Processor == gpu.Processor || slices.Contains(genericMembers[t.Processor], gpu.Processor)) &&
		agree(t.Xnack, gpu.Xnack) && agree(t.SRAMECC, gpu.SRAMECC)
}

// preference ranks code that runs on gpu: its own processor before a generic one, then the
// features it asks for, or else those that GPUs have by default.
func (t TargetID) preference(gpu TargetID) int {
	rank := func(code, asked, usual Feature) int {
		switch {
		case code == Any:
			return 1
		case code == asked, code == usual:
			return 2
		}
		return 0
	}
	score := 3*rank(t.Xnack, gpu.Xnack, Off) + rank(t.SRAMECC, gpu.SRAMECC, On)
	if t.Processor == gpu.Processor {
		score += 10
	}
	return score
}

var genericMembers = map[string][]string{
	"gfx9-generic":    {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"},
	"gfx9-4-generic":  {"gfx942", "gfx950"},
	"gfx10-1-generic": {"gfx1010", "gfx1011", "gfx1012", "gfx1013"},
	"gfx10-3-generic": {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"},
	"gfx11-generic":   {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"},
	"gfx12-generic":   {"gfx1200", "gfx1201"},
}

// processorNames is keyed by the EF_AMDGPU_MACH field of the ELF flags.
var processorNames = map[uint8]string{
	0x20: "gfx600", 0x21: "gfx601", 0x3a: "gfx602",
	0x22: "gfx700", 0x23: "gfx701", 0x24: "gfx702", 0x25: "gfx703", 0x26: "gfx704", 0x3b: "gfx705",
	0x28: "gfx801", 0x29: "gfx802", 0x2a: "gfx803", 0x3c: "gfx805", 0x2b: "gfx810",
	0x2c: "gfx900", 0x2d: "gfx902", 0x2e: "gfx904", 0x2f: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
	0x3f: "gfx90a", 0x32: "gfx90c", 0x40: "gfx940", 0x4b: "gfx941", 0x4c: "gfx942", 0x4f: "gfx950",
	0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x42: "gfx1013",
	0x36: "gfx1030", 0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033", 0x3e: "gfx1034",
	0x3d: "gfx1035", 0x45: "gfx1036",
	0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103",
	0x43: "gfx1150", 0x4a: "gfx1151", 0x55: "gfx1152", 0x58: "gfx1153",
	0x48: "gfx1200", 0x4e: "gfx1201", 0x49: "gfx1250", 0x5a: "gfx1251",
	0x51: "gfx9-generic", 0x5f: "gfx9-4-generic", 0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic",
	0x54: "gfx11-generic", 0x59: "gfx12-generic",
}

// isRDNA reports whether processor is of GFX10 or later.
func isRDNA(processor string) bool { return strings.HasPrefix(processor, "gfx1") }

// hasUnifiedVGPRs reports whether VGPRs and accumulation registers share one allocation.
func hasUnifiedVGPRs(processor string) bool {
	return slices.Contains([]string{"gfx90a", "gfx940", "gfx941", "gfx942", "gfx950", "gfx9-4-generic"}, processor)
}

// targetOfFlags decodes the ELF flags of a code object of the given version. Before version 4 they
// cannot tell "any" from a setting, so such code is taken to run either way.
func targetOfFlags(flags uint32, version int) TargetID {
	id := TargetID{Processor: processorNames[uint8(flags)]}
	if id.Processor == "" {
		id.Processor = fmt.Sprintf("gfx-unknown-%#x", uint8(flags))
	}
	if version >= 4 {
		settings := [...]Feature{Any, Any, Off, On}
		id.Xnack, id.SRAMECC = settings[flags>>8&3], settings[flags>>10&3]
	}
	return id
}

// legacyTarget names the processor in the ISA note of an early version 2 code object, where some
// steppings stood for a feature.
func legacyTarget(major, minor, stepping uint32) TargetID {
	name := fmt.Sprintf("gfx%d%d%x", major, minor, stepping)
	renamed := map[string]string{
		"gfx800": "gfx802", "gfx804": "gfx803",
		"gfx901": "gfx900", "gfx903": "gfx902", "gfx905": "gfx904", "gfx907": "gfx906",
	}
	if current, ok := renamed[name]; ok {
		name = current
	}
	return TargetID{Processor: name}
}
