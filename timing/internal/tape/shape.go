package tape

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Most accesses are an origin plus offsets that their place in generated code fixes. Such an access is worked
// out once for each mask and alignment, and after that only moved.

type shapeKey struct {
	passage         *interp.Passage
	exec, alignment uint64
}

type shape struct {
	shapeKey
	reach uint64   // the greatest offset
	words []uint64 // a header, and lines for an origin of alignment
}

const shapeBits = 12

type shapes [1 << shapeBits]shape

// origin returns the sum of the scalars in the addresses of e, and what of it is added to the offsets
// within 32 bits. ok is false if there is more to the addresses than that.
func origin(m *isa.Memory, e *interp.Event) (sum, narrow uint64, ok bool) {
	if e.Payload == 0 || m.Space != isa.Global && m.Space != isa.Flat && m.Space != isa.LDS && m.Space != isa.Constant {
		return 0, 0, false
	}
	for i := range e.Operands {
		saved := &e.Operands[i]
		value := saved.Base.Value(e.Payload)
		switch high := saved.Vector && saved.Reg != m.Addr.Reg || !saved.Vector && m.Base.Dwords == 2 && saved.Reg == m.Base.Reg+1; {
		case saved.Row != 0 || high && saved.Offsets != nil:
			return 0, 0, false
		case high:
			value <<= 32
		case saved.Vector && !saved.Base.Wide:
			narrow = value
		}
		sum += value
	}
	return sum, narrow, m.Space != isa.Flat || sum < isa.SharedAperture/2
}

func (c *Writer) appendEvent(data []uint64, op *Op, e *interp.Event) []uint64 {
	m := &op.Inst.Mem
	sum, narrow, ok := origin(m, e)
	if !ok {
		return c.appendAccess(data, op, e.Access(), e.Wave.Scratch)
	}
	key := shapeKey{e.Passage, e.Exec, sum}
	if m.Space != isa.LDS {
		key.alignment &= max(uint64(c.GPU.L1.Line), atomicSpan) - 1
	}
	if c.shapes == nil {
		c.shapes = new(shapes)
	}
	const golden = 0x9E37_79B9_7F4A_7C15
	s := &c.shapes[((op.Inst.PC<<20+key.alignment)*golden+e.Exec)*golden>>(64-shapeBits)]
	moved, at := sum-key.alignment, len(data)
	if s.shapeKey == key && narrow+s.reach <= math.MaxUint32 {
		data = append(data, s.words[0])
		for _, line := range s.words[1:] {
			data = append(data, line+moved)
		}
		return data
	}

	data = c.appendAccess(data, op, e.Access(), e.Wave.Scratch)
	var reach uint64
	for i := range e.Operands {
		if offsets := e.Operands[i].Offsets; offsets != nil {
			reach = slices.Max(offsets[:])
		}
	}
	if narrow+reach <= math.MaxUint32 {
		s.shapeKey, s.reach, s.words = key, reach, append(s.words[:0], data[at])
		for _, line := range data[at+1:] {
			s.words = append(s.words, line-moved)
		}
	}
	return data
}
