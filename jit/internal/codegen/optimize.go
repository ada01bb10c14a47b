package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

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
