package codegen

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A matrix product is a call of its routine between two passes. Those that only feed each other's sums
// become one call, which works on the wave's own rows where it can.

// maxBlockBytes bounds the panels and the sums that a trace holds at once.
const maxBlockBytes = 1 << 20

// block is the rows of an ir.Panel or of an ir.Product.
type block struct {
	rows   []*ir.Node // its PanelRows, or those of its ProductRows that are used
	bytes  int32
	at     Operand // a FrameRow; or a WaveRow, for a product that works in place
	holds  int     // what has yet to read it
	source Operand // of a product's sums, unless they are in a block

	terms []*ir.Node // a product's panels, left and right by turns
	risk  *ir.Node
	sums  []*ir.Node // what it starts from: nothing, the wave's rows, or one block
}

// call is a step that runs a routine.
type call struct {
	routine ir.Routine
	rows    []Operand
	risk    *ir.Node
}

// products is what the scheduler knows of a segment's panels and products.
type products struct {
	blocks  map[*ir.Node]*block
	heldTo  map[uint64]int // the first pass that may write each row of the wave that a product reads
	calls   map[*ir.Node]*call
	layout  *frame.Layout
	pools   map[int32]*pool // of the numbers of the layout's blocks, by size
	numbers map[int32]int32 // of those, by offset
	inUse   int32
	most    int32
}

// gatherProducts returns a segment's live nodes in the order in which to place them.
func (s *scheduler) gatherProducts(nodes []*ir.Node) []*ir.Node {
	clear(s.blocks)
	clear(s.heldTo)
	if !slices.ContainsFunc(nodes, func(n *ir.Node) bool { return n.Op == ir.Product }) {
		return nodes
	}
	for _, n := range nodes {
		switch n.Op {
		case ir.Panel:
			s.blocks[n] = &block{rows: n.Args, bytes: int32(len(n.Args) * frame.RowBytes)}
		case ir.Product:
			s.fuse(n)
		case ir.ProductRow:
			s.blocks[n.Args[0]].rows = append(s.blocks[n.Args[0]].rows, n)
		default:
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n *ir.Node) bool { return s.uses[n.ID] == 0 })
	return s.keepInWave(s.hoistPanels(nodes))
}

// fuse gives a product the terms of the one before it, if nothing else wants that one's sums.
func (s *scheduler) fuse(n *ir.Node) {
	b := &block{terms: slices.Clone(n.Args[:2]), sums: n.Args[3:], risk: n.Args[2], bytes: int32(n.Tiling.Rows() * frame.RowBytes)}
	if len(b.sums) == 1 && b.sums[0].Tiling == n.Tiling && s.uses[b.sums[0].ID] == 1 {
		before := b.sums[0]
		b.terms, b.sums = append(s.blocks[before].terms, b.terms...), s.blocks[before].sums
		n.Imm, s.uses[before.ID] = before.Imm, 0
		if earlier := s.blocks[before].risk; s.uses[earlier.ID] > 1 { // which this one's includes
			s.uses[earlier.ID]--
		}
	}
	s.blocks[n], n.Args = b, b.sums
}

// hoistPanels moves what only serves to fill a panel up to its last argument. A loaded factor is then
// converted while it is in a register, and products that are far apart get called together.
func (s *scheduler) hoistPanels(nodes []*ir.Node) []*ir.Node {
	hoistedUses := map[*ir.Node]int32{}
	hoisted := func(n *ir.Node) bool {
		pure := computed(n) && n.Memory == nil && n.Op != ir.Result || n.Op == ir.Ballot || n.Op == ir.Or && n.Late
		return n.Op == ir.PanelRow || pure && hoistedUses[n] >= s.uses[n.ID]
	}
	for _, n := range slices.Backward(nodes) {
		if n.Op == ir.Product {
			hoistedUses[s.blocks[n].risk]++
		}
		if hoisted(n) {
			for _, arg := range n.Args {
				hoistedUses[arg]++
			}
		}
	}
	ranks := make(map[*ir.Node]int, len(nodes))
	for i, n := range nodes {
		switch {
		case hoisted(n):
			for _, arg := range n.Args {
				ranks[n] = max(ranks[n], ranks[arg])
			}
		case n.Early(), n.Op == ir.WaveRow, n.Op == ir.FrameRow:
		case n.Op >= ir.Guard && n.Op <= ir.Leave && !n.Late: // reads must stay behind their guards
		default:
			ranks[n] = i + 1
		}
	}
	slices.SortStableFunc(nodes, func(a, b *ir.Node) int { return cmp.Compare(ranks[a], ranks[b]) })
	return nodes
}

