package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// shuffled returns what each lane reads from the lane that the instruction's pattern names: zero if
// there is none, or if that lane is inactive.
func (t *translator) shuffled(value node) node {
	var fed uint64
	for lane := range t.Lanes {
		if t.in.SourceLane(lane) >= 0 {
			fed |= 1 << lane
		}
	}
	moved := access.Shuffle(t.Builder, t.Blend(t.exec(), value, t.Int(0)), func(lane int) int {
		if fed>>lane&1 == 0 {
			return lane
		}
		return t.in.SourceLane(lane)
	})
	return t.Blend(t.LaneBits(fed), moved, t.Int(0))
}

func (t *translator) dppRead(value node) node {
	if value.Wide() {
		return t.Join(t.shuffled(t.Low(value)), t.shuffled(t.High(value)))
	}
	return t.shuffled(value)
}

// dppActive returns the lanes that write a result.
func (t *translator) dppActive() node {
	dpp, exec := &t.in.DPP, t.exec()
	var enabled uint64
	for lane := range t.Lanes {
		source := t.in.SourceLane(lane)
		fed := source >= 0 && (exec.Op != ir.Const || exec.Imm>>source&1 == 1)
		if dpp.RowMask>>(lane/16)&(dpp.BankMask>>(lane/4%4))&1 == 1 && (dpp.BoundControl || fed) {
			enabled |= 1 << lane
		}
	}
	active := t.DoInt(ir.And, exec, enabled)
	if dpp.BoundControl || exec.Op == ir.Const {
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
	// The other lanes pass through, so this neither reads the register nor ends its life.
	t.binding(r).value = t.Blend(lane, value, t.current(r))
}

func permuteBackward(t *translator) {
	in := t.in
	lane := t.DoInt(ir.Shr, t.DoInt(ir.Add, t.dword(&in.Mem.Addr, 0), uint64(in.Mem.Offset)), 2)
	if g := t.target.Generation; g >= isa.GFX10 && g < isa.GFX12 { // each half of the wave by itself
		lane = t.Do(ir.Or, t.DoInt(ir.And, lane, 31), t.LaneRow(func(lane int) uint32 { return uint32(lane & 32) }))
	}
	data := t.Blend(t.exec(), t.dword(&in.Src[0], 0), t.Int(0))
	t.setVector(&in.Dst, access.ShuffleBy(t.Builder, data, lane), t.exec())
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
	rules[isa.DsBpermuteB32] = permuteBackward
	rules[isa.DsSwizzleB32] = func(t *translator) {
		t.setVector(&t.in.Dst, t.shuffled(t.dword(&t.in.Src[0], 0)), t.exec())
	}
}
