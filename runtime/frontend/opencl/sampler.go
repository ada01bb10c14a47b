package opencl

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/texture"
)

type sampler struct {
	counted
	context            *clContext
	normalized         boolean
	addressing, filter uint32
	descriptor         address
}

func (*sampler) invalid() status { return invalidSampler }

func (s *sampler) destroy() {
	unlocked(func() { _ = thePlatform.system.Free(s.descriptor) }) // cannot fail: only this frees it
	drop(s.context)
}

var addressingModes = map[uint32]isa.Wrap{
	0x1130: isa.ClampToBorder, // NONE, as for a sampler in a kernel's source
	0x1131: isa.ClampToEdge,   // CLAMP_TO_EDGE
	0x1132: isa.ClampToBorder, // CLAMP
	0x1133: isa.Repeat,        // REPEAT
	0x1134: isa.Mirror,        // MIRRORED_REPEAT
}

func createSampler(c *clContext, normalized boolean, addressing, filter uint32) handle {
	const nearest, linear = 0x1140, 0x1141
	needImages("clCreateSampler")
	wrap, known := addressingModes[addressing]
	check(known && normalized <= 1 && (filter == nearest || filter == linear), invalidValue)
	choices := texture.Sampler{Wraps: [3]isa.Wrap{wrap, wrap, wrap}, Linear: filter == linear, Normalized: normalized != 0}
	descriptor, err := choices.Publish(thePlatform.system)
	check(err == nil, outOfHostMemory)
	return publish(&sampler{context: hold(c), normalized: normalized, addressing: addressing, filter: filter, descriptor: descriptor})
}

func (s *sampler) info() answers {
	return answers{
		0x1150: s.refs,           // REFERENCE_COUNT
		0x1151: s.context.handle, // CONTEXT
		0x1152: s.normalized,     // NORMALIZED_COORDS
		0x1153: s.addressing,     // ADDRESSING_MODE
		0x1154: s.filter,         // FILTER_MODE
	}
}
