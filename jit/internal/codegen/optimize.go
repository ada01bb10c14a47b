package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

// optimize fuses what the host can do in one instruction, and returns the number of uses of each node.
func optimize(t *ir.Trace, backend *Backend) []int32 {
	uses := markLive(t)
	fuseChoices(t, uses)
	if backend.Host.Ternary {
		fuseBitwise(t, uses)
	}
	if backend.Host.Predicates {
		fuseMasks(t, uses)
	}
	return markLive(t)
}

// fuseChoices has a scalar Select make the compare that only it wants.
func fuseChoices(t *ir.Trace, uses []int32) {
	for _, segment := range t.Segments {
		for _, n := range segment.Nodes {
			if uses[n.ID] == 0 || n.Op != ir.Select || !n.Scalar() {
				continue
			}
			if test := n.Args[0]; test.Op == ir.Cmp && uses[test.ID] == 1 {
				n.Op, n.Cond, n.Args = ir.Choose, test.Cond, slices.Concat(test.Args, n.Args[1:])
			}
		}
	}
}

// markLive returns the number of uses of each node, an effect counting as one. It also replaces
// the nodes that guards have decided.
func markLive(t *ir.Trace) []int32 {
	uses := make([]int32, t.NumNodes)
	var work []*ir.Node
	use := func(n *ir.Node) {
		if uses[n.ID]++; uses[n.ID] == 1 {
			work = append(work, n)
		}
	}
	for _, segment := range t.Segments {
		if segment.Lanes != nil {
			use(segment.Lanes)
		}
		for _, n := range segment.Nodes {
			if n.Effect() {
				use(n)
			}
		}
	}
	for len(work) > 0 {
		n := work[len(work)-1]
		work = work[:len(work)-1]
		for i, arg := range n.Args {
			if arg.Forward != nil {
				n.Args[i] = arg.Forward
			}
			use(n.Args[i])
		}
	}
	return uses
}

// fuseBitwise merges each bitwise vector operation into its only user, while that leaves the user
// at most three arguments.
func fuseBitwise(t *ir.Trace, uses []int32) {
	fusable := func(n *ir.Node) bool { return n.Type == ir.V32 && (n.Op.Bitwise() || n.Op == ir.Ternary) }
	for _, segment := range t.Segments {
		for _, n := range segment.Nodes {
			for i := 0; uses[n.ID] > 0 && fusable(n) && i < len(n.Args); i++ {
				if inner := n.Args[i]; fusable(inner) && uses[inner.ID] == 1 && absorb(n, inner) {
					uses[inner.ID] = 0
				}
			}
		}
	}
}

func absorb(n, inner *ir.Node) bool {
	var leaves []*ir.Node
	var table func(x *ir.Node) uint8
	table = func(x *ir.Node) uint8 {
		if x == n || x == inner {
			var args [3]uint8
			for i, arg := range x.Args {
				args[i] = table(arg)
			}
			return truthTable(x, args)
		}
		if x.Full() {
			return 0xff
		}
		if !slices.Contains(leaves, x) {
			leaves = append(leaves, x)
		}
		return [...]uint8{0xf0, 0xcc, 0xaa, 0}[min(slices.Index(leaves, x), 3)]
	}
	imm := table(n)
	if len(leaves) > 3 {
		return false
	}
	for len(leaves) < 3 {
		leaves = append(leaves, leaves[0])
	}
	n.Op, n.Imm, n.Args = ir.Ternary, uint64(imm), leaves
	return true
}

// truthTable applies a bitwise node to the truth tables of its arguments.
func truthTable(n *ir.Node, args [3]uint8) (result uint8) {
	if n.Op != ir.Ternary {
		return uint8(ir.Eval(n.Op, 8, uint64(args[0]), uint64(args[1])))
	}
	for bit := range 8 {
		row := args[0]>>bit&1<<2 | args[1]>>bit&1<<1 | args[2]>>bit&1
		result |= uint8(n.Imm) >> row & 1 << bit
	}
	return result
}

// fuseMasks moves masks into the operations whose results they select from or narrow down. A
// compare's goes after its arguments.
func fuseMasks(t *ir.Trace, uses []int32) {
	for _, segment := range t.Segments {
		for _, n := range segment.Nodes {
			if uses[n.ID] == 0 {
				continue
			}
			switch {
			case n.Op == ir.Select && n.Type == ir.V32 && uses[n.Args[1].ID] == 1:
				merge(n)
			case n.Op == ir.Cmp && n.Type == ir.Mask && n.Cond <= ir.Ne && n.Args[1].Is(0):
				if and := n.Args[0]; and.Op == ir.And && uses[and.ID] == 1 {
					n.Op, n.Args = ir.Test, slices.Clone(and.Args)
				}
			case n.Op == ir.MaskAnd:
				narrow(n, uses)
			}
		}
	}
}

func merge(n *ir.Node) {
	mask, x, otherwise := n.Args[0], n.Args[1], n.Args[2]
	sources := 2
	switch {
	case x.Type != ir.V32 || x.Double || x.Merges:
		return
	case x.Op == ir.FMA && x.Args[2] == otherwise:
		sources = 3
	case x.Op > ir.MaxU && (x.Op < ir.FAdd || x.Op > ir.FDiv):
		return
	}
	n.Op, n.Imm, n.Merges, n.Args = x.Op, x.Imm, true, append(slices.Clone(x.Args[:sources]), mask, otherwise)
}

func narrow(n *ir.Node, uses []int32) {
	for i, c := range n.Args {
		if (c.Op == ir.Cmp || c.Op == ir.FCmp || c.Op == ir.Test) && len(c.Args) == 2 && uses[c.ID] == 1 {
			n.Op, n.Cond, n.Imm, n.Args = c.Op, c.Cond, c.Imm, []*ir.Node{c.Args[0], c.Args[1], n.Args[1-i]}
			return
		}
	}
}