// keepInWave has a product put its sums straight in the registers that they end up in, if nothing after
// it reads what those held. It drops the writes that this saves.
func (s *scheduler) keepInWave(nodes []*ir.Node) []*ir.Node {
	lastReader, commits := map[uint64]int{}, map[uint64]*ir.Node{}
	homes := map[*ir.Node][]uint64{} // where a product's first row is written
	for i, n := range nodes {
		for _, arg := range n.Args {
			if arg.Op == ir.WaveRow {
				lastReader[arg.Imm] = i
			}
		}
		if n.Op == ir.PutWaveRow && n.Args[0].Op == ir.ProductRow {
			if commits[n.Imm] = n; n.Args[0].Imm == 0 {
				homes[n.Args[0].Args[0]] = append(homes[n.Args[0].Args[0]], n.Imm)
			}
		}
	}
	for i, n := range nodes {
		if len(homes[n]) == 0 {
			continue
		}
		b, home := s.blocks[n], homes[n][0]
		fromHome := len(b.sums) > 0 && b.sums[0].Op == ir.WaveRow && b.sums[0].Imm == home
		var saved []*ir.Node
		for offset := uint64(0); offset < uint64(b.bytes); offset += frame.RowBytes {
			commit, reader := commits[home+offset], lastReader[home+offset]
			if commit != nil && commit.Args[0].Args[0] == n && commit.Args[0].Imm == offset && (reader < i || reader == i && fromHome) {
				saved = append(saved, commit)
			}
		}
		if len(saved) == n.Tiling.Rows() {
			b.at = Operand{Place: WaveRow, Offset: int32(home)}
			for _, commit := range saved {
				s.uses[commit.ID] = 0
			}
		}
	}
	return slices.DeleteFunc(nodes, func(n *ir.Node) bool { return s.uses[n.ID] == 0 })
}

// placePanel notes the first pass before which a product can read a panel.
func (s *scheduler) placePanel(n *ir.Node) { s.nodes[n.ID].pass = s.ready(n) + 1 }

// placeProduct puts a call before the first pass that it can precede.
func (s *scheduler) placeProduct(n *ir.Node) {
	b := s.blocks[n]
	pass := max(s.nodes[b.risk.ID].pass, s.open)
	for _, input := range slices.Concat(b.terms, b.sums) {
		if from := s.blocks[input]; from != nil {
			from.holds, pass = from.holds+1, max(pass, s.nodes[input.ID].pass)
		}
	}
	if b.at.Place == WaveRow {
		for row := uint64(b.at.Offset); row < uint64(b.at.Offset+b.bytes); row += frame.RowBytes {
			if pass = max(pass, s.heldTo[row]); s.lastReader[row] != nil {
				pass = max(pass, s.nodes[s.lastReader[row].ID].pass+1)
			}
		}
	}
	b.source = Operand{Place: FrameRow, Offset: int32(n.Imm)}
	for _, row := range slices.Backward(b.sums) {
		if row.Op == ir.WaveRow {
			s.heldTo[row.Imm], b.source = max(s.heldTo[row.Imm], pass), Operand{Place: WaveRow, Offset: int32(row.Imm)}
		}
	}
	n.Args = nil
	s.placeLate(n, pass)
}

