package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// shuffled returns what each lane reads from the lane that the instruction's pattern names: zero if
// there is none, or if that lane cannot be read.
func (t *translator) shuffled(value node) node {
	var fed uint64
	for lane := range t.Lanes {
		if t.in.SourceLane(lane) >= 0 {
			fed |= 1 << lane
		}
	}
	moved := access.Shuffle(t.Builder, t.Blend(t.readable(), value, t.Int(0)), func(lane int) int {
		if fed>>lane&1 == 0 {
			return lane
		}
		return t.in.SourceLane(lane)
	})
	return t.Blend(t.LaneBits(fed), moved, t.Int(0))
}

// readable returns the lanes that others may read from.
func (t *translator) readable() node {
	if t.in.DPP.FetchInactive || t.in.Op == isa.DsBpermuteFiB32 {
		return t.AllLanes()
	}
	return t.exec()
}

// exposed returns a dword of a vector operand that is right in all the readable lanes.
func (t *translator) exposed(op *isa.Operand, i register) node {
	if t.readable() == t.exec() || op.Kind != isa.Vector {
		return t.dword(op, int(i))
	}
	return t.readAll(registerOf(op) + i)
}

func (t *translator) dppRead(op *isa.Operand, wide bool) node {
	if wide {
		return t.Join(t.shuffled(t.exposed(op, 0)), t.shuffled(t.exposed(op, 1)))
	}
	return t.shuffled(t.exposed(op, 0))
}

// dppActive returns the lanes that write a result.
func (t *translator) dppActive() node {
	dpp, readable := &t.in.DPP, t.readable()
	if dpp.Lanes8 {
		return t.exec()
	}
	var enabled uint64
	for lane := range t.Lanes {
		source := t.in.SourceLane(lane)
		fed := source >= 0 && (readable.Op != ir.Const || readable.Imm>>source&1 == 1)
		if dpp.RowMask>>(lane/16)&(dpp.BankMask>>(lane/4%4))&1 == 1 && (dpp.BoundControl || fed) {
			enabled |= 1 << lane
		}
	}
	active := t.DoInt(ir.And, t.exec(), enabled)
	if dpp.BoundControl || readable.Op == ir.Const {
		return active
	}
	return t.Do(ir.And, active, t.CompareInt(ir.Ne, t.shuffled(t.Int(1)), 0))
}

func (t *translator) readLane(lane node) {
	value := t.dword(&t.in.Src[0], 0)
	if t.in.Src[0].Kind == isa.Vector {
		value = t.readAll(registerOf(&t.in.Src[0]))
	}
	t.setScalar(&t.in.Dst, access.Lane(t.Builder, value, t.DoInt(ir.And, lane, uint64(t.Lanes-1))))
}

func writeLane(t *translator) {
	r := registerOf(&t.in.Dst)
	lane := t.Do(ir.Shl, t.LaneBits(1), t.DoInt(ir.And, t.uniform(&t.in.Src[1], false), uint64(t.Lanes-1)))
	value := t.uniform(&t.in.Src[0], false)
	t.ignoresExec = true
	// The other lanes pass through, so this neither reads the register nor ends its life.
	t.binding(r).value = t.Blend(lane, value, t.current(r))
}

func permuteBackward(t *translator) {
	in := t.in
	lane := t.DoInt(ir.Shr, t.DoInt(ir.Add, t.dword(&in.Mem.Addr, 0), uint64(in.Mem.Offset)), 2)
	if t.target.PermutesInHalves {
		lane = t.Do(ir.Or, t.DoInt(ir.And, lane, 31), t.LaneRow(func(lane int) uint32 { return uint32(lane & 32) }))
	}
	data := t.Blend(t.readable(), t.exposed(&in.Src[0], 0), t.Int(0))
	t.setVector(&in.Dst, t.plan.ShuffleBy(data, lane), t.exec())
}

// permuteRows is v_permlane16, in which each lane picks one of its own row or of the row beside that.
func permuteRows(across int) func(*translator) {
	return func(t *translator) {
		in := t.in
		t.refused = t.refused || in.Src[0].Kind != isa.Vector
		t.touch(t.AllLanes())
		choices := t.Join(t.likelyConstant(t.uniform(&in.Src[1], false)), t.likelyConstant(t.uniform(&in.Src[2], false)))
		shuffle := func(value node) node {
			if choices.Op == ir.Const {
				return access.Shuffle(t.Builder, value, func(lane int) int { return (lane&^15 ^ across) | int(choices.Imm>>(lane%16*4)&15) })
			}
			choice := t.Low(t.Do(ir.Shr, choices, t.LaneRow(func(lane int) uint32 { return uint32(lane % 16 * 4) })))
			row := t.LaneRow(func(lane int) uint32 { return uint32(lane&^15 ^ across) })
			return t.plan.ShuffleBy(value, t.Do(ir.Or, row, t.DoInt(ir.And, choice, 15)))
		}
		active := t.exec()
		if !in.DPP.BoundControl && !t.readable().Full() {
			active = t.Do(ir.And, active, t.CompareInt(ir.Ne, shuffle(t.Blend(t.readable(), t.Int(1), t.Int(0))), 0))
		}
		t.setVector(&in.Dst, shuffle(t.Blend(t.readable(), t.exposed(&in.Src[0], 0), t.Int(0))), active)
	}
}

func swapRegisters(t *translator) {
	in := t.in
	t.refused = t.refused || in.Dst.Part != isa.Whole || in.Src[0].Part != isa.Whole
	a, b := t.dword(&in.Dst, 0), t.dword(&in.Src[0], 0)
	t.setVector(&in.Dst, b, t.exec())
	t.setVector(&in.Src[0], a, t.exec())
}

func init() {
	rules[isa.VReadfirstlaneB32] = func(t *translator) { t.readLane(t.TrailingZeros(t.exec())) }
	rules[isa.VReadlaneB32] = func(t *translator) { t.readLane(t.uniform(&t.in.Src[1], false)) }
	rules[isa.VWritelaneB32] = writeLane
	rules[isa.VSwapB32] = swapRegisters
	rules[isa.DsBpermuteB32], rules[isa.DsBpermuteFiB32] = permuteBackward, permuteBackward
	rules[isa.VPermlane16B32], rules[isa.VPermlanex16B32] = permuteRows(0), permuteRows(16)
	rules[isa.DsSwizzleB32] = func(t *translator) {
		t.setVector(&t.in.Dst, t.shuffled(t.dword(&t.in.Src[0], 0)), t.exec())
	}
}
