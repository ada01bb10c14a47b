package stall

import (
	"regexp"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/taint"
)

// detour is the code between a branch and the place where all its ways meet, when that code only
// computes in registers and passes time. Whichever way a wave takes, it differs only in those registers.
type detour struct {
	branch, end uint64
	writes      taint.Registers
}

// detours has those of a program by the address of the branch, and nil for a branch that has none.
type detours struct {
	program *interp.Program
	known   map[uint64]*detour
}

func (d *detours) of(branch *interp.Inst) *detour {
	found, known := d.known[branch.PC]
	if !known && branch.Op.Flow() == isa.FlowConditional {
		found = d.find(branch)
		d.known[branch.PC] = found
	}
	return found
}

func (d *detours) find(branch *interp.Inst) *detour {
	_, targets, _ := d.explore(branch, 0)
	for _, end := range targets {
		if writes, _, harmless := d.explore(branch, end); harmless && !writes.Exec() {
			return &detour{branch.PC, end, writes}
		}
	}
	return nil
}

// explore follows every way from a branch, up to end or to an instruction that is not harmless. It
// returns what they write, where their branches lead, and whether they met no such instruction.
func (d *detours) explore(branch *interp.Inst, end uint64) (writes taint.Registers, targets []uint64, harmless bool) {
	const longestDetour = 256
	seen := map[uint64]bool{end: true}
	targets, harmless = successors(branch), true
	for i := 0; i < len(targets); i++ {
		for pc := targets[i]; !seen[pc]; {
			block, err := d.program.Block(pc)
			if err != nil || len(seen) > longestDetour || !isHarmless(&block.Insts[0]) {
				harmless = false
				break
			}
			in := &block.Insts[0]
			seen[pc] = true
			writes.Write(&in.Inst, taint.AllLanes, true)
			if in.Op.Flow() != isa.FlowNone {
				targets = append(targets, successors(in)...)
				break
			}
			pc += uint64(in.Size)
		}
	}
	return writes, targets, harmless
}

func successors(branch *interp.Inst) []uint64 {
	next := branch.PC + uint64(branch.Size)
	if branch.Op.Flow() == isa.FlowJump {
		return []uint64{next + uint64(branch.Imm)}
	}
	return []uint64{next, next + uint64(branch.Imm)}
}

// unnamedEffects matches the operations that change more than their operands say.
var unnamedEffects = regexp.MustCompile(`Sendmsg(halt)?$|Setreg|Mode$|Barrier|Trap|GprIdx|Movrel|Swap|Subvector|Illegal|Invalid$`)

func isHarmless(in *interp.Inst) bool {
	return slices.Contains([]isa.Flow{isa.FlowNone, isa.FlowJump, isa.FlowConditional}, in.Op.Flow()) &&
		!in.Accesses() && (!in.Stops() || in.Op == isa.SSleep) && !unnamedEffects.MatchString(in.Op.String())
}
