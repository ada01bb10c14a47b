package codegen

import "github.com/wavejit/wavejit/jit/internal/ir"

// residence is where a value is, and when it is wanted.
type residence struct {
	reg, home Operand
	uses      []int32 // the positions still to come, in order
}

// file is one class of registers. It evicts the value whose next use is furthest.
type file struct {
	place   Place
	holders []*ir.Node
	locked  uint64
	values  []residence // by node
	machine Machine
	homes   *pool
	home    Place // of what homes hands out
}

func (f *file) lock(reg int) { f.locked |= 1 << reg }

// victim returns the best register to take, and when its value is next used, or -1 if it is free.
func (f *file) victim() (reg int, nextUse int32) {
	reg = -1
	for i, n := range f.holders {
		switch {
		case f.locked>>i&1 == 1:
		case n == nil:
			return i, -1
		case reg < 0 || f.values[n.ID].uses[0] > nextUse:
			reg, nextUse = i, f.values[n.ID].uses[0]
		}
	}
	return reg, nextUse
}

// take returns a locked, empty register.
func (f *file) take() Operand {
	reg, _ := f.victim()
	if n := f.holders[reg]; n != nil {
		if n.Op != ir.ToMask {
			f.save(n)
		}
		f.values[n.ID].reg, f.holders[reg] = Operand{}, nil
	}
	f.lock(reg)
	return Operand{Place: f.place, Reg: reg}
}

// save makes sure that n has a home in memory.
func (f *file) save(n *ir.Node) {
	if v := &f.values[n.ID]; v.home.Place == Absent {
		v.home = Operand{Place: f.home, Offset: f.homes.take(), Wide: n.Wide()}
		f.machine.Move(v.home, v.reg)
	}
}

func (f *file) assign(n *ir.Node, reg Operand) {
	reg.Wide = n.Wide()
	f.holders[reg.Reg], f.values[n.ID].reg = n, reg
}

// used notes that n has had one of its uses, and lets it go after the last.
func (f *file) used(n *ir.Node) {
	v := &f.values[n.ID]
	if v.uses = v.uses[1:]; len(v.uses) > 0 {
		return
	}
	if v.reg.Place != Absent {
		f.holders[v.reg.Reg] = nil
	}
	if v.home.Place == f.home {
		f.homes.give(v.home.Offset)
	}
	*v = residence{}
}
