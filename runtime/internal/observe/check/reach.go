package check

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// reach is what a kernel's code may do. A dispatch pays for following only that.
type reach struct {
	mayHear         bool // from another workgroup
	mayUseVariables bool
}

// reachKey is that of a kernel's reach, among its notes.
type reachKey struct{}

func leavesSight(in *interp.Inst) bool {
	flow := in.Op.Flow()
	return flow == isa.FlowCall || flow == isa.FlowIndirect || flow == isa.FlowIndirectCall
}

func (c *checker) kernelReach() (r reach) {
	k := c.work.Kernel
	if known, found := k.Notes.Load(reachKey{}); found {
		return known.(reach)
	}
	seen := map[uint64]bool{}
	for pending := []uint64{k.Module.Base + k.Info.CodeOffset}; len(pending) > 0; pending = pending[1:] {
		block, err := c.program.Block(pending[0])
		if err != nil || seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		for i := range block.Insts {
			in := &block.Insts[i]
			coherent := in.Accesses() && in.Mem.Space != isa.LDS && (in.Mem.Coherent || in.Op == isa.Atomic)
			r.mayHear = r.mayHear || leavesSight(in) || usesGlobalSync(in) || coherent && c.newSite(in).step&hears != 0
			r.mayUseVariables = r.mayUseVariables || leavesSight(in) || in.Op == isa.SGetpcB64
		}
		pending = append(pending, successors(&block.Insts[len(block.Insts)-1])...)
	}
	k.Notes.Store(reachKey{}, r)
	return r
}
