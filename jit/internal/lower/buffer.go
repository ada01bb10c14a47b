package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Buffer accesses are compiled for the two kinds of descriptor that compilers and libraries make:
// raw ones, and scratch's. A guard holds the trace to the kind that it saw.

// compilesBuffer reports whether the descriptor that an access without an index has now is of those kinds.
func (t *translator) compilesBuffer(m *isa.Memory) bool {
	d := t.wave.Descriptor(t.target, m)
	raw := !d.Swizzled && !d.AddLane
	scratch := d.Swizzled && d.AddLane && d.Element == 4 && (d.Stride == 0 || d.Columns >= uint64(t.Lanes))
	switch d.Check {
	case isa.CheckNone, isa.CheckNotEmpty, isa.CheckBytes, isa.CheckLinear:
		return raw || scratch
	default:
		return false
	}
}

// bufferRequests returns a request for each dword, since each has a range check of its own.
func (t *translator) bufferRequests() []access.Request {
	m := &t.in.Mem
	t.refused = t.refused || m.Index.Kind != isa.None
	d := t.wave.Descriptor(t.target, m)
	const strideAt, swizzleAt = 16, 30
	if d.AddLane {
		t.pin(t.DoInt(ir.Shr, t.dword(&m.Base, 1), strideAt))
	} else { // every lane is in record 0, whatever the stride
		t.pin(t.DoInt(ir.Shr, t.dword(&m.Base, 1), swizzleAt))
	}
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
		if d.Swizzled {
			r.Stride = 4 * int(d.Columns)
			row := t.DoInt(ir.Mul, t.ZeroExt(t.DoInt(ir.And, offset, ^uint64(3))), d.Columns)
			column := t.LaneRow(func(lane int) uint32 { return uint32(lane) % uint32(d.Columns) * 4 })
			r.Addr = t.Do(ir.Add, t.Do(ir.Add, base, row), t.ZeroExt(t.Do(ir.Add, column, t.DoInt(ir.And, offset, 3))))
			r.Doubtful = t.CompareInt(ir.Ne, t.DoInt(ir.And, t.Low(r.Addr), t.misalignment()), 0)
		}
		r.Addr = t.DoInt(ir.Add, r.Addr, uint64(i*r.Stride))
		r.Guest, r.Active = r.Addr, t.Do(ir.And, t.exec(), t.plan.Decide(t.withinBuffer(d.Check, offset, scalarOffset, i)))
		requests[i] = r
	}
	return requests
}

// withinBuffer returns the lanes whose dword of that number passes the range check.
func (t *translator) withinBuffer(check isa.RangeCheck, offset, scalarOffset node, dword int) node {
	records := t.ZeroExt(t.dword(&t.in.Mem.Base, 2))
	switch check {
	case isa.CheckNone:
		return t.AllLanes()
	case isa.CheckNotEmpty:
		return t.CompareInt(ir.Ne, records, 0)
	default:
		lastByte := uint64(4*dword) + t.misalignment()
		limit := t.DoInt(ir.Sub, t.Do(ir.Sub, records, scalarOffset), lastByte)
		return t.Compare(ir.LtU, offset, t.Pick(t.TestInt(ir.LtS, limit, 0), t.Int(0), t.Low(limit)))
	}
}
