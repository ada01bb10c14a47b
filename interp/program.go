package interp

import (
	"sync"

	"github.com/wavejit/wavejit/isa"
)

// Program is the decoded code of one kernel and its callees. It is safe for concurrent use.
type Program struct {
	Target *isa.Target
	Lanes  int   // the wave size
	Code   Range // host memory that stays in place, unchanged, while the program is used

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

// Block returns the instructions from pc to the first that affects control flow, or to a bounded
// length. It is never empty: bytes that do not decode become an instruction that faults when it
// runs. The error, for a pc outside the code, is a *Fault that names no wave; see BlockAt.
func (p *Program) Block(pc uint64) (*Block, error) {
	if b, ok := p.blocks.Load(pc); ok {
		return b.(*Block), nil
	}
	return nil, &Fault{Kind: BadPC, PC: pc, Lane: -1}
}

// BlockAt returns the block at w's PC, or a *Fault that names w.
func (p *Program) BlockAt(w *Wave) (*Block, error) {
	b, err := p.Block(w.PC)
	if err != nil {
		return nil, &Fault{Kind: BadPC, PC: w.PC, Group: w.Group.ID, Wave: w.Index, Lane: -1}
	}
	return b, nil
}

// Inst is an instruction that is ready to run.
type Inst struct {
	isa.Inst
	PC uint64

	run func(*Inst, *Wave) error
}

// Execute runs the instruction on w, whatever w's PC, and leaves the PC at the next one to run.
// It may change w's Status. The error is a *Fault.
func (in *Inst) Execute(w *Wave) error {
	return in.run(in, w)
}

// Text returns the instruction's assembly text.
func (in *Inst) Text() string { return "" }

// Words is the data of one lane's access, lowest dword first.
type Words [4]uint32

// AccessLane performs one lane's part of a vector Load, Store or Atomic. addr is complete, offsets
// included: a host address for Global and unswizzled Buffer, a flat address for Flat, and an offset
// for Private and LDS. data and second stand for Src[0] and Src[1]. The result is what was loaded,
// extended to a dword if narrow. No register changes. The error is a *Fault.
func (in *Inst) AccessLane(w *Wave, lane int, addr uint64, data, second Words) (Words, error) {
	return Words{}, in.fault(w, Unsupported, "")
}

// Workspace holds what instructions need only while they run.
type Workspace struct {
	// Access describes the last memory instruction that ran.
	Access Access
}

// Access is the addresses that one memory instruction touched.
type Access struct {
	// Global and LDS are the lanes that went to each memory. Scratch counts as global. A scalar
	// access is lane 0's. Lanes that a range check dropped are in neither.
	Global, LDS uint64

	Addr  [MaxLanes]uint64 // a host address, or an offset into LDS
	Bytes int              // for each lane

	// Swizzled is the global lanes whose dwords lie Stride bytes apart, as scratch's do.
	Swizzled, Stride uint64
}
