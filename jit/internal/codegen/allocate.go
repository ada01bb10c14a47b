package codegen

import (
	"slices"
	"sync"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// allocator walks the steps of a trace once, choosing registers and emitting as it goes.
type allocator struct {
	backend *Backend
	machine Machine

	generals, vectors, masks *file // the last two may be one
	slots, spills            pool

	slices int // of a wave

	// The state of the current pass.
	pointers map[*ir.Node]*Pointer // of its accesses
	straight bool                  // it has no loop
	slice    int                   // within the body of its loop
	operands []Operand
	wanted   []int32 // by node: the last visit of needed that met it
	visit    int32
}

func newAllocator(backend *Backend, m Machine, lanes int) *allocator {
	a := &allocator{
		backend: backend, machine: m, slices: lanes / backend.Host.Width, pointers: map[*ir.Node]*Pointer{},
		slots: pool{next: frame.Slots, size: 8}, spills: pool{size: frame.VectorBytes},
	}
	a.generals = &file{place: General, holders: make([]*ir.Node, backend.Generals), machine: m, homes: &a.slots, home: Slot}
	a.vectors = &file{place: Vector, holders: make([]*ir.Node, backend.Vectors), machine: m, homes: &a.spills, home: Spill}
	if a.masks = a.vectors; backend.Masks > 0 {
		a.masks = &file{place: Mask, holders: make([]*ir.Node, backend.Masks), machine: m, homes: &a.spills, home: Spill}
	}
	return a
}

var spareResidences = sync.Pool{New: func() any { return new([]residence) }}

func (a *allocator) run(steps []step, nodes int) {
	spare := spareResidences.Get().(*[]residence)
	all := slices.Grow((*spare)[:0], 2*nodes)[:2*nodes]
	defer func() {
		clear(all)
		*spare = all
		spareResidences.Put(spare)
	}()
	a.wanted = make([]int32, nodes)
	a.generals.values, a.vectors.values, a.masks.values = all[:nodes], all[nodes:], all[nodes:]
	for i, s := range steps {
		s.eachScalar(func(n *ir.Node) {
			v := &a.generals.values[n.ID]
			v.uses = append(v.uses, int32(i))
		})
	}
	for _, s := range steps {
		switch {
		case s.fail != nil:
			a.machine.BeginSegment(*s.fail)
		case s.call != nil:
			a.call(s.call)
		case s.scalar != nil:
			a.scalar(s)
		default:
			a.pass(s)
		}
		a.generals.locked = 0
	}
}

// eachScalar visits each use that a step makes of a scalar other than a constant.
func (s step) eachScalar(visit func(*ir.Node)) {
	args := func(n *ir.Node) {
		for _, arg := range n.Args {
			if arg.Op == ir.ToMask {
				arg = arg.Args[0]
			}
			if arg.Scalar() && arg.Op != ir.Const {
				visit(arg)
			}
		}
	}
	if s.scalar != nil {
		args(s.scalar)
	}
	if s.call != nil && s.call.risk.Op != ir.Const {
		visit(s.call.risk)
	}
	for _, n := range s.pass {
		args(n)
	}
	if s.lanes != nil && s.lanes.Op != ir.Const {
		visit(s.lanes)
	}
}

// find returns where a scalar is, preferring a register.
func (a *allocator) find(n *ir.Node) Operand {
	v := &a.generals.values[n.ID]
	switch {
	case n.Op == ir.Const:
		return Operand{Place: Immediate, Imm: n.Imm, Wide: n.Wide()}
	case v.reg.Place != Absent:
		return v.reg
	default:
		return v.home
	}
}

func (a *allocator) scalar(s step) {
	n, args := s.scalar, a.operands[:0]
	for _, arg := range n.Args {
		o := a.find(arg)
		if o.Place == General {
			a.generals.lock(o.Reg)
		}
		args = append(args, o)
	}
	a.operands = args
	// Slots are freed only once the destination has been found, which may spill into one.
	var dst Operand
	if n.Type != ir.Void {
		dst = a.dying(a.generals, n.Args, args)
	}
	s.eachScalar(a.generals.used)
	if len(a.generals.values[n.ID].uses) > 0 { // a segment's Lanes has none if there is no pass
		a.generals.assign(n, dst)
	}
	a.machine.Scalar(n, dst, args)
}

// dying returns a register for a result: that of the first argument which has no later use, or
// else any.
func (a *allocator) dying(f *file, nodes []*ir.Node, args []Operand) Operand {
	for i, n := range nodes {
		if uses := f.values[n.ID].uses; args[i].Place == f.place && uses[0] == uses[len(uses)-1] {
			return args[i]
		}
	}
	return f.take()
}
