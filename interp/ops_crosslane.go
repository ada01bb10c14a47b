package interp

import (
	"math/bits"

	"github.com/wavejit/wavejit/isa"
)

// setLane writes consecutive registers of one lane.
func (w *Wave) setLane(op *isa.Operand, lane int, dwords []uint32) {
	for k, v := range dwords {
		w.VGPR[int(op.Reg)+k][lane] = v
	}
}

func (in *Inst) selectedLane(w *Wave) int { return int(in.source(w, 1)) & (in.lanes() - 1) }

func (in *Inst) readLane(w *Wave, lane int) {
	w.setScalar(&in.Dst, uint64(in.laneDword(w, &in.Src[0], 0, lane)))
}

func swapRegisters(in *Inst, w *Wave) {
	rows := &w.Group.Workspace.rows
	modify(&rows[0], w.VGPR[in.Src[0].Reg][:], &in.Src[0])
	modify(&rows[1], w.VGPR[in.Dst.Reg][:], &in.Dst)
	source := in.Src[0]
	source.Fill = isa.FillKeep
	w.writeRow(&in.Dst, &rows[0], in.exec(w))
	w.writeRow(&source, &rows[1], in.exec(w))
}

func swapRelative(in *Inst, w *Wave) {
	src, dst := relativeEach(w.SGPR[isa.M0])
	if moved := in.indexed(w, [4]uint32{0: src, 3: dst}); moved != nil && uint32(in.Src[0].Reg)+src < isa.AGPR0 {
		swapRegisters(moved, w)
	}
}

// permuteRows defines v_permlane16, in which each lane picks one of its own row of 16, or of the
// row beside that. The choices are four bits each in two scalars, or else in a vector register.
//
//go:noinline
func permuteRows(across int) executor {
	return action(func(in *Inst, w *Wave) {
		active, from, values := in.exec(w), &w.VGPR[in.Src[0].Reg], &w.Group.Workspace.rows[0]
		readable, choices := in.dppReadable(active), join(uint32(in.source(w, 2)), uint32(in.source(w, 1)))
		for lane := range lanesOf(active) {
			choice := int(choices >> (lane % 16 * 4))
			if in.Src[2].Kind == isa.None {
				choice = int(in.laneDword(w, &in.Src[1], 0, lane))
			}
			other := (lane&^15 ^ across) | choice&15
			if values[lane] = from[other] * uint32(readable>>other&1); !has(readable, other) && !in.DPP.BoundControl {
				active &^= 1 << lane
			}
		}
		w.writeRow(&in.Dst, values, active)
	})
}

func swapHalves(in *Inst, w *Wave) {
	if from, values := &w.VGPR[in.Src[0].Reg], &w.Group.Workspace.rows[0]; in.lanes() == MaxLanes {
		copy(values[:32], from[32:])
		copy(values[32:], from[:32])
		w.writeRow(&in.Dst, values, in.exec(w))
	}
}

// swapRows exchanges the odd groups of Dst's lanes with the even groups of Src[0]'s.
func swapRows(size int) executor {
	return action(func(in *Inst, w *Wave) {
		dst, src := &w.VGPR[in.Dst.Reg], &w.VGPR[in.Src[0].Reg]
		oldDst, oldSrc := *dst, *src
		for lane := range lanesOf(in.exec(w)) {
			if lane&size != 0 {
				dst[lane] = oldSrc[lane^size]
			} else {
				src[lane] = oldDst[lane^size]
			}
		}
	})
}

// moveRelativeVector is moveRelative for the VGPRs.
func moveRelativeVector(offsets func(m0 uint32) (src, dst uint32)) executor {
	return func(in *Inst, w *Wave) error {
		src, dst := offsets(w.SGPR[isa.M0])
		if in = in.indexed(w, [4]uint32{0: src, 3: dst}); in == nil {
			return nil
		}
		in.alu = alus[isa.VMovB32]
		return runALU(in, w)
	}
}