// locateBlocks finds room for the blocks of a segment that has been placed, and completes its calls.
func (s *scheduler) locateBlocks() {
	if len(s.blocks) == 0 {
		return
	}
	panels := map[*ir.Node]*block{} // by their rows
	for n, b := range s.blocks {
		for _, row := range b.rows {
			if n.Op == ir.Panel {
				panels[row] = b
			}
		}
	}
	expiring := make([][]*block, len(s.late))
	for pass, late := range s.late {
		for _, n := range late {
			if n.Op == ir.Product {
				b, last := s.blocks[n], pass
				for _, row := range b.rows {
					last = max(last, s.nodes[row.ID].lastPass)
				}
				b.holds, expiring[last] = b.holds+1, append(expiring[last], b)
				s.completeCall(n, b)
			}
		}
		if pass < len(s.passes) {
			for _, n := range s.passes[pass] {
				if n.Op == ir.PanelRow {
					s.locatePanel(panels[n])
				}
			}
		}
		for _, b := range expiring[pass] {
			s.release(b)
		}
	}
}

func (s *scheduler) locatePanel(b *block) {
	s.take(b)
	for i, row := range b.rows {
		row.Op, row.Imm = ir.PutFrameRow, uint64(b.at.Offset)+uint64(i*frame.RowBytes)
	}
}

func (s *scheduler) completeCall(n *ir.Node, b *block) {
	if b.source.Place != WaveRow && len(b.sums) > 0 {
		b.source = s.blocks[b.sums[0]].at
		s.release(s.blocks[b.sums[0]]) // so that the sums may stay where they are
	}
	if b.at.Place == Absent {
		s.take(b)
	}
	for _, row := range b.rows {
		if row.Op, row.Imm, row.Args = ir.FrameRow, uint64(b.at.Offset)+row.Imm, nil; b.at.Place == WaveRow {
			row.Op = ir.WaveRow
		}
	}
	var list []uint32
	for panels := range slices.Chunk(b.terms, 2) {
		left, right := s.blocks[panels[0]], s.blocks[panels[1]]
		for _, term := range n.Tiling.Terms {
			list = append(list, uint32(left.at.Offset+term[0]), uint32(right.at.Offset+term[1]))
		}
		s.release(left)
		s.release(right)
	}
	padded := make([]uint32, 1<<bits.Len(uint(len(list)-1)))
	copy(padded, list)
	terms := s.layout.Constant(padded...)
	s.calls[n] = &call{routine: s.trace.Routines[n.Tiling], risk: b.risk, rows: []Operand{
		routineSource: b.source, routineTarget: b.at, routineFrame: {Place: FrameRow},
		routineTerms: {Place: FrameRow, Offset: terms}, routineTermsEnd: {Place: FrameRow, Offset: terms + int32(4*len(list))},
	}}
}

func (p *products) take(b *block) {
	if p.pools[b.bytes] == nil {
		p.pools[b.bytes] = &pool{size: 1}
	}
	p.inUse += b.bytes
	if p.most = max(p.most, p.inUse); p.most > maxBlockBytes {
		return // the trace is given up
	}
	number := p.pools[b.bytes].take()
	b.at = Operand{Place: FrameRow, Offset: p.layout.Block(int(b.bytes), int(number))}
	p.numbers[b.at.Offset] = number
}

func (p *products) release(b *block) {
	if b.holds--; b.holds == 0 && b.at.Place == FrameRow {
		p.pools[b.bytes].give(p.numbers[b.at.Offset])
		p.inUse -= b.bytes
	}
}

// call runs a routine, which may use every register.
func (a *allocator) call(c *call) {
	for range a.backend.Generals {
		a.generals.take()
	}
	a.machine.Move(generalRegister(routineRisk), a.find(c.risk))
	if c.risk.Op != ir.Const {
		a.generals.used(c.risk)
	}
	a.machine.Call(c.routine, c.rows)
}
