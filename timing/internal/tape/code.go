// Package tape keeps what timing needs of a wave's events: the blocks that ran, the cache lines that
// they touched, and their LDS bank conflicts.
package tape

import (
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/cost"
)

// Op is an instruction with its cost.
type Op struct {
	cost.Cost

	// Lingers says that its result comes after the wave could issue again. Bit n of Needs is set if it reads the
	// result that lingered n+1 such ops ago, within its block.
	Lingers bool
	Needs   uint8

	NewLine bool  // fetching it touches a line that the one before did not
	ID      int32 // counts the ops of a Code from zero
	Site    int32 // the same for those that access memory
	Inst    *interp.Inst

	*Operands
}

// Block is ops that run together. Only the first can be Ordered.
type Block struct {
	Ops     []Op
	PC, End uint64
	LastID  int32 // the highest of its ops
	Sketch

	index BlockID
	next  [2]atomic.Pointer[Block] // by falling through, and by the latest jump
}

// BlockID counts the blocks of a Code from zero. Tapes hold it in place of a pointer, which the garbage
// collector would have to follow.
type BlockID int32

// Index finds blocks without taking their Code's lock each time. It is for one thread.
type Index struct {
	*Code
	known []*Block
}

// Block returns one that a tape of the Code names.
func (x *Index) Block(id BlockID) *Block {
	if int(id) >= len(x.known) {
		x.known = x.Blocks()
	}
	return x.known[id]
}

// Code holds the priced blocks of one program. It is safe for concurrent use.
type Code struct {
	cost.Table

	start Block // stands before the first of every wave

	mu     sync.Mutex
	blocks map[uint64]*Block
	listed []*Block // by BlockID
	byID   []*Op
	ids    map[uint64]int32 // by PC, since blocks overlap
	sites  []*Op
	bytes  int
	jumps  []Jump
	jumped map[Jump]bool
}

// NewCode returns a Code that prices blocks as they are reached.
func NewCode(table cost.Table) *Code {
	return &Code{Table: table, blocks: map[uint64]*Block{}, ids: map[uint64]int32{}, jumped: map[Jump]bool{}}
}

// Ops returns the ops seen so far, by ID.
func (c *Code) Ops() []*Op {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID
}

// Sites returns the ops seen so far that access memory, by Site.
func (c *Code) Sites() []*Op {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sites
}

// Blocks returns those seen so far, by BlockID.
func (c *Code) Blocks() []*Block {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listed
}

// Bytes returns the size of the code seen so far.
func (c *Code) Bytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// follow returns the block at pc, which a wave has run. from is the block that it ran before, or nil.
func (c *Code) follow(from *Block, pc uint64) *Block {
	if from == nil {
		from = &c.start
	}
	for i := range from.next {
		if b := from.next[i].Load(); b != nil && b.PC == pc {
			return b
		}
	}
	b := c.lookUp(pc)
	if from != &c.start {
		c.noteJump(from.Ops[len(from.Ops)-1].Inst, pc)
	}
	if pc == from.End {
		from.next[0].Store(b)
	} else {
		from.next[1].Store(b)
	}
	return b
}

func (c *Code) noteJump(in *interp.Inst, target uint64) {
	if flow := in.Op.Flow(); flow != isa.FlowCall && flow != isa.FlowIndirectCall && flow != isa.FlowIndirect {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if jump := (Jump{in.PC, target}); !c.jumped[jump] {
		c.jumped[jump], c.jumps = true, append(c.jumps, jump)
	}
}

// Ran reports whether the instruction at pc has been seen.
func (c *Code) Ran(pc uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, seen := c.ids[pc]
	return seen
}

// Jump is a call, or a jump through a register.
type Jump struct{ From, To uint64 }

// Jumps returns those seen so far.
func (c *Code) Jumps() []Jump {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.jumps
}

func (c *Code) lookUp(pc uint64) *Block {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.blocks[pc]; b != nil {
		return b
	}
	decoded, _ := c.Program.Block(pc) // it has run, so it is there
	b := &Block{PC: pc, Ops: c.price(decoded.Insts), index: BlockID(len(c.blocks))}
	for i := range b.Ops {
		op := &b.Ops[i]
		id, seen := c.ids[op.Inst.PC]
		if !seen {
			id = int32(len(c.byID))
			c.ids[op.Inst.PC], c.byID = id, append(c.byID, op)
			c.bytes += int(op.Inst.Size)
			if op.Accesses {
				op.Site, c.sites = int32(len(c.sites)), append(c.sites, op)
			}
		}
		op.Site = c.byID[id].Site
		op.ID, b.LastID, b.End = id, max(b.LastID, id), op.Inst.PC+uint64(op.Inst.Size)
	}
	b.Sketch = c.sketch(b.Ops)
	c.blocks[b.PC], c.listed = b, append(c.listed, b)
	return b
}

func (c *Code) price(insts []interp.Inst) []Op {
	ops, operands := make([]Op, len(insts)), make([]Operands, len(insts))
	var lingering []Results
	line, gpu := uint64(c.GPU.L1.Line), c.GPU
	for i := range insts {
		in, op := &insts[i], &ops[i]
		operands[i] = operandsOf(in)
		*op = Op{Cost: c.Of(in), Inst: in, Operands: &operands[i], NewLine: i == 0 || in.PC/line != insts[i-1].PC/line}
		for back := range min(len(lingering), Window) {
			if op.Reads(lingering[len(lingering)-1-back]) {
				op.Needs |= 1 << back
			}
		}
		op.Lingers = op.Class == cost.Matrix || op.Class == cost.Vector && gpu.VALU.Latency > max(int(op.Cycles), gpu.CU.IssueCycles)
		if op.Lingers {
			lingering = append(lingering, op.Results)
		}
	}
	return ops
}
