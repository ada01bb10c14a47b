package tape

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Most accesses are an origin plus the same offsets as before. Such an access is worked out once for each mask
// and alignment, and after that only moved. Generated code may vouch for the offsets; if not, they are compared.

type shapeKey struct {
	passage          *interp.Passage // if generated code vouches for the offsets
	op               *Op             // if not
	lanes, alignment uint64
}

type shape struct {
	shapeKey
	offsets *[interp.MaxLanes]uint64 // of those that are compared
	words   []uint64                 // a header, and lines for an origin of alignment
}

// inLDS marks the alignment of an access to LDS, which has no lines to move.
const inLDS = 1 << 63

const shapeBits = 12

type shapes struct {
	table [1 << shapeBits]shape
	// misfits counts, by a hash of the op, how often in a row comparing has been in vain.
	misfits [1 << 10]uint8
}

// shapeFor returns the place for the shape of an access by op, and completes its key.
func (c *Writer) shapeFor(key *shapeKey, op *Op, origin uint64, local bool) *shape {
	const widestWord, golden = 16, 0x9E37_79B9_7F4A_7C15
	if key.alignment = origin & (max(uint64(c.GPU.L1.Line), atomicSpan) - 1); local {
		key.alignment = inLDS | origin%widestWord
	}
	return &c.shapes.table[((op.Inst.PC<<20+key.alignment)*golden+key.lanes)*golden>>(64-shapeBits)]
}

func (s *shape) appendAt(data []uint64, origin uint64) []uint64 {
	data = append(data, s.words[0])
	for _, line := range s.words[1:] {
		data = append(data, line+origin-s.alignment)
	}
	return data
}

func (s *shape) learn(key shapeKey, words []uint64, origin uint64) {
	s.shapeKey, s.words = key, append(s.words[:0], words[0])
	for _, line := range words[1:] {
		s.words = append(s.words, line-origin+key.alignment)
	}
}

func (c *Writer) appendEvent(data []uint64, op *Op, e *interp.Event) []uint64 {
	if c.shapes == nil {
		c.shapes = new(shapes)
	}
	space := op.Inst.Mem.Space
	origin, shaped := e.Origin()
	if !shaped || space == isa.Flat && origin >= isa.SharedAperture/2 {
		return c.appendCompared(data, op, e.Access(), e.Wave.Scratch)
	}
	key := shapeKey{passage: e.Passage, lanes: e.Exec}
	s := c.shapeFor(&key, op, origin, space == isa.LDS)
	if s.shapeKey == key {
		return s.appendAt(data, origin)
	}
	at := len(data)
	data = c.appendAccess(data, op, e.Access(), e.Wave.Scratch)
	s.learn(key, data[at:], origin)
	return data
}

// appendCompared compares less and less often while an op's accesses keep differing.
func (c *Writer) appendCompared(data []uint64, op *Op, access *interp.Access, scratch interp.Range) []uint64 {
	const patience, retry = 32, 64
	key := shapeKey{op: op, lanes: access.Global | access.LDS}
	origin := access.Addr[bits.TrailingZeros64(key.lanes)%interp.MaxLanes]
	misfits := &c.shapes.misfits[int(op.Site)%len(c.shapes.misfits)]
	if *misfits++; *misfits == patience+retry {
		*misfits = patience - 1
	}
	mixed := access.Global != 0 && access.LDS != 0 || len(access.Further) > 0
	if *misfits >= patience || key.lanes == 0 || mixed || access.Swizzled != 0 || scratch.Holds(origin, 1) {
		return c.appendAccess(data, op, access, scratch)
	}
	s := c.shapeFor(&key, op, origin, access.Global == 0)
	if s.shapeKey == key && s.fits(access, origin) {
		*misfits = 0
		return s.appendAt(data, origin)
	}
	at := len(data)
	data = c.appendAccess(data, op, access, scratch)
	if s.learn(key, data[at:], origin); s.offsets == nil {
		s.offsets = new([interp.MaxLanes]uint64)
	}
	for lane, addr := range &access.Addr {
		s.offsets[lane] = addr - origin
	}
	return data
}

func (s *shape) fits(access *interp.Access, origin uint64) bool {
	offsets := s.offsets
	for rest := s.lanes; rest != 0; rest &= rest - 1 {
		if lane := bits.TrailingZeros64(rest) % interp.MaxLanes; access.Addr[lane]-origin != offsets[lane] {
			return false
		}
	}
	return true
}
