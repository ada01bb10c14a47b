package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The LDS instructions that are more than a load or a store, each made of plain ones.

// ldsRequest returns a plain access on behalf of the instruction.
func (t *translator) ldsRequest(op isa.Op, bytes int, active, offset node) *access.Request {
	plain := new(*t.in)
	plain.Op, plain.Mem = op, isa.Memory{Space: isa.LDS, Bytes: uint8(bytes)}
	r := &access.Request{Inst: plain, Active: active, Stride: 4}
	t.aimAtWindow(r, isa.LDS, offset)
	return r
}

// loadToLDS gives each lane one dword of LDS, or four for a wider access.
func loadToLDS(t *translator) {
	m := &t.in.Mem
	if m.Components != 0 {
		t.refused = true
		return
	}
	data, spacing := t.loaded(), 4
	if len(data) > 1 {
		spacing = 16
	}
	start := t.DoInt(ir.Add, t.DoInt(ir.And, t.read(firstScalar+isa.M0), 0x3fffc), uint64(m.Offset))
	offset := t.Do(ir.Add, start, t.LaneRow(func(lane int) uint32 { return uint32(lane * spacing) }))
	t.plan.Store(t.ldsRequest(isa.Store, 4*len(data), t.exec(), offset), data)
}

// readTransposed has each lane load the elements of its column itself, from the addresses of the lanes
// whose rows they are in. Those are mostly so regular that an element of every lane is one vector move.
func readTransposed(t *translator) {
	const columns, farOut = 16, 1 << 30
	in := t.in
	size := int(elementBits(in.Dst.Type))
	items := 32 * int(in.Dst.Dwords) / size
	dwords := make([]node, in.Dst.Dwords+1)
	for i := range dwords {
		dwords[i] = t.Int(0)
	}
	addr := t.dword(&in.Mem.Addr, 0)
	for item := range items {
		row := func(lane int) int { return lane/columns*columns + (item*columns+lane%columns)/items }
		bit := func(lane int) uint32 { return uint32((item*columns + lane%columns) % items * size) }
		start := t.Do(ir.MinU, t.DoInt(ir.Add, t.plan.ShuffleAddress(addr, row), uint64(in.Mem.Offset)), t.Int(farOut))
		if !t.exec().Full() { // an inactive lane's row is zero
			start = t.Blend(t.CompareInt(ir.Ne, access.Shuffle(t.Builder, t.Blend(t.exec(), t.Int(1), t.Int(0)), row), 0), start, t.Int(farOut))
		}
		offset, bytes := t.Do(ir.Add, start, t.LaneRow(func(lane int) uint32 { return bit(lane) / 8 })), 2
		if 8%size == 0 {
			bytes = 1
		}
		value := t.plan.Load(t.ldsRequest(isa.Load, bytes, t.exec(), offset))[0]
		if size < 8 {
			value = t.Field(t.Do(ir.Shr, value, t.LaneRow(func(lane int) uint32 { return bit(lane) % 8 })), 0, uint64(size), false)
		}
		at, within := item*size/32, uint64(item*size%32)
		if dwords[at] = t.Do(ir.Or, dwords[at], t.DoInt(ir.Shl, value, within)); int(within)+size > 32 {
			dwords[at+1] = t.DoInt(ir.Shr, value, 32-within)
		}
	}
	t.setData(dwords[:in.Dst.Dwords])
}

func init() { rules[isa.LoadToLDS], rules[isa.DsReadTr] = loadToLDS, readTransposed }
