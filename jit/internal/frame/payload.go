package frame

import "github.com/wavejit/wavejit/interp"

// At the level Everything each segment that runs appends a payload to its engine's buffer. That
// begins with a PayloadHeader, and has the values which the segment's Form lists.

// PayloadHeader says which segment wrote a payload, for which wave.
type PayloadHeader struct {
	Form uint32 // in Contents.Forms
	Wave uint32 // in its group
}

// Offsets in a PayloadHeader, and its size.
const (
	PayloadForm        = 0
	PayloadWave        = 4
	PayloadHeaderBytes = 8
)

// A trace starts only if its engine's buffer has room for the payloads of any trace. It ends once its
// own pass LongPayloads, which one instruction cannot overshoot by as much again.
const (
	LongPayloads = 32 << 10
	PayloadRoom  = 2 * LongPayloads
)

// Form describes the payloads of one segment.
type Form struct {
	Passages []interp.Passage
	Bytes    int32 // a multiple of VectorBytes
}

// Form registers a form, and returns the value of PayloadHeader.Form that names it.
func (l *Layout) Form(f Form) uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.contents.Forms = append(l.contents.Forms, f)
	return uint32(len(l.contents.Forms) - 1)
}
