package jit

import "github.com/wavejit/wavejit/interp"

// miss compiles the code that w has reached, or else interprets some of it. It returns the link at
// which w goes on, and the last instruction that it interpreted, if any.
func (e *engine) miss(v *visit, w *interp.Wave) (link int32, last *interp.Inst, err error) {
	forgetShapes(w)
	if w.PC = v.pc; v.starts != 0 {
		copy(w.VGPR[:], w.Initial.VGPR[:])
		w.SGPR, w.SCC = w.Initial.SGPR, 0
		w.SGPR[v.starts-1] = e.header.GroupID
	}
	if v.misses++; e.wantsVersion(v) {
		if linked, err := e.compile(v, w); linked || err != nil {
			return v.link, nil, err
		}
	}
	e.sendEvents(w.Group, nil)
	e.interpreting.Start()
	insts, err := e.interpret(v, w)
	spent := e.interpreting.Stop()
	if err != nil {
		return 0, nil, err
	}
	if e.spent.Interpreting += spent; spent > 0 && v.count.Load() == interpretedOnly {
		e.spent.Blame(insts[0].Mnemonic(), spent)
	}
	if w.Arrival != 0 {
		e.header.Wrap = e.stubs.Leave // only Group.ReleaseBarrier keeps track of signals
	}
	e.header.Fuel -= int64(len(insts))
	if at := e.placeOf(w); v.after == nil || v.after.place != at {
		v.after = e.visit(e.linkTo(at))
	}
	return v.after.link, &insts[len(insts)-1], nil
}

// interpret runs the block at v, or only its first instruction if that is all which cannot be compiled.
func (e *engine) interpret(v *visit, w *interp.Wave) ([]interp.Inst, error) {
	insts, err := e.blockAt(v, w)
	if err != nil {
		return nil, err
	}
	if v.count.Load() == interpretedOnly {
		insts = insts[:1]
	} else {
		e.cache.credit.Add(int64(len(insts)))
	}
	if ran, err := interp.Interpret(w, insts); err != nil {
		e.countPartial(insts[:ran])
		return nil, err
	}
	e.countInterpreted(v, insts)
	return insts, nil
}

// blockAt returns the block at v, which is where w stands.
func (e *engine) blockAt(v *visit, w *interp.Wave) ([]interp.Inst, error) {
	if v.insts == nil {
		block, err := e.cache.program.BlockAt(w)
		if err != nil {
			return nil, err
		}
		v.insts = block.Insts
	}
	return v.insts, nil
}
