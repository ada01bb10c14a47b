package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

// pointerArg returns the index of n's argument that is a pointer, or -1.
func pointerArg(n *ir.Node) int {
	switch n.Op {
	case ir.Load, ir.Store, ir.Prefetch:
		return 0
	case ir.Gather, ir.Scatter, ir.Atomic:
		return ir.ArgBase
	default:
		return -1
	}
}

func (a *allocator) pass(s step) {
	for i, n := range s.pass {
		for j, arg := range n.Args {
			if j == pointerArg(n) || n.Op == ir.Result {
				continue
			}
			v := &a.vectors.values[arg.ID]
			v.uses = append(v.uses, int32(i))
			if arg.Op == ir.ToMask {
				arg = arg.Args[0]
			}
			// A ballot of this very pass cannot be an argument, so every scalar exists by now.
			if arg.Scalar() && arg.Op != ir.Const {
				a.generals.save(arg)
			}
		}
	}
	skipper, skips := a.machine.(Skipper)
	if skips = skips && s.lanes != nil; skips && s.lanes.Op != ir.Const {
		a.generals.save(s.lanes)
	}
	ballots := a.reserveBallots(s.pass)
	pointers := a.reservePointers(s.pass)

	a.machine.BeginPass()
	if skips {
		skipper.SkipIdle(a.splat(s.lanes), ballots)
	}
	for _, p := range pointers {
		if p.Reg.Place != Absent {
			a.machine.Point(p)
		}
	}
	for _, n := range s.pass {
		a.vector(n)
		a.vectors.locked, a.masks.locked = 0, 0
	}
	a.machine.EndPass()
	s.eachScalar(a.generals.used)
}

func (a *allocator) reserveBallots(pass []*ir.Node) (ballots []Operand) {
	inRegisters := 0
	for _, n := range pass {
		if n.Op != ir.Ballot {
			continue
		}
		if inRegisters++; inRegisters <= a.backend.Generals/2 {
			a.generals.assign(n, a.generals.take())
		} else {
			a.generals.values[n.ID].home = Operand{Place: Slot, Offset: a.slots.take(), Wide: n.Wide()}
		}
		a.machine.Move(a.find(n), Operand{Place: Immediate})
		ballots = append(ballots, a.find(n))
	}
	return ballots
}

// reservePointers gives the accesses of a pass their pointers, and the pointers what registers
// there are.
func (a *allocator) reservePointers(pass []*ir.Node) (pointers []*Pointer) {
	clear(a.pointers)
	var bases []*ir.Node
	for _, n := range pass {
		at := pointerArg(n)
		if at < 0 {
			continue
		}
		var table []int64
		if at == 0 {
			table = n.Memory.Slices
		}
		i := 0
		for i < len(bases) && (bases[i] != n.Args[at] || !slices.Equal(pointers[i].Slices, table)) {
			i++
		}
		if i == len(bases) {
			p := &Pointer{Slices: table}
			if reg, _ := a.generals.victim(); reg >= 0 {
				p.Reg = a.generals.take()
			}
			bases, pointers = append(bases, n.Args[at]), append(pointers, p)
		}
		a.pointers[n] = pointers[i]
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
	return n.Op == ir.Load && n.Memory.Bytes == 4 && n.Memory.Spaces&(ir.Global|ir.Private) == 0
}

func (a *allocator) guest(n *ir.Node) Operand {
	return Operand{Place: Guest, Pointer: a.pointers[n], Offset: int32(n.Imm), Broadcast: n.Memory.Broadcast}
}

func (a *allocator) vector(n *ir.Node) {
	switch {
	case n.Op == ir.Result:
		return
	case rereadable(n):
		a.vectors.values[n.ID].home = a.guest(n)
		return
	}
	args, pointer := append(a.operands[:0], make([]Operand, len(n.Args))...), pointerArg(n)
	a.operands = args
	for i, arg := range n.Args {
		if reg := a.vectors.values[arg.ID].reg; i != pointer && reg.Place != Absent {
			a.fileOf(arg).lock(reg.Reg)
		}
	}
	for i, arg := range n.Args {
		if i == pointer {
			args[i] = a.guest(n)
		} else {
			args[i] = a.fetch(arg, n.Op == ir.Gather || n.Op == ir.Scatter || n.Op == ir.Atomic)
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
	case n.Op == ir.FMA:
		// Hosts accumulate in place, so the addend's register is the best to reuse.
		nodes, operands := []*ir.Node{n.Args[2], n.Args[0], n.Args[1]}, []Operand{args[2], args[0], args[1]}
		return []*ir.Node{n}, []Operand{a.dying(a.vectors, nodes, operands)}
	default:
		return []*ir.Node{n}, []Operand{a.dying(a.fileOf(n), n.Args, args)}
	}
}

// fetch returns an argument of a vector node. It brings the value into a register if it is a mask,
// or if it is wanted again sooner than what it would evict and the node is not short of registers.
func (a *allocator) fetch(n *ir.Node, crowded bool) Operand {
	f, v := a.fileOf(n), &a.vectors.values[n.ID]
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
	if n.Type != ir.Mask {
		again := slices.IndexFunc(v.uses, func(use int32) bool { return use > v.uses[0] })
		// Constants stay as they are, for back ends to recognise.
		if again < 0 || crowded || n.Op == ir.Const || n.Scalar() && a.backend.FreeBroadcast {
			return v.home
		}
		if _, nextUse := f.victim(); nextUse >= 0 && nextUse < v.uses[again] {
			return v.home
		}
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

// splat returns a scalar as a pass sees it.
func (a *allocator) splat(n *ir.Node) Operand {
	if n.Op == ir.Const {
		return a.find(n)
	}
	return a.generals.values[n.ID].home
}
