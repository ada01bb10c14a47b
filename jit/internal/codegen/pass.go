package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

// pointerArg returns the index of n's argument that is a pointer, or -1.
func pointerArg(n *ir.Node) int {
	switch n.Op {
	case ir.Load, ir.Store:
		return 0
	case ir.Gather, ir.Scatter, ir.Atomic:
		return ir.ArgBase
	default:
		return -1
	}
}

func (a *allocator) pass(s step) {
	for _, n := range s.pass {
		for j, arg := range n.Args {
			if arg.Op == ir.ToMask {
				arg = arg.Args[0]
			}
			// A ballot of this very pass cannot be an argument, so every scalar exists by now.
			if j != pointerArg(n) && arg.Scalar() && arg.Op != ir.Const {
				a.generals.save(arg)
			}
		}
	}
	unroller, _ := a.machine.(Unroller)
	if s.lanes != nil && s.lanes.Op != ir.Const {
		a.generals.save(s.lanes)
	}
	a.straight = s.stride == a.slices
	a.reserveBallots(s)
	pointers := a.reservePointers(s)
	if unroller != nil {
		unroller.BeginUnrolled(s.stride)
	} else {
		a.machine.BeginPass()
	}
	for _, p := range pointers {
		if p.Reg.Place != Absent && !p.Base.In(p.Reg) {
			a.machine.Point(p)
		}
	}
	for first := 0; first < s.stride; first += s.ways {
		a.body(s, unroller, first)
	}
	a.machine.EndPass()
	s.eachScalar(a.generals.used)
}

// body emits a pass's nodes for as many slices as run at once. No register outlives it.
func (a *allocator) body(s step, unroller Unroller, first int) {
	switch width := a.backend.Host.Width; {
	case s.lanes == nil || unroller == nil:
	case s.lanes.Op != ir.Const || !a.straight:
		unroller.Select(first)
		unroller.Skip(a.splat(s.lanes), s.ways)
		defer unroller.EndSkip()
	case s.lanes.Imm>>(first*width)&(1<<(s.ways*width)-1) == 0:
		return
	}
	needed := a.needed(s, first)
	for i, n := range s.pass {
		for j, arg := range n.Args {
			if needed[i] && j != pointerArg(n) && n.Op != ir.Result {
				v := &a.vectors.values[arg.ID]
				v.uses = append(v.uses, int32(i))
			}
		}
	}
	for i, n := range s.pass {
		if !needed[i] {
			continue
		}
		if a.slice = first + i%s.ways; unroller != nil {
			unroller.Select(a.slice)
		}
		a.vector(n)
		a.vectors.locked, a.masks.locked = 0, 0
	}
}

// needed reports, for each node of a pass, whether any effect in these slices depends on it.
func (a *allocator) needed(s step, first int) []bool {
	needed, width := make([]bool, len(s.pass)), a.backend.Host.Width
	a.visit++
	for i, n := range slices.Backward(s.pass) {
		idle := a.straight && ^idleLanes(n)>>((first+i%s.ways)*width)&(1<<width-1) == 0
		if needed[i] = a.wanted[n.ID] == a.visit || (n.Effect() || n.Op == ir.Ballot) && !idle; !needed[i] {
			continue
		}
		for _, arg := range n.Args {
			a.wanted[arg.ID] = a.visit
		}
	}
	return needed
}

// idleLanes returns those in which an effect need not be had.
func idleLanes(n *ir.Node) uint64 {
	if n.Op == ir.Store && n.Args[1].Op == ir.ToMask {
		return n.Args[1].Args[0].Zeros
	}
	return n.Idle
}

func (a *allocator) reserveBallots(s step) {
	inRegisters := 0
	for i, n := range s.pass {
		if n.Op != ir.Ballot || i%s.ways != 0 {
			continue
		}
		if inRegisters++; inRegisters <= a.backend.Generals/2 {
			a.generals.assign(n, a.generals.take())
		} else {
			a.generals.values[n.ID].home = Operand{Place: Slot, Offset: a.slots.take(), Wide: n.Wide()}
		}
		a.machine.Move(a.find(n), Operand{Place: Immediate})
	}
}

// reservePointers gives the accesses of a pass their pointers, and the pointers what registers
// there are.
func (a *allocator) reservePointers(s step) (pointers []*Pointer) {
	clear(a.pointers)
	var bases []*ir.Node
	for _, n := range s.pass {
		at := pointerArg(n)
		if at < 0 {
			continue
		}
		var table []int64
		if at == 0 && !a.straight {
			table = n.Memory.Slices
		}
		i := 0
		for i < len(bases) && (bases[i] != n.Args[at] || !slices.Equal(pointers[i].Slices, table)) {
			i++
		}
		if i == len(bases) {
			p := &Pointer{Slices: table}
			if base := a.find(n.Args[at]); table == nil && base.Place == General {
				p.Reg = base
				a.generals.lock(base.Reg)
			}
			bases, pointers = append(bases, n.Args[at]), append(pointers, p)
		}
		a.pointers[n] = pointers[i]
	}
	for _, p := range pointers {
		if reg, _ := a.generals.victim(); reg >= 0 && p.Reg.Place == Absent {
			p.Reg = a.generals.take()
		}
	}
	for i, p := range pointers {
		p.Base = a.find(bases[i])
	}
	return pointers
}

func (a *allocator) fileOf(n *ir.Node) *file {
	if n.Type == ir.Mask {
		return a.masks
	}
	return a.vectors
}