// shuffle defines an LDS operation in which each lane reads Src[0] from another. An inactive lane
// gives zero, unless the operation fetches from those.
//
//go:noinline
func shuffle(source func(in *Inst, w *Wave, lane int) int) executor {
	return action(func(in *Inst, w *Wave) {
		exec, from, values := in.exec(w), &w.VGPR[in.Src[0].Reg], &w.Group.Workspace.rows[0]
		for lane := range lanesOf(exec) {
			other := source(in, w, lane)
			values[lane] = from[other] * uint32(bit(has(exec, other) || in.Op == isa.DsBpermuteFiB32))
		}
		w.writeRow(&in.Dst, values, exec)
		w.Group.Workspace.Access.reset(0)
	})
}

// addressedLane is the lane that a permute's byte address names.
func addressedLane(in *Inst, w *Wave, lane int) int {
	span := pick(in.program.Target.PermutesInHalves, 32, in.lanes())
	addressed := int((w.VGPR[in.Mem.Addr.Reg][lane] + uint32(in.Mem.Offset)) / 4)
	return lane&^(span-1) | addressed&(span-1)
}

func permuteForward(in *Inst, w *Wave) {
	values := &w.Group.Workspace.rows[0]
	*values = Row{}
	for lane := range lanesOf(in.exec(w)) {
		values[addressedLane(in, w, lane)] = w.VGPR[in.Src[0].Reg][lane]
	}
	w.writeRow(&in.Dst, values, in.exec(w))
	w.Group.Workspace.Access.reset(0)
}

func swizzledLane(in *Inst, _ *Wave, lane int) int {
	pattern := int(in.Imm)
	mask, second := pattern&31, pattern>>5&31
	var other int
	switch {
	case pattern >= 0xe000 && in.since(isa.GFX9): // FFT
		other = int(bits.Reverse8(uint8(lane&31)))>>3>>bits.OnesCount(uint(mask)) | lane&mask
	case pattern >= 0xc000 && in.since(isa.GFX9): // rotate
		other = lane&mask | (lane+pick(pattern&(1<<10) != 0, -second, second))&^mask
	case pattern >= 0x8000: // within each quad
		other = lane&^3 | pattern>>(lane&3*2)&3
	default:
		other = (lane&mask | second) ^ pattern>>10
	}
	return lane&32 | other&31
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.VReadfirstlaneB32: action(func(in *Inst, w *Wave) { in.readLane(w, firstLane(in.exec(w))) }),
		isa.VReadlaneB32:      action(func(in *Inst, w *Wave) { in.readLane(w, in.selectedLane(w)) }),
		isa.VWritelaneB32:     action(func(in *Inst, w *Wave) { w.VGPR[in.Dst.Reg][in.selectedLane(w)] = uint32(in.source(w, 0)) }),

		isa.VSwapB32:           action(swapRegisters),
		isa.VPermlane16SwapB32: swapRows(16),
		isa.VPermlane32SwapB32: swapRows(32),
		isa.VSwapB16:           action(swapRegisters),
		isa.VSwaprelB32:        action(swapRelative),
		isa.VPermlane16B32:     permuteRows(0),
		isa.VPermlane16VarB32:  permuteRows(0),
		isa.VPermlanex16B32:    permuteRows(16),
		isa.VPermlanex16VarB32: permuteRows(16),
		isa.VPermlane64B32:     action(swapHalves),
		isa.VMovrelsd2B32:      moveRelativeVector(relativeEach),
		isa.VMovrelsB32:        moveRelativeVector(relativeSource),
		isa.VMovreldB32:        moveRelativeVector(relativeDestination),
		isa.VMovrelsdB32:       moveRelativeVector(relativeBoth),

		isa.DsSwizzleB32:    shuffle(swizzledLane),
		isa.DsBpermuteB32:   shuffle(addressedLane),
		isa.DsBpermuteFiB32: shuffle(addressedLane),
		isa.DsPermuteB32:    action(permuteForward),
	})
}
