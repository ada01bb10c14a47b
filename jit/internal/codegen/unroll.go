package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

const (
	// A pass is written out for every slice if that takes no more nodes than this.
	// A long segment has loops, or it would not stay in the host's cache of decoded instructions.
	unrolledNodes   = 400
	unrolledSegment = 1200

	// The host overlaps the slices of a shorter pass by itself.
	interleavedNodes = 20
	maxWays          = 4
)

// unroll chooses how many slices one turn of a pass's loop covers, and how many of those run at once.
func (s *scheduler) unroll(st step) step {
	st.stride, st.ways = 1, 1
	if !s.backend.Unrolls {
		return st
	}
	count := s.trace.Lanes / s.backend.Host.Width
	if count*len(st.pass) <= unrolledNodes && count*s.size <= unrolledSegment && !s.trace.General {
		st.stride = count
	}
	shared := alikeInSlices(st.pass, s.backend.Host.Width)
	if !needsSliceOrder(st.pass) && (len(st.pass) >= interleavedNodes && waitsOnItself(st.pass) || sharesMuch(st.pass, shared)) {
		vectors, masks := s.pressure(st.pass)
		for next := 2; next <= min(count, maxWays) && s.fits(next, vectors, masks) && (next <= st.stride || steady(st.pass, next)); next *= 2 {
			if st.lanes != nil && (st.lanes.Op == ir.Const || len(st.pass) < 2*next*interleavedNodes) {
				break // more is saved by skipping single slices
			}
			st.ways = next
		}
		st.stride, st.pass = max(st.stride, st.ways), s.interleave(st.pass, st.ways, shared)
	}
	return st
}

// latency is a rough count of cycles on a recent x86-64.
func latency(n *ir.Node) int {
	switch op := n.Op; {
	case op == ir.FDiv, op == ir.FSqrt, op == ir.Gather:
		return 15
	case op == ir.MulHiS, op == ir.MulHiU:
		return 8
	case op >= ir.FAdd && op <= ir.FMantissa, op == ir.Mul, op == ir.DotPairs, op == ir.DotBytes, op == ir.Permute, op == ir.Cmp, op == ir.Test:
		return 4
	default:
		return 1
	}
}

// needsSliceOrder reports whether an instruction of the pass has several stores, which may overlap each other.
func needsSliceOrder(pass []*ir.Node) bool {
	var last *ir.Memory
	for _, n := range pass {
		if n.Op == ir.Store {
			if n.Memory == last {
				return true
			}
			last = n.Memory
		}
	}
	return false
}

// waitsOnItself reports whether a pass's chains of results leave the host idle. It overlaps only those that
// begin within a window of each other.
func waitsOnItself(pass []*ir.Node) bool {
	const window = 48
	done, longest := make(map[*ir.Node]int, len(pass)), 0
	for i, n := range pass {
		start := 0
		if i >= window {
			start = done[pass[i-window]]
		}
		for _, arg := range n.Args {
			start = max(start, done[arg])
		}
		done[n] = start + latency(n)
		longest = max(longest, done[n])
	}
	return 10*longest >= 7*len(pass)
}

// alikeInSlices returns the nodes of a pass that have the same value in every slice.
func alikeInSlices(pass []*ir.Node, width int) map[*ir.Node]bool {
	alike := map[*ir.Node]bool{}
	differs := func(n *ir.Node) bool {
		if n.Op == ir.FrameRow && n.Row != nil && slices.Equal(n.Row[width:], n.Row[:len(n.Row)-width]) {
			alike[n] = true
		}
		return !n.Scalar() && !alike[n]
	}
	for _, n := range pass {
		switch {
		case n.Op == ir.Load && !n.Memory.Coherent && slices.Max(n.Memory.Slices) == slices.Min(n.Memory.Slices):
			alike[n] = true
		case n.Memory == nil && (n.Type == ir.V32 || n.Type == ir.Mask) && !slices.ContainsFunc(n.Args, differs):
			alike[n] = true
		}
	}
	return alike
}

// sharesMuch reports whether slices that run at once would save a fair part of their work.
func sharesMuch(pass []*ir.Node, alike map[*ir.Node]bool) bool { return 6*len(alike) >= len(pass) }

// pressure returns the most vectors and masks that a pass has computed and still needs.
func (s *scheduler) pressure(pass []*ir.Node) (vectors, masks int) {
	live := map[*ir.Node]bool{}
	var counts [2]int
	count := func(n *ir.Node, by int) {
		if n.Type == ir.Mask {
			counts[1] += by
		} else {
			counts[0] += by
		}
	}
	for i := len(pass) - 1; i >= 0; i-- {
		if n := pass[i]; live[n] {
			count(n, -1)
		}
		for _, arg := range pass[i].Args {
			if computed(arg) && arg.Type != ir.Void && !live[arg] {
				live[arg] = true
				count(arg, 1)
			}
		}
		vectors, masks = max(vectors, counts[0]), max(masks, counts[1])
	}
	return vectors, masks
}

// fits reports whether so many slices, each with those values, would gain more than their spills cost.
func (s *scheduler) fits(ways, vectors, masks int) bool {
	switch {
	case s.backend.Masks > 0:
		return ways*vectors <= s.backend.Vectors*5/4 && ways*masks <= s.backend.Masks*2
	case ways == 2: // with so few registers, waiting would otherwise be the rule
		return ways*(vectors+masks) <= s.backend.Vectors*7/2
	default:
		return ways*(vectors+masks) <= s.backend.Vectors*5/4
	}
}

// steady reports whether, in every run of so many slices, each access moves as it does in the first.
func steady(pass []*ir.Node, stride int) bool {
	for _, n := range pass {
		if pointerArg(n) != 0 {
			continue
		}
		at := n.Memory.Slices
		for i := range at {
			if at[i]-at[i-i%stride] != at[i%stride]-at[0] {
				return false
			}
		}
	}
	return true
}

// interleave follows each node with its copies for the next slices. A shared node has placeholders instead.
func (s *scheduler) interleave(pass []*ir.Node, ways int, shared map[*ir.Node]bool) []*ir.Node {
	out := make([]*ir.Node, len(pass)*ways)
	for way := range ways {
		copies := map[*ir.Node]*ir.Node{}
		for n := range shared {
			copies[n] = n
		}
		for i, n := range pass {
			switch {
			case way == 0:
				out[i*ways] = n
			case shared[n]:
				out[i*ways+way] = s.newNode(ir.Node{Op: ir.Copy, Type: ir.V32})
			default:
				out[i*ways+way] = s.copyOf(n, copies)
			}
		}
	}
	return out
}

func (s *scheduler) copyOf(n *ir.Node, copies map[*ir.Node]*ir.Node) *ir.Node {
	if copies[n] != nil {
		return copies[n]
	}
	c := s.newNode(*n)
	copies[n], c.Args = c, make([]*ir.Node, len(n.Args))
	if n.Op == ir.Ballot {
		c.ID = n.ID // all slices add to one
	}
	for i, arg := range n.Args {
		if c.Args[i] = arg; !arg.Scalar() {
			c.Args[i] = s.copyOf(arg, copies)
		}
	}
	if n.Memory != nil && n.Memory.Results != nil {
		memory := *n.Memory
		c.Memory, memory.Results = &memory, nil
		for _, result := range n.Memory.Results {
			memory.Results = append(memory.Results, s.copyOf(result, copies))
		}
	}
	return c
}