// rereadable reports whether a load may be put off and repeated: nothing in its pass writes that
// memory, and no other thread can.
func rereadable(n *ir.Node) bool {
	return n.Op == ir.Load && n.Memory.Bytes == 4 && n.Parts == nil && !n.Memory.Overwritten && n.Memory.Spaces&(ir.Global|ir.Private) == 0
}

func (a *allocator) guest(n *ir.Node) Operand {
	offset := int32(n.Imm)
	if at := n.Memory.Slices; pointerArg(n) == 0 && at != nil {
		if offset += int32(at[a.slice]); !a.straight {
			offset -= int32(at[0]) // which the pointer includes
		}
	}
	return Operand{Place: Guest, Pointer: a.pointers[n], Offset: offset, Broadcast: n.Memory.Broadcast}
}

func (a *allocator) vector(n *ir.Node) {
	switch {
	case n.Op == ir.Result:
		return
	case rereadable(n):
		a.vectors.values[n.ID].home = a.guest(n)
		return
	}
	a.operands = append(a.operands[:0], make([]Operand, len(n.Args))...)
	args, pointer := a.operands, pointerArg(n)
	for i, arg := range n.Args {
		if reg := a.vectors.values[arg.ID].reg; i != pointer && reg.Place != Absent {
			a.fileOf(arg).lock(reg.Reg)
		}
	}
	for i, arg := range n.Args {
		if i == pointer {
			args[i] = a.guest(n)
		} else {
			args[i] = a.fetch(arg, n)
		}
	}
	results, dsts := a.destinations(n, args)
	for i, arg := range n.Args {
		if i != pointer {
			a.fileOf(arg).used(arg)
		}
	}
	for i, result := range results {
		if dsts[i].Place != Absent {
			a.fileOf(result).assign(result, dsts[i])
		}
	}
	a.machine.Vector(n, dsts, args)
}

// destinations finds registers for the values of n that are used.
func (a *allocator) destinations(n *ir.Node, args []Operand) (results []*ir.Node, dsts []Operand) {
	switch {
	case n.Op == ir.Ballot:
		return nil, []Operand{a.find(n)}
	case n.Op == ir.Gather || n.Op == ir.Atomic:
		dsts = make([]Operand, len(n.Memory.Results))
		for i, result := range n.Memory.Results {
			if len(a.vectors.values[result.ID].uses) > 0 {
				dsts[i] = a.vectors.take()
			}
		}
		return n.Memory.Results, dsts
	case n.Type == ir.Void:
		return nil, nil
	case n.Merges:
		last := len(args) - 1
		return []*ir.Node{n}, []Operand{a.dying(a.vectors, n.Args[last:], args[last:])}
	case n.Op == ir.FMA, n.Op == ir.AddPairs, n.Op == ir.AddBytes:
		// Hosts accumulate in place, so the addend's register is the best to reuse.
		nodes, operands := []*ir.Node{n.Args[2], n.Args[0], n.Args[1]}, []Operand{args[2], args[0], args[1]}
		return []*ir.Node{n}, []Operand{a.dying(a.vectors, nodes, operands)}
	default:
		return []*ir.Node{n}, []Operand{a.dying(a.fileOf(n), n.Args, args)}
	}
}

// fetch returns an argument of a vector node. It brings the value into a register if it is a mask,
// or if that is worth a register.
func (a *allocator) fetch(n, user *ir.Node) Operand {
	f, v := a.fileOf(n), &a.vectors.values[n.ID]
	if n.Op == ir.Const && (!a.backend.FreeBroadcast || wantsImmediates(user)) {
		return a.find(n)
	}
	if v.reg.Place != Absent {
		return v.reg
	}
	switch {
	case n.Scalar():
		v.home = a.splat(n)
	case n.Op == ir.WaveRow:
		v.home = Operand{Place: WaveRow, Offset: int32(n.Imm)}
	case n.Op == ir.FrameRow:
		v.home = Operand{Place: FrameRow, Offset: int32(n.Imm)}
	}
	if n.Type != ir.Mask && !a.worthRegister(n, user) {
		return v.home
	}
	reg := f.take()
	f.assign(n, reg)
	if n.Op == ir.ToMask {
		a.machine.Vector(n, []Operand{reg}, []Operand{a.splat(n.Args[0])})
	} else {
		a.machine.Move(reg, v.home)
	}
	return reg
}

// wantsImmediates reports whether back ends treat n's constant arguments specially.
func wantsImmediates(n *ir.Node) bool { return n.Memory != nil || n.Op >= ir.Shl && n.Op <= ir.Rotr }

// worthRegister reports whether a value is wanted again sooner than what it would evict, by a node that is not
// short of registers. A broadcast that costs only a load must have several uses in sight.
func (a *allocator) worthRegister(n, user *ir.Node) bool {
	const several, inSight = 3, 16
	uses := a.vectors.values[n.ID].uses
	again := slices.IndexFunc(uses, func(use int32) bool { return use > uses[0] })
	if again < 0 || pointerArg(user) == ir.ArgBase {
		return false
	}
	_, nextUse := a.vectors.victim()
	if n.Scalar() && a.backend.FreeBroadcast {
		return nextUse < 0 && len(uses) >= several && uses[several-1]-uses[0] <= inSight
	}
	return nextUse < 0 || nextUse >= uses[again]
}

// splat returns a scalar as a pass sees it.
func (a *allocator) splat(n *ir.Node) Operand {
	if n.Op == ir.Const {
		return a.find(n)
	}
	return a.generals.values[n.ID].home
}
