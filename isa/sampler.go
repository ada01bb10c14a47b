package isa

// Wrap says what a sampler makes of a coordinate outside the image.
type Wrap uint8

// The modes. Each odd one is the one before it, for an image that is mirrored.
const (
	Repeat Wrap = iota
	Mirror
	ClampToEdge
	MirrorOnceToEdge
	ClampToHalfBorder // the coordinate stops at the edge, where a filter blends in half of the border
	MirrorOnceToHalfBorder
	ClampToBorder
	MirrorOnceToBorder
)

// Border is the colour outside an image.
type Border uint8

// The colours.
const (
	TransparentBlack Border = iota
	OpaqueBlack
	OpaqueWhite
)

// Bright reports whether a channel of the colour is one, rather than zero.
func (b Border) Bright(channel int) bool {
	const alpha = 3
	return b == OpaqueWhite || b == OpaqueBlack && channel == alpha
}

// A sampler places a coordinate to a 256th of a texel, and no further out than some millions of texels.
const (
	SubtexelBits     = 8
	Subtexels        = 1 << SubtexelBits
	FurthestSubtexel = 1 << 30
)

// Sampler is a sampler resource. Images have one level, so nothing that chooses a level matters.
type Sampler struct {
	Wrap         [3]Wrap
	Linear       [3]bool // along each axis, two texels are blended
	Unnormalized bool    // coordinates count texels
	Truncates    bool    // an unfiltered coordinate is not first rounded to a 256th of a texel
	Border       Border

	// Lacking names what the sampler asks for, if that is only for graphics.
	Lacking string
}

// The fields of a sampler, which are alike on every target.
var (
	samplerWraps                                   = [3]Field{{0, 3}, {3, 3}, {6, 3}}
	samplerUnnormalized, samplerTruncates          = Field{15, 1}, Field{27, 1}
	samplerReduction, samplerBorder                = Field{29, 2}, Field{126, 2}
	samplerMagnifies, samplerMinifies, samplerDeep = Field{84, 2}, Field{86, 2}, Field{88, 2}
)

// DecodeSampler decodes the words of a sampler resource.
func DecodeSampler(words [4]uint32) Sampler {
	const linear, asOtherAxes, deepLinear = 1, 0, 2
	w := words[:]
	filter, deep := samplerMagnifies.Get(w), samplerDeep.Get(w)
	s := Sampler{
		Linear:       [3]bool{filter == linear, filter == linear, deep == deepLinear || deep == asOtherAxes && filter == linear},
		Unnormalized: samplerUnnormalized.Get(w) != 0, Truncates: samplerTruncates.Get(w) != 0, Border: Border(samplerBorder.Get(w)),
	}
	for axis, f := range samplerWraps {
		s.Wrap[axis] = Wrap(f.Get(w))
	}
	switch {
	case filter > linear || filter != samplerMinifies.Get(w):
		s.Lacking = "a filter that depends on the level of detail"
	case samplerReduction.Get(w) != 0:
		s.Lacking = "a filter that takes the minimum or the maximum"
	case s.Border > OpaqueWhite:
		s.Lacking = "a table of border colours"
	}
	return s
}

// SamplerWords encodes a sampler that filters along every axis or none, with a transparent border.
func SamplerWords(wraps [3]Wrap, linear, unnormalized bool) (words [4]uint32) {
	w := words[:]
	for axis, f := range samplerWraps {
		f.set(w, uint64(wraps[axis]))
	}
	if linear {
		samplerMagnifies.set(w, 1)
		samplerMinifies.set(w, 1)
	}
	if unnormalized {
		samplerUnnormalized.set(w, 1)
	}
	return words
}
