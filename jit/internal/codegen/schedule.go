package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// step is one of: the start of a segment, a scalar node, a call, a pass.
type step struct {
	fail   *ir.Exit
	scalar *ir.Node
	call   *call
	pass   []*ir.Node
	lanes  *ir.Node // if set, the pass may skip the slices that have none of them

	// One turn of the pass's loop covers stride slices, ways at a time. Node i is of way i % ways.
	stride, ways int
}

// timing is what the scheduler knows of a node.
type timing struct {
	pass      int        // a vector's own pass; for a scalar, the first pass that can use it
	order     int        // counts the nodes that were appended to passes
	lastPass  int        // the last that uses a vector
	followers []*ir.Node // to run straight after it
	carried   *ir.Node   // what stands for it in later passes
}

type scheduler struct {
	trace   *ir.Trace
	backend *Backend
	uses    []int32
	nodes   []timing
	steps   []step
	rows    pool
	order   int
	products

	// The state of one segment.
	early, exits []*ir.Node
	prefetches   []*ir.Node
	retreats     bool
	open         int          // the first pass after every Retreat
	late         [][]*ir.Node // the scalars before each pass, and after the last
	passes       [][]*ir.Node
	lastReader   map[uint64]*ir.Node // of each row of the wave
	stashes      []int32
	size         int     // the nodes in its passes
	accesses     hazards // of the last pass
}

func newScheduler(t *ir.Trace, backend *Backend, layout *frame.Layout, uses []int32) *scheduler {
	return &scheduler{
		trace: t, backend: backend, uses: uses, nodes: make([]timing, t.NumNodes), lastReader: map[uint64]*ir.Node{},
		// The gap keeps a slice of all rows from competing for a few sets of the host's cache.
		rows: pool{next: frame.Spills, size: int32(4*t.Lanes + frame.VectorBytes)},
		products: products{
			layout: layout, blocks: map[*ir.Node]*block{}, heldTo: map[uint64]int{}, calls: map[*ir.Node]*call{},
			pools: map[int32]*pool{}, numbers: map[int32]int32{},
		},
	}
}

// leaf reports whether any pass can make a vector's value afresh.
func leaf(n *ir.Node) bool {
	return n.Op == ir.WaveRow || n.Op == ir.FrameRow || n.Op == ir.ProductRow || n.Op == ir.ToMask
}

func computed(n *ir.Node) bool { return !n.Scalar() && !leaf(n) }

func (s *scheduler) newNode(n ir.Node) *ir.Node {
	n.ID = s.trace.NumNodes
	s.trace.NumNodes++
	s.nodes = append(s.nodes, timing{})
	return &n
}

func (s *scheduler) schedule(segment *ir.Segment) {
	s.early, s.exits, s.late, s.passes, s.accesses = nil, nil, [][]*ir.Node{nil}, nil, hazards{}
	s.retreats, s.open = false, 0
	clear(s.lastReader)
	live := slices.DeleteFunc(segment.Nodes, func(n *ir.Node) bool { return s.uses[n.ID] == 0 || n.Op == ir.Const })
	for _, n := range s.gatherProducts(s.blockChains(live)) {
		s.place(n)
	}
	s.putOffChanges()
	s.locateBlocks()
	s.repeatLoads()
	s.carryAcrossPasses()
	s.placePrefetches()

	lanes := s.lanesToSkipBy(segment)
	s.steps = append(s.steps, step{fail: &segment.Fail})
	s.addScalars(s.early)
	s.size = len(slices.Concat(s.passes...))
	for i, pass := range s.passes {
		s.addScalars(s.late[i])
		s.steps = append(s.steps, s.unroll(step{pass: s.withFollowers(nil, pass), lanes: lanes}))
	}
	s.addScalars(s.late[len(s.passes)])
	s.addScalars(s.exits)
	for _, row := range s.stashes {
		s.rows.give(row)
	}
	s.stashes = nil
}

// lanesToSkipBy returns the segment's Lanes if its passes are long enough to pay for a branch that
// depends on data. All of them skip or none, since one may read the rows that another leaves.
func (s *scheduler) lanesToSkipBy(segment *ir.Segment) *ir.Node {
	const longPass = 8
	if lanes := segment.Lanes; lanes == nil || lanes.Op == ir.Const || len(slices.Concat(s.passes...)) >= longPass*len(s.passes) {
		return lanes
	}
	return nil
}

func (s *scheduler) addScalars(nodes []*ir.Node) {
	for _, n := range nodes {
		if n.Op == ir.Product {
			s.steps = append(s.steps, step{call: s.calls[n]})
		} else {
			s.steps = append(s.steps, step{scalar: n})
		}
	}
}

func (s *scheduler) withFollowers(out, nodes []*ir.Node) []*ir.Node {
	for _, n := range nodes {
		out = s.withFollowers(append(out, n), s.nodes[n.ID].followers)
	}
	return out
}

