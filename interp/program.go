package interp

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/wavejit/wavejit/isa"
)

// Program is the code of a module, decoded as it is reached. It is safe for concurrent use.
type Program struct {
	Target *isa.Target
	Lanes  int   // the wave size
	Code   Range // host memory that stays in place, unchanged, while the program is used

	// Checked sends each stray lane to the Stream, whose readers may excuse it. Set it before any code is decoded.
	Checked bool

	// Callee, which may be nil, finds the other code that holds an address, for calls through pointers.
	// That too must stay as it is while the program is used.
	Callee func(pc uint64) (Range, bool)

	mu      sync.Mutex
	pages   map[uint64][]*Block // by address
	insts   int
	callees []Range // in the order in which they were reached
}

// NewProgram returns a program that decodes code as it is reached.
func NewProgram(target *isa.Target, waveSize int, code Range) *Program {
	return &Program{Target: target, Lanes: waveSize, Code: code, pages: map[uint64][]*Block{}}
}

// Block is instructions that always run together: only the last can branch or stop the wave,
// though any can fault. Blocks are immutable. One that begins inside another is the rest of it.
type Block struct {
	Insts []Inst
}

// A block lies within a page of the code. So it ends at the same place wherever it is entered.
const (
	pageBytes    = 2048
	longestBlock = pageBytes / 4
)

// codeAt returns the code that has an instruction's room at pc, which is empty if there is none.
func (p *Program) codeAt(pc uint64) Range {
	if p.Code.Holds(pc, 4) {
		return p.Code
	}
	for _, code := range p.callees {
		if code.Holds(pc, 4) {
			return code
		}
	}
	return Range{}
}

func (p *Program) pageOf(pc uint64) uint64 { return pc - (pc-p.codeAt(pc).Start)%pageBytes }

// Offset numbers the program's instructions: from the start of its own code, and on through that of each callee.
func (p *Program) Offset(pc uint64) uint64 {
	if p.Code.Holds(pc, 4) {
		return pc - p.Code.Start
	}
	var before uint64
	for _, code := range p.allCode() {
		if code.Holds(pc, 4) {
			return before + pc - code.Start
		}
		before += code.End - code.Start
	}
	return pc
}

// Address is the inverse of Offset.
func (p *Program) Address(offset uint64) uint64 {
	for _, code := range p.allCode() {
		if offset < code.End-code.Start {
			return code.Start + offset
		}
		offset -= code.End - code.Start
	}
	return 0
}

func (p *Program) allCode() []Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]Range{p.Code}, p.callees...)
}

// reaches reports whether pc is in the code, or in a callee's.
func (p *Program) reaches(pc uint64) bool {
	if p.codeAt(pc) == (Range{}) && p.Callee != nil {
		if code, found := p.Callee(pc); found && code.Holds(pc, 4) {
			p.callees = append(p.callees, code)
		}
	}
	return p.codeAt(pc) != Range{}
}

// Block returns the instructions from pc to the first that affects control flow, up to the next that
// is Ordered, or to a bounded length. It is never empty: bytes that do not decode become an instruction
// that faults when it runs. The error, for a pc outside the code, is a *Fault that names no wave; see BlockAt.
func (p *Program) Block(pc uint64) (*Block, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pc%4 != 0 || !p.reaches(pc) {
		return nil, &Fault{Kind: BadPC, PC: pc, Lane: -1}
	}
	if known := p.find(pc); known != nil {
		return known, nil
	}
	b := p.decodeBlock(pc)
	// Were a long block found from its end backward, as nested branches do it, every entry would copy it.
	if p.find(b.last().PC) != nil {
		p.sweep(pc)
		if swept := p.find(pc); swept != nil {
			return swept, nil
		}
	}
	p.keep(b)
	return b, nil
}

func (p *Program) find(pc uint64) *Block {
	for _, b := range slices.Backward(p.pages[p.pageOf(pc)]) {
		if rest := b.from(pc); rest != nil {
			return rest
		}
	}
	return nil
}

func (p *Program) keep(b *Block) {
	page := p.pageOf(b.Insts[0].PC)
	p.pages[page], p.insts = append(p.pages[page], b), p.insts+len(b.Insts)
}

// sweep decodes up to pc from the last block before it in its page. It may begin in the middle of an
// instruction, or in data, which only makes instructions that nobody asks for.
func (p *Program) sweep(pc uint64) {
	at := p.pageOf(pc)
	for _, b := range p.pages[p.pageOf(pc)] {
		if b.end() <= pc {
			at = max(at, b.end())
		}
	}
	for at <= pc {
		b := p.decodeBlock(at)
		p.keep(b)
		at = b.end()
	}
}

func (b *Block) last() *Inst { return &b.Insts[len(b.Insts)-1] }
func (b *Block) end() uint64 { return b.last().PC + uint64(b.last().Size) }

// from returns the rest of b from its instruction at pc, or nil if it has none there.
func (b *Block) from(pc uint64) *Block {
	switch first := b.Insts[0].PC; {
	case pc == first:
		return b
	case pc < first || pc > b.last().PC:
		return nil
	}
	if at := sort.Search(len(b.Insts), func(i int) bool { return b.Insts[i].PC >= pc }); b.Insts[at].PC == pc {
		return &Block{Insts: b.Insts[at:]}
	}
	return nil
}

// Size returns about how many bytes the decoded code takes.
func (p *Program) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.insts * int(unsafe.Sizeof(Inst{}))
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
	insts, code := buffer[:0], p.codeAt(pc)
	for end := p.pageOf(pc) + pageBytes; pc < end && code.Holds(pc, 4); {
		decoded, err := decoder.DecodeToRun(HostBytes(pc, min(code.End-pc, isa.MaxSize)))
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
