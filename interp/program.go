package interp

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/wavejit/wavejit/isa"
)

// Program is the decoded code of one kernel and its callees. It is safe for concurrent use.
type Program struct {
	Target *isa.Target
	Lanes  int   // the wave size
	Code   Range // host memory that stays in place, unchanged, while the program is used

	// Set these before any code is decoded. Checked sends each stray lane to the Stream, whose readers
	// may excuse it. Weigh, which may be nil, gives what an instruction adds to a Summary's Weight.
	Checked bool
	Weigh   func(*Inst) uint32

	blocks sync.Map // PC to *Block
}

// NewProgram returns a program that decodes code as it is reached.
func NewProgram(target *isa.Target, waveSize int, code Range) *Program {
	return &Program{Target: target, Lanes: waveSize, Code: code}
}

// Block is instructions that always run together: only the last can branch or stop the wave,
// though any can fault. Blocks are immutable, and may overlap.
type Block struct {
	Insts []Inst
}

const longestBlock = 512

// Block returns the instructions from pc to the first that affects control flow, up to the next that
// is Ordered, or to a bounded length. It is never empty: bytes that do not decode become an instruction
// that faults when it runs. The error, for a pc outside the code, is a *Fault that names no wave; see BlockAt.
func (p *Program) Block(pc uint64) (*Block, error) {
	b, ok := p.blocks.Load(pc)
	if !ok {
		if pc%4 != 0 || !p.Code.Holds(pc, 4) {
			return nil, &Fault{Kind: BadPC, PC: pc, Lane: -1}
		}
		b, _ = p.blocks.LoadOrStore(pc, p.decodeBlock(pc))
	}
	return b.(*Block), nil
}

// BlockAt returns the block at w's PC, or a *Fault that names w.
func (p *Program) BlockAt(w *Wave) (*Block, error) {
	b, err := p.Block(w.PC)
	if err != nil {
		return nil, &Fault{Kind: BadPC, PC: w.PC, Group: w.Group.ID, Wave: w.Index, Lane: -1}
	}
	return b, nil
}

// buffers spare each block the copying and the slack of a growing slice.
var buffers = sync.Pool{New: func() any { return new([longestBlock]Inst) }}

func (p *Program) decodeBlock(pc uint64) *Block {
	decoder, err := isa.NewDecoder(p.Target, p.Lanes)
	if err != nil {
		return &Block{Insts: []Inst{p.undecodable(pc, err)}}
	}
	buffer := buffers.Get().(*[longestBlock]Inst)
	defer buffers.Put(buffer)
	insts := buffer[:0]
	for len(insts) < longestBlock && p.Code.Holds(pc, 4) {
		decoded, err := decoder.DecodeToRun(HostBytes(pc, min(p.Code.End-pc, isa.MaxSize)))
		if err != nil {
			insts = append(insts, p.undecodable(pc, err))
			break
		}
		insts = append(insts, Inst{Inst: decoded, PC: pc, program: p})
		in := &insts[len(insts)-1]
		in.prepare()
		if in.ordered && len(insts) > 1 {
			insts = insts[:len(insts)-1]
			break
		}
		if in.Op.Flow() != isa.FlowNone || in.stops {
			break
		}
		pc += uint64(in.Size)
	}
	return &Block{Insts: append([]Inst(nil), insts...)}
}

func (p *Program) undecodable(pc uint64, cause error) Inst {
	detail := fmt.Sprintf("%v: %#08x", cause, binary.LittleEndian.Uint32(HostBytes(pc, 4)))
	return Inst{Inst: isa.Inst{Size: 4}, PC: pc, program: p, run: func(in *Inst, w *Wave) error {
		return &Fault{Kind: IllegalInstruction, PC: in.PC, Group: w.Group.ID, Wave: w.Index, Lane: -1, Detail: detail}
	}}
}
