package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func atomic(t *translator) {
	m := &t.in.Mem
	if isScalarAccess(&t.in.Inst) || m.Pair || m.Space == isa.Image || m.Atomic == isa.AtomicOrderedAdd {
		t.refused = true
		return
	}
	r, data := &t.requests()[0], t.data()
	var old []node
	switch {
	case t.hostHasAtomic():
		old = t.plan.Atomic(r, data)
	case m.Atomic == isa.AtomicAdd && m.Bytes == 4 && !t.plan.Checked:
		old = []node{t.addBySwapping(r, data[0])}
	default:
		old = t.plan.InterpretAtomic(r, data)
	}
	if t.in.Dst.Kind != isa.None {
		for i := range old {
			old[i] = t.inRange(r, old[i])
		}
		t.setData(old)
	}
}

// atomicMode returns the MODE register as a floating-point atomic sees it. Those outside LDS ignore the wave's.
func (t *translator) atomicMode(space isa.Space) uint32 {
	switch {
	case space == isa.LDS:
		return t.mode
	case t.target.FlushesAtomicSums:
		return isa.ModeOtherDenormals
	default:
		return isa.ModeDenormals
	}
}

func (t *translator) hostHasAtomic() bool {
	switch m := &t.in.Mem; m.Type {
	case isa.U32, isa.I32, isa.U64, isa.I64:
		return m.Atomic <= isa.AtomicXor
	case isa.F32, isa.F64:
		keeps := func(mode uint32) bool { return !isa.FlushesInput(mode, isa.F32) && !isa.FlushesOutput(mode, isa.F32) }
		exact := m.Type == isa.F64 || keeps(t.atomicMode(m.Space)) && (m.Space != isa.Flat || keeps(t.mode))
		return m.Atomic == isa.AtomicAdd && t.Host.FloatAtomics && exact
	default:
		return false
	}
}

// addBySwapping adds floats as vectors, and swaps each sum in if memory still holds what it was made
// from. The interpreter adds for the lanes that meet another lane or thread there.
func (t *translator) addBySwapping(r *access.Request, datum node) (old node) {
	look, swap := *r, *r
	look.Inst, swap.Inst = new(*t.in), new(*t.in)
	look.Inst.Op = isa.Load
	swap.Inst.Mem.Atomic, swap.Inst.Mem.Type, swap.Inst.Dst.Kind = isa.AtomicCmpSwap, isa.U32, isa.Vector
	mode := t.atomicMode(t.in.Mem.Space)
	if t.in.Mem.Space == isa.Flat && t.mode&isa.ModeDenormals != mode { // each lane's memory decides
		return t.interpretAtomic(r, datum)
	}
	expected := t.plan.Load(&look)[0]
	found := t.plan.Atomic(&swap, []node{t.packedSum(mode, expected, datum), expected})[0]
	again := *r
	again.Active = t.Do(ir.And, r.Active, t.Compare(ir.Ne, found, expected))
	return t.Blend(again.Active, t.interpretAtomic(&again, datum), found)
}

func (t *translator) interpretAtomic(r *access.Request, datum node) (old node) {
	if results := t.plan.InterpretAtomic(r, []node{datum}); results != nil {
		return results[0]
	}
	return t.Int(0)
}

// packedSum adds the floats that fill two dwords. A single has bits enough for the narrower ones to
// round as if only once.
func (t *translator) packedSum(mode uint32, x, y node) node {
	format := t.in.Mem.Type
	flush := func(flushes bool, dword node) node {
		switch {
		case !flushes:
			return dword
		case format == isa.F32:
			return t.flush(dword)
		default:
			return t.flushHalves(format, dword)
		}
	}
	x, y = flush(isa.FlushesInput(mode, format), x), flush(isa.FlushesInput(mode, format), y)
	sumAt := func(offset uint64) node { return t.fadd(t.widen(format, x, offset), t.widen(format, y, offset)) }
	sum := sumAt(0)
	if format != isa.F32 {
		sum = t.pack(t.toHalf(format, sum), t.toHalf(format, sumAt(16)))
	}
	return flush(isa.FlushesOutput(mode, format), sum)
}