// ready returns the first pass that can use all of n's arguments, and in which it may have its effect.
func (s *scheduler) ready(n *ir.Node) (pass int) {
	if n.Changes() {
		pass = s.open
	}
	for _, arg := range n.Args {
		pass = max(pass, s.nodes[arg.ID].pass)
	}
	return pass
}

func (s *scheduler) place(n *ir.Node) {
	switch {
	case n.Op == ir.Branch || n.Op == ir.Leave:
		s.exits = append(s.exits, n)
	case n.Op == ir.Retreat:
		s.placeLate(n, s.ready(n))
		s.retreats, s.open = true, max(s.open, s.ready(n))
	case n.Op == ir.Prefetch:
		s.prefetches = append(s.prefetches, n)
	case n.Op == ir.Ballot:
		s.follow(n.Args[0], n)
		s.nodes[n.ID].pass++
	case n.Op == ir.Stash:
		row := s.rows.take()
		s.stashes = append(s.stashes, row)
		put := s.newNode(ir.Node{Op: ir.PutFrameRow, Imm: uint64(row), Args: n.Args})
		s.append(put)
		n.Imm, n.Args = uint64(row), nil
		s.placeLate(n, len(s.passes))
	case n.Op == ir.Panel:
		s.placePanel(n)
	case n.Op == ir.Product:
		s.placeProduct(n)
	case n.Op == ir.FrameRow:
		n.Imm = uint64(s.layout.Constant(n.Row[:]...))
	case leaf(n):
		s.nodes[n.ID].pass = s.ready(n)
	case n.Op == ir.PutWaveRow:
		s.placeCommit(n)
	case !n.Scalar() && (n.Type != ir.Void || n.Op > ir.Leave):
		s.append(n)
	case n.Late:
		s.placeLate(n, s.ready(n))
	default:
		s.early = append(s.early, n)
	}
}

// putOffChanges moves the effects of early scalar code behind every Retreat.
func (s *scheduler) putOffChanges() {
	if !s.retreats {
		return
	}
	for _, n := range s.early {
		if n.Changes() {
			s.placeLate(n, s.open)
		}
	}
	s.early = slices.DeleteFunc(s.early, (*ir.Node).Changes)
}

func (s *scheduler) placeLate(n *ir.Node, pass int) {
	s.nodes[n.ID].pass = pass
	s.late[pass] = append(s.late[pass], n)
}

// append puts a vector node at the end of the last pass, or of a new one.
func (s *scheduler) append(n *ir.Node) { s.appendFrom(s.ready(n), n) }

// appendFrom is append for a node that may not be in a pass before first.
func (s *scheduler) appendFrom(first int, n *ir.Node) {
	s.order++
	s.nodes[n.ID].order = s.order
	if first >= len(s.passes) || s.accesses.conflict(n) || s.trace.Precise && n.MayFault() {
		s.passes, s.late, s.accesses = append(s.passes, nil), append(s.late, nil), hazards{}
	}
	last := len(s.passes) - 1
	s.accesses.add(n)
	s.passes[last] = append(s.passes[last], n)
	s.setPass(n, last)
	for _, arg := range n.Args {
		if arg.Op == ir.WaveRow {
			s.lastReader[arg.Imm] = n
		}
	}
}

func (s *scheduler) setPass(n *ir.Node, pass int) {
	s.nodes[n.ID].pass = pass
	for _, arg := range n.Args {
		s.nodes[arg.ID].lastPass = max(s.nodes[arg.ID].lastPass, pass)
	}
}

func (s *scheduler) follow(anchor, n *ir.Node) {
	s.nodes[anchor.ID].followers = append(s.nodes[anchor.ID].followers, n)
	s.setPass(n, s.nodes[anchor.ID].pass)
}

// placeCommit writes a register as soon as its value exists and its old one has no reader left.
func (s *scheduler) placeCommit(n *ir.Node) {
	value, reader := n.Args[0], s.lastReader[n.Imm]
	switch first := max(s.heldTo[n.Imm], s.open); {
	case !computed(value) || s.nodes[value.ID].pass < first || reader != nil && reader.Op == ir.PutFrameRow:
		s.appendFrom(max(first, s.ready(n)), n)
	case reader != nil && s.nodes[reader.ID].order > s.nodes[value.ID].order:
		s.follow(reader, n)
	default:
		s.follow(value, n)
	}
}

// placePrefetches puts them after the loads, which would wait behind them. Products hide them best, so each
// gets a share.
func (s *scheduler) placePrefetches() {
	products := 0
	for n := range s.blocks {
		if s.calls[n] != nil {
			products++
		}
	}
	for pass, nodes := range s.late {
		s.late[pass] = nil
		for _, n := range nodes {
			if n.Op == ir.Product {
				share := len(s.prefetches) / products
				s.late[pass], s.prefetches = append(s.late[pass], s.prefetches[:share]...), s.prefetches[share:]
				products--
			}
			s.late[pass] = append(s.late[pass], n)
		}
	}
	s.late[len(s.passes)], s.prefetches = append(s.late[len(s.passes)], s.prefetches...), nil
}
