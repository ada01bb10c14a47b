package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/ir"
)

// How values get from one pass to a later one.

// repeatLoads has a pass read LDS again instead of taking a load's value from an earlier pass, if nothing in
// the segment writes there.
func (s *scheduler) repeatLoads() {
	var writes []*ir.Memory
	for _, n := range slices.Concat(s.passes...) {
		if n.Memory != nil && n.Memory.Spaces&ir.LDS != 0 && roleOf(n) != reading {
			writes = append(writes, n.Memory)
		}
	}
	lasts := func(n *ir.Node) bool {
		return rereadable(n) && n.Memory.Spaces == ir.LDS && !slices.ContainsFunc(writes, func(m *ir.Memory) bool { return mayMeet(m, n.Memory) })
	}
	for pass, nodes := range s.passes {
		again := map[*ir.Node]*ir.Node{}
		var loads []*ir.Node
		for _, n := range s.withFollowers(nil, nodes) {
			for i, arg := range n.Args {
				if own := s.nodes[arg.ID].pass; again[arg] == nil && own < pass && lasts(arg) {
					again[arg] = s.newNode(*arg)
					s.nodes[arg.ID].lastPass = own
					s.setPass(again[arg], pass)
					loads = append(loads, again[arg])
				}
				if again[arg] != nil {
					n.Args[i] = again[arg]
				}
			}
		}
		s.passes[pass] = append(loads, nodes...)
	}
}

// carryAcrossPasses sends the vectors that later passes use through the frame, and the masks
// through scalars.
func (s *scheduler) carryAcrossPasses() {
	expiring := make([][]int32, len(s.passes))
	for pass, nodes := range s.passes {
		for _, n := range s.withFollowers(nil, nodes) {
			for i, arg := range n.Args {
				if computed(arg) && s.nodes[arg.ID].pass < pass {
					n.Args[i] = s.nodes[arg.ID].carried
				}
			}
			last := s.nodes[n.ID].lastPass
			if last <= pass || !computed(n) {
				continue
			}
			var put, carried *ir.Node
			if n.Type == ir.Mask {
				put = s.newNode(ir.Node{Op: ir.Ballot, Type: ir.S64, Args: []*ir.Node{n}})
				if s.trace.Lanes == 32 {
					put.Type = ir.S32
				}
				carried = s.newNode(ir.Node{Op: ir.ToMask, Type: ir.Mask, Args: []*ir.Node{put}})
			} else {
				row := s.rows.take()
				expiring[last] = append(expiring[last], row)
				put = s.newNode(ir.Node{Op: ir.PutFrameRow, Imm: uint64(row), Args: []*ir.Node{n}})
				carried = s.newNode(ir.Node{Op: ir.FrameRow, Type: ir.V32, Imm: uint64(row)})
			}
			s.nodes[n.ID].carried = carried
			s.nodes[n.ID].followers = append(s.nodes[n.ID].followers, put)
		}
		for _, row := range expiring[pass] {
			s.rows.give(row)
		}
	}
}
