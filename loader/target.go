package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/isa"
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

// processors lists the processors that run code for t: several for a generic target.
func (t TargetID) processors() []string {
	if target, err := isa.LookupTarget(t.Processor); err == nil && len(target.Covers) > 0 {
		return slices.Clone(target.Covers)
	}
	return []string{t.Processor}
}

// RunsOn reports whether code built for t runs on gpu.
func (t TargetID) RunsOn(gpu TargetID) bool {
	agree := func(a, b Feature) bool { return a == Any || b == Any || a == b }
	return (t.Processor == gpu.Processor || slices.Contains(t.processors(), gpu.Processor)) &&
		agree(t.Xnack, gpu.Xnack) && agree(t.SRAMECC, gpu.SRAMECC)
}

// preference ranks code that runs on gpu: its own processor before a generic one, then the
// features it asks for, or else those that GPUs have by default.
func (t TargetID) preference(gpu TargetID) int {
	rank := func(code, asked, usual Feature) int {
		switch code {
		case Any:
			return 1
		case asked, usual:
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

// isRDNA reports whether processor is of GFX10 or later.
func isRDNA(processor string) bool { return strings.HasPrefix(processor, "gfx1") }

// hasUnifiedVGPRs reports whether VGPRs and accumulation registers share one allocation.
func hasUnifiedVGPRs(processor string) bool {
	target, err := isa.LookupTarget(processor)
	return err == nil && target.UnifiedAGPRs
}

// targetOfFlags decodes the ELF flags of a code object of the given version. Before version 4 they
// cannot tell "any" from a setting, so such code is taken to run either way.
func targetOfFlags(flags uint32, version int) TargetID {
	id := TargetID{Processor: isa.MachineName(uint8(flags))}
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

// NeedsECCOff reports whether the code was built for registers without SRAM ECC, and so may count on
// a D16 load to keep the other half of one.
func (o *Object) NeedsECCOff() bool {
	const earlyECCFlag = 0x200 // before version 4: set for "on" and for "any"
	if o.Version < 4 {
		return le.Uint32(o.file.data[48:])&earlyECCFlag == 0
	}
	target, err := isa.LookupTarget(o.Target.Processor)
	return o.Target.SRAMECC == Off || err == nil && !target.SRAMECC
}
