package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Buffer accesses are compiled for the two kinds of descriptor that compilers and libraries make:
// raw ones, and scratch's. A guard holds the trace to the kind that it saw.

// bufferKind is what a descriptor's second and fourth words say, beyond the base address.
type bufferKind struct {
	stride, columns   uint64
	swizzled, addLane bool
	bounds            uint32
	compiled          bool
}

func bufferKindOf(target *isa.Target, w *interp.Wave, base *isa.Operand) (k bufferKind) {
	if base.Kind != isa.Scalar {
		return k
	}
	second, fourth := w.SGPR[base.Reg+1], w.SGPR[base.Reg+3]
	k = bufferKind{
		stride: uint64(second >> 16 & 0x3fff), swizzled: second>>31 != 0,
		columns: 8 << (fourth >> 21 & 3), addLane: fourth>>23&1 != 0, bounds: fourth >> 28 & 3,
	}
	dwordElements := true
	switch g := target.Generation; {
	case g >= isa.GFX11:
		k.swizzled, dwordElements = second>>30 != 0, second>>30 == 1
	case g == isa.GFX8:
		dwordElements = fourth>>19&3 == 1
	}
	if target.Generation < isa.GFX10 && k.addLane {
		k.stride |= uint64(fourth>>15&15) << 14
	}
	const unchecked, raw = 2, 3
	checkedAsRaw := target.Generation < isa.GFX10 || k.bounds == raw || k.bounds == unchecked
	k.compiled = k.stride == 0 && k.swizzled == k.addLane && (!k.swizzled || dwordElements) && checkedAsRaw
	return k
}

// bufferRequests returns a request for each dword, since each has a range check of its own.
func (t *translator) bufferRequests() []access.Request {
	m := &t.in.Mem
	t.refused = t.refused || m.Index.Kind != isa.None
	kind := bufferKindOf(t.target, t.wave, &m.Base)
	t.pin(t.DoInt(ir.Shr, t.dword(&m.Base, 1), 16))
	t.pin(t.dword(&m.Base, 3))
	scalarOffset := t.ZeroExt(t.dword(&m.SOffset, 0))
	base := t.Do(ir.Add, t.Join(t.dword(&m.Base, 0), t.DoInt(ir.And, t.dword(&m.Base, 1), 0xffff)), scalarOffset)
	offset := t.DoInt(ir.Add, t.dword(&m.Addr, 0), uint64(m.Offset))

	piece := *t.in
	piece.Mem.Bytes = min(m.Bytes, 4)
	requests := make([]access.Request, (m.Bytes+3)/4)
	for i := range requests {
		r := access.Request{Inst: &piece, Space: ir.Global, Stride: 4}
		r.Addr = t.Do(ir.Add, base, t.ZeroExt(offset))
		if kind.swizzled {
			r.Stride = 4 * int(kind.columns)
			row := t.DoInt(ir.Mul, t.ZeroExt(t.DoInt(ir.And, offset, ^uint64(3))), kind.columns)
			column := t.LaneRow(func(lane int) uint32 { return uint32(lane) % uint32(kind.columns) * 4 })
			r.Addr = t.Do(ir.Add, t.Do(ir.Add, base, row), t.ZeroExt(t.Do(ir.Add, column, t.DoInt(ir.And, offset, 3))))
			r.Doubtful = t.CompareInt(ir.Ne, t.DoInt(ir.And, t.Low(r.Addr), t.misalignment()), 0)
		}
		r.Addr = t.DoInt(ir.Add, r.Addr, uint64(i*r.Stride))
		r.Guest, r.Active = r.Addr, t.Do(ir.And, t.exec(), t.plan.Decide(t.withinBuffer(kind, offset, scalarOffset, i)))
		requests[i] = r
	}
	return requests
}

// withinBuffer returns the lanes whose dword of that number passes the range check.
func (t *translator) withinBuffer(kind bufferKind, offset, scalarOffset node, dword int) node {
	const unchecked = 2
	records := t.ZeroExt(t.dword(&t.in.Mem.Base, 2))
	limit := t.DoInt(ir.Sub, records, uint64(4*dword)) // before GFX10, a dword is in if its first byte is
	switch rdna := t.target.Generation >= isa.GFX10; {
	case rdna && kind.bounds == unchecked:
		return t.CompareInt(ir.Ne, records, 0)
	case rdna:
		limit = t.DoInt(ir.Sub, t.Do(ir.Sub, limit, scalarOffset), t.misalignment())
	case kind.addLane:
		return t.AllLanes()
	}
	return t.Compare(ir.LtU, offset, t.Pick(t.TestInt(ir.LtS, limit, 0), t.Int(0), t.Low(limit)))
}
