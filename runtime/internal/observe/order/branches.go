package order

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/taint"
)

// detour is the code that runs or not as a branch decides.
type detour struct {
	end    uint64          // where all its ways meet; zero if they never do
	writes taint.Registers // by any of them
	stores []skippable
}

// skippable is a store or an atomic in a detour, or a call, which may lead to one.
type skippable struct {
	*interp.Inst
	mem   isa.Memory // with the constants that the detour sets folded in
	moved bool       // the detour may change the registers of its address before it
}

// branches finds the detours of a program.
type branches struct {
	program *interp.Program
	known   map[uint64]*detour // by the address of the branch
}

// successors is empty where the wave ends, or leaves its function. A call leads to what follows it.
func successors(in *interp.Inst) []uint64 {
	next := in.PC + uint64(in.Size)
	switch in.Op.Flow() {
	case isa.FlowJump:
		return []uint64{next + uint64(in.Imm)}
	case isa.FlowConditional:
		return []uint64{next, next + uint64(in.Imm)}
	case isa.FlowEnd, isa.FlowIndirect:
		return nil
	default:
		return []uint64{next}
	}
}

// reach returns the instructions that can follow a branch before the one at stop, nearest first, and
// whether a wave can end or return among them.
func (b *branches) reach(branch *interp.Inst, stop uint64) (insts []*interp.Inst, leaves bool) {
	seen, queue := map[uint64]bool{stop: true}, successors(branch)
	for leaves = queue == nil; len(queue) > 0; queue = queue[1:] {
		block, err := b.program.Block(queue[0])
		if err != nil {
			continue
		}
		for i := 0; i < len(block.Insts) && !seen[block.Insts[i].PC]; i++ {
			in := &block.Insts[i]
			seen[in.PC], insts = true, append(insts, in)
			if i == len(block.Insts)-1 {
				next := successors(in)
				queue, leaves = append(queue, next...), leaves || next == nil
			}
		}
	}
	return insts, leaves
}

// detour ends at the nearest instruction that lies on every way out. Only the target of a branch can.
func (b *branches) detour(branch *interp.Inst) *detour {
	if d := b.known[branch.PC]; d != nil {
		return d
	}
	d := &detour{}
	all, _ := b.reach(branch, 0)
	targets := map[uint64]bool{}
	for _, in := range append(all, branch) {
		if flow := in.Op.Flow(); flow == isa.FlowJump || flow == isa.FlowConditional {
			for _, pc := range successors(in) {
				targets[pc] = true
			}
		}
	}
	inside := all
	for _, candidate := range all {
		if !targets[candidate.PC] {
			continue
		}
		if before, leaves := b.reach(branch, candidate.PC); !leaves {
			d.end, inside = candidate.PC, before
			break
		}
	}
	var known constants
	for _, in := range inside {
		if flow := in.Op.Flow(); isStore(in) || flow == isa.FlowCall || flow == isa.FlowIndirectCall {
			mem := known.fold(in.Mem)
			d.stores = append(d.stores, skippable{in, mem, d.writes.Address(&isa.Inst{Mem: mem}, taint.AllLanes)})
		}
		known.note(&in.Inst)
		d.writes.Write(&in.Inst, taint.AllLanes, true)
	}
	d.writes.SetExec(false)
	b.known[branch.PC] = d
	return d
}
