package device

import "github.com/wavejit/wavejit/interp"

// Partition is an allocation of which a dispatch may touch only some parts. Only checking enforces it.
type Partition struct {
	interp.Range
	Parts []Part // at least one, in order of their starts
}

// Part is a sub-buffer or a variable.
type Part struct {
	interp.Range
	Name string // such as "the variable counts"
}
