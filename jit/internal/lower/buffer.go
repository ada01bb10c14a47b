package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A buffer access is compiled for one kind of descriptor, and a guard holds the trace to that. The base
// and the size may change.

// compilesBuffer reports whether the descriptor that an access has now keeps its dwords whole.
func (t *translator) compilesBuffer(m *isa.Memory) bool {
	d := t.wave.Descriptor(t.target, m)
	return !d.Swizzled || d.Element == 4
}

// bufferAccess is isa.Descriptor's arithmetic for one instruction.
type bufferAccess struct {
	*translator
	isa.Descriptor
	index, offset         node // in each lane
	records, scalarOffset node // of 64 bits
}

// bufferRequest drops the whole of an indivisible access if any of it is out of range.
func (t *translator) bufferRequest(indivisible bool) access.Request {
	m := &t.in.Mem
	a := bufferAccess{
		translator: t, Descriptor: t.wave.Descriptor(t.target, m),
		index: t.dword(&m.Index, 0), offset: t.DoInt(ir.Add, t.dword(&m.Addr, 0), uint64(m.Offset)),
		records: t.ZeroExt(t.dword(&m.Base, 2)), scalarOffset: t.ZeroExt(t.dword(&m.SOffset, 0)),
	}
	if a.AddLane {
		a.index = t.Do(ir.Add, a.index, t.laneNumbers())
	}
	const strideAt, swizzleAt = 16, 30
	if a.index.Is(0) && m.Index.Kind == isa.None && !a.Swizzled && a.Check != isa.CheckRecord { // the stride does not matter
		t.pin(t.DoInt(ir.Shr, t.dword(&m.Base, 1), swizzleAt))
	} else {
		t.pin(t.DoInt(ir.Shr, t.dword(&m.Base, 1), strideAt))
	}
	t.pin(t.dword(&m.Base, 3))

	r := access.Request{Inst: t.in, Space: ir.Global, Stride: 4}
	base := t.Join(t.dword(&m.Base, 0), t.DoInt(ir.And, t.dword(&m.Base, 1), 0xffff))
	r.Addr = t.Do(ir.Add, t.Do(ir.Add, base, a.scalarOffset), a.place())
	if r.Guest = r.Addr; a.Swizzled {
		r.Stride, r.Doubtful = 4*int(a.Columns), t.CompareInt(ir.Ne, t.DoInt(ir.And, t.Low(r.Addr), t.misalignment()), 0)
	}
	whole := t.plan.DecideAll(a.within(uint64(m.Bytes)))
	if r.Active = t.Do(ir.And, t.exec(), whole); m.Bytes > 4 && !indivisible && !whole.Full() {
		a.keepLeadingDwords(&r, whole)
	}
	return r
}

// keepLeadingDwords adds the lanes that only begin within the buffer, which the interpreter then serves.
func (a *bufferAccess) keepLeadingDwords(r *access.Request, whole node) {
	begun := a.within(4)
	if room := a.room(); room != nil {
		r.Active, r.Doubtful = a.Do(ir.And, a.exec(), begun), a.either(r.Doubtful, a.AndNot(begun, whole))
		mark := a.DoInt(ir.Shl, a.Do(ir.MinU, room, a.Int(16)), frame.RoomShift-32)
		r.Guest = a.Join(a.Low(r.Addr), a.Do(ir.Or, a.High(r.Addr), mark))
	}
}

// place is isa.Descriptor.Place.
func (a *bufferAccess) place() node {
	if !a.Swizzled {
		return a.Do(ir.Add, a.ZeroExt(a.offset), a.recordStart(a.index))
	}
	column, within := a.DoInt(ir.And, a.index, a.Columns-1), a.DoInt(ir.And, a.offset, 3)
	row := a.DoInt(ir.Mul, a.ZeroExt(a.DoInt(ir.And, a.offset, ^uint64(3))), a.Columns)
	record := a.DoInt(ir.And, a.index, ^(a.Columns - 1))
	if a.in.Mem.Index.Kind == isa.None { // constants, as scratch has
		column, record = a.byLane(a.Columns-1), a.byLane(^(a.Columns - 1))
	}
	return a.Do(ir.Add, a.Do(ir.Add, row, a.recordStart(record)), a.ZeroExt(a.Do(ir.Add, a.DoInt(ir.Shl, column, 2), within)))
}

// byLane returns some bits of the index of an access that has no register for it.
func (a *bufferAccess) byLane(bits uint64) node {
	if !a.AddLane || uint64(a.Lanes-1)&bits == 0 {
		return a.Int(0)
	}
	return a.LaneRow(func(lane int) uint32 { return uint32(uint64(lane) & bits) })
}

func (a *bufferAccess) recordStart(index node) node {
	return a.DoInt(ir.Mul, a.ZeroExt(index), a.Stride)
}

// within returns the lanes in which isa.Descriptor.Room is at least so many bytes.
func (a *bufferAccess) within(bytes uint64) node {
	below := func(x, limit node) node { // which is signed, and less than 2**32
		return a.Compare(ir.LtU, x, a.Pick(a.TestInt(ir.LtS, limit, 0), a.Int(0), a.Low(limit)))
	}
	left := a.Do(ir.Sub, a.records, a.scalarOffset)
	inRecord := func() node { return below(a.offset, a.Long(a.Stride-bytes+1)) }
	switch {
	case a.Check == isa.CheckNone:
		return a.AllLanes()
	case a.Check == isa.CheckNotEmpty:
		return a.CompareInt(ir.Ne, a.records, 0)
	case a.Check == isa.CheckBytes, a.Check == isa.CheckLinear && a.index.Is(0):
		return below(a.offset, a.DoInt(ir.Sub, left, bytes-1))
	case a.Check == isa.CheckLinear:
		return a.Compare(ir.LtS, a.Do(ir.Add, a.ZeroExt(a.offset), a.recordStart(a.index)), a.DoInt(ir.Sub, left, bytes-1))
	case a.Check == isa.CheckIndex:
		return below(a.index, a.records)
	case a.Check == isa.CheckRecord:
		return a.Do(ir.And, below(a.index, a.records), inRecord())
	case a.Check == isa.CheckRecordsLeft:
		return a.Do(ir.And, below(a.index, left), inRecord())
	default:
		return a.LaneBits(0)
	}
}

// room returns isa.Descriptor.Room where that is positive, or nil if it never ends within an access.
func (a *bufferAccess) room() node {
	end := a.Low(a.Do(ir.Sub, a.records, a.scalarOffset))
	switch a.Check {
	case isa.CheckBytes:
	case isa.CheckLinear:
		end = a.Do(ir.Sub, end, a.Low(a.recordStart(a.index)))
	case isa.CheckRecord, isa.CheckRecordsLeft:
		end = a.Int(uint32(a.Stride))
	default:
		return nil
	}
	return a.Do(ir.Sub, end, a.offset)
}
