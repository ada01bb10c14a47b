package lower

import (
	"cmp"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// commit ends a segment: it writes the live registers that have changed, and forgets the values
// that do not outlast a segment.
func (t *translator) commit(live *liveSet) {
	exec := t.exec()
	if exec.Full() {
		live = &liveSet{active: live.active}
	}
	// These may add guards, which must come before every write.
	t.plan.Separate()
	for _, r := range t.bound {
		if b := &t.registers[r]; b.value != b.stored && live.has(r) {
			t.simplify(r, live)
		}
	}
	var puts []node
	for _, r := range t.bound {
		switch b := &t.registers[r]; {
		case b.value == b.stored || !live.has(r):
		case r < firstScalar:
			puts = append(puts, t.storeVector(r, live))
		default:
			t.storeScalar(r, live)
		}
	}
	t.plan.NoteShapes(puts, t.touched != nil && t.touched.Op != ir.Const)
	for _, r := range t.bound {
		switch b := &t.registers[r]; {
		case b.value == nil, b.value.Early() && b.value == b.stored:
		case b.value == b.stored:
			*b = binding{earlier: b.value, listed: true}
		default:
			*b = binding{listed: true}
		}
	}
	if t.modeChanged {
		t.Output(frame.Mode, t.Int(t.mode))
	}
	if t.touched != nil && t.hasIdleSlice(t.touched) {
		t.Confine(t.touched)
	}
	t.modeChanged, t.touched = false, nil
	clear(t.quotients)
	clear(t.carries)
	clear(t.panels)
}

// simplify gives a register the cheapest value that is right in its live lanes.
func (t *translator) simplify(r register, live *liveSet) {
	b := &t.registers[r]
	if r >= firstScalar {
		t.plan.CheapestLanes(cmp.Or(b.value.Whole, b.value))
		return
	}
	if !live.inactive.has(r) {
		b.value = ir.Under(t.exec(), b.value)
	}
	switch v := t.plan.Cheapest(b.value); {
	case v != b.stored && v.Op == ir.WaveRow:
		b.value = t.Emit(ir.Node{Op: ir.Copy, Type: ir.V32, Args: []node{v}})
	case v.Bits != nil && v.Bits.Op == ir.Const:
		b.value = t.Blend(v.Bits, t.plan.Cheapest(v.Args[1]), v.Args[2])
	default:
		b.value = v
	}
}

// storeVector returns the write, which need not touch the lanes that are dead or unchanged.
func (t *translator) storeVector(r register, live *liveSet) node {
	b := &t.registers[r]
	unchanged, beneath := ^uint64(0), b.value
	for ; beneath.Bits != nil; beneath = beneath.Args[2] {
		unchanged &= beneath.Bits.Zeros
	}
	put := ir.Node{Op: ir.PutWaveRow, Imm: uint64(r.offset()), Args: []node{b.value}}
	if beneath == b.stored {
		put.Idle = unchanged
	}
	if !live.inactive.has(r) {
		put.Idle |= t.exec().Zeros
	}
	if t.touched != nil {
		put.Idle |= t.touched.Zeros
	}
	b.stored = b.value
	return t.Emit(put)
}

func (t *translator) storeScalar(r register, live *liveSet) {
	b := &t.registers[r]
	// A pair that was one value is written as one, so that a wide read need not wait for two writes.
	if even := r &^ 1; r < scc && live.has(even) && live.has(even+1) {
		low, high := &t.registers[even], &t.registers[even+1]
		if whole := t.whole(low.value, high.value); whole != nil {
			t.Output(even.offset(), whole)
			low.stored, high.stored = low.value, high.value
			return
		}
	}
	t.Output(r.offset(), b.value)
	b.stored = b.value
}

// whole returns the 64-bit scalar with those halves if that takes no work, and else nil.
func (t *translator) whole(low, high node) node {
	switch {
	case low == nil || high == nil:
		return nil
	case low.Op == ir.Const && high.Op == ir.Const:
		return t.Join(low, high)
	case high.Whole != nil && high.Whole.Low == low && high.Whole.High == high:
		return high.Whole
	default:
		return nil
	}
}
