package check

import (
	"encoding/binary"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/taint"
)

// This file tells, from the code around an access, whether what looks like an error is meant.

// successors returns where an instruction may go on, as far as the code says.
func successors(in *interp.Inst) []uint64 {
	next := in.PC + uint64(in.Size)
	switch in.Op.Flow() {
	case isa.FlowJump:
		return []uint64{next + uint64(in.Imm)}
	case isa.FlowConditional:
		return []uint64{next, next + uint64(in.Imm)}
	case isa.FlowNone, isa.FlowBarrier:
		return []uint64{next}
	}
	return nil
}

// walk visits the paths that leave an instruction, depth first, for so many instructions. It follows a
// path while visit says so.
func walk(p *interp.Program, from *interp.Inst, budget int, visit func(path []*interp.Inst) bool) {
	seen := map[uint64]bool{}
	var follow func(pc uint64, path []*interp.Inst)
	follow = func(pc uint64, path []*interp.Inst) {
		block, err := p.Block(pc)
		if err != nil || seen[pc] {
			return
		}
		seen[pc] = true
		for i := range block.Insts {
			if path, budget = append(path, &block.Insts[i]), budget-1; budget < 0 || !visit(path) {
				return
			}
		}
		for _, next := range successors(path[len(path)-1]) {
			follow(next, path)
		}
	}
	for _, next := range successors(from) {
		follow(next, nil)
	}
}

// nextAccesses visits the short paths from an instruction to the next access, that pass no barrier.
func nextAccesses(p *interp.Program, from *interp.Inst, visit func(path []*interp.Inst)) {
	const budget = 128
	walk(p, from, budget, func(path []*interp.Inst) bool {
		last := path[len(path)-1]
		if last.Accesses() {
			visit(path)
		}
		return !last.Accesses() && last.Op != isa.SBarrier
	})
}

// polls reports whether an access waits for memory to change: it is alone in a loop that leaves its
// address as it is, or it is the first round of such a loop, which compilers peel off.
func polls(p *interp.Program, in *interp.Inst) (found bool) {
	nextAccesses(p, in, func(path []*interp.Inst) {
		again := path[len(path)-1]
		if again.Op != in.Op || again.Mem.Space != in.Mem.Space || again.Mem.Offset != in.Mem.Offset || again.Mem.Bytes != in.Mem.Bytes {
			return
		}
		nextAccesses(p, again, func(loop []*interp.Inst) {
			m := &again.Mem
			found = found || loop[len(loop)-1].PC == again.PC &&
				!slices.ContainsFunc([]*isa.Operand{&m.Addr, &m.Index, &m.Base, &m.SOffset}, func(op *isa.Operand) bool { return varies(op, loop, 2) })
		})
	})
	return found
}

// varies reports whether a loop may give an operand a new value in each round. It looks through so many
// moves.
func varies(op *isa.Operand, loop []*interp.Inst, moves int) bool {
	if op.Kind != isa.Scalar && op.Kind != isa.Vector {
		return false
	}
	for _, in := range slices.Backward(loop[:len(loop)-1]) {
		if in.Op == isa.VDual {
			x, y := in.Dual()
			if overlap(&x.Dst, op) || overlap(&y.Dst, op) {
				return true
			}
		}
		if overlap(&in.Dst, op) || overlap(&in.Carry, op) {
			moved := in.Op == isa.VMovB32 || in.Op == isa.VMovB64 || in.Op == isa.SMovB32 || in.Op == isa.SMovB64
			if !moved || moves == 0 || varies(&in.Src[0], loop, moves-1) {
				return true
			}
			if in.Dst.Dwords >= op.Dwords {
				return false
			}
		}
	}
	return overlap(&loop[len(loop)-1].Dst, op)
}

// reachesExchange reports whether a load's value becomes the one that a compare-and-swap expects.
// Compilers make such a loop of any atomic that the hardware lacks, and begin it with a plain load.
func reachesExchange(p *interp.Program, load *interp.Inst) (found bool) {
	const budget = 1024
	walk(p, load, budget, func(path []*interp.Inst) bool {
		if last := path[len(path)-1]; last.Op == isa.Atomic && last.Mem.Atomic == isa.AtomicCmpSwap {
			var loaded taint.Registers
			loaded.Write(&load.Inst, taint.AllLanes, true)
			for _, in := range path[:len(path)-1] {
				loaded.Write(&in.Inst, taint.AllLanes, !in.Accesses() && loaded.Data(&in.Inst, taint.AllLanes))
			}
			found = found || last.Src[1].Kind == isa.Vector && loaded.Vector[last.Src[1].Reg] != 0
		}
		return !found
	})
	return found
}

// loadsZeros reports whether an LDS load is out of range on purpose, as a cheap way to clear registers:
// its address is a constant in the code, beyond any GPU's LDS.
func loadsZeros(p *interp.Program, load *interp.Inst, offset uint32) bool {
	const beyondAnyLDS, furthest, moveBytes = 1 << 20, 8 << 10, 8
	if load.Op != isa.Load || load.Mem.Space != isa.LDS || int32(offset) < beyondAnyLDS {
		return false
	}
	// Code cannot be decoded backward, so this looks for the move's literal.
	for pc := load.PC - moveBytes; p.Code.Holds(pc, moveBytes) && load.PC-pc < furthest; pc -= 4 {
		literal := binary.LittleEndian.Uint32(interp.HostBytes(pc+4, 4))
		if literal != offset-uint32(load.Mem.Offset) && literal != offset-uint32(load.Mem.Offset2) {
			continue
		}
		if block, err := p.Block(pc); err == nil && block.Insts[0].Op == isa.VMovB32 && overlap(&block.Insts[0].Dst, &load.Mem.Addr) {
			return reachesUnchanged(p, &block.Insts[0], load, furthest/4)
		}
	}
	return false
}

// reachesUnchanged reports whether some path takes the result of one instruction to a later one.
func reachesUnchanged(p *interp.Program, from, to *interp.Inst, budget int) (reaches bool) {
	walk(p, from, budget, func(path []*interp.Inst) bool {
		last := path[len(path)-1]
		reaches = reaches || last.PC == to.PC
		return last.PC > from.PC && last.PC < to.PC && !overlap(&last.Dst, &from.Dst)
	})
	return reaches
}
