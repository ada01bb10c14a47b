package isa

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
}
