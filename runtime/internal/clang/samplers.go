package clang

import (
	"fmt"
	"strings"

	"github.com/wavejit/wavejit/isa"
)

// constantSamplers replaces the device libraries' table of the samplers that source can spell. From
// GFX10 on theirs have an opaque border, where OpenCL's is transparent.
func constantSamplers() string {
	// The parts of a sampler_t's value. The addressing mode lies between the two flags.
	const normalized, linear, values = 0x01, 0x20, 0x40
	wraps := [8]isa.Wrap{isa.ClampToBorder, isa.ClampToEdge, isa.ClampToBorder, isa.Repeat, isa.Mirror}
	var entries []string
	for value := range values {
		wrap := wraps[value>>1&7]
		w := isa.SamplerWords([3]isa.Wrap{wrap, wrap, wrap}, value&linear != 0, value&normalized == 0)
		entries = append(entries, fmt.Sprintf("[4 x i32] [i32 %d, i32 %d, i32 %d, i32 %d]", w[0], w[1], w[2], w[3]))
	}
	// Every clang reads pointers that have types.
	return strings.NewReplacer("TABLE", fmt.Sprintf("[%d x [4 x i32]]", values), "ENTRIES", strings.Join(entries, ", ")).Replace(`
@samplers = internal addrspace(4) constant TABLE [ENTRIES], align 16
define hidden [4 x i32] addrspace(4)* @__translate_sampler_initializer(i32 %value) alwaysinline {
  %sampler = getelementptr TABLE, TABLE addrspace(4)* @samplers, i32 0, i32 %value
  ret [4 x i32] addrspace(4)* %sampler
}
`)
}
