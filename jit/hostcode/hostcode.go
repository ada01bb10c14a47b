// Package hostcode shows the host code that the JIT makes for guest code. It runs none of it, so
// any back end serves on any machine.
//
// With no wave to follow, it makes the version of a trace that assumes nothing, one block at a time.
// The code that a hot loop ends up running is specialised, and usually much shorter.
package hostcode

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/amd64"
	"github.com/wavejit/wavejit/jit/internal/arm64"
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
	"github.com/wavejit/wavejit/jit/internal/lower"
)

// host is a back end, and the decoder of its instruction set.
type host struct {
	backend *codegen.Backend
	decode  decoder
}

var hosts = map[string]host{
	"avx512": {amd64.AVX512, decodeAMD64},
	"avx2":   {amd64.AVX2, decodeAMD64},
	"neon":   {arm64.NEON, decodeARM64},
}

// Hosts returns the names of all the back ends.
func Hosts() []string { return slices.Sorted(maps.Keys(hosts)) }

// Decode returns the instructions of some code for one of the Hosts.
func Decode(hostName string, code []byte) []Inst { return hosts[hostName].decode.all(code) }

// Guest is some GPU code, and the state in which its waves start.
type Guest struct {
	Target   *isa.Target
	WaveSize int
	Mode     uint32 // the MODE register

	Code       []byte // the whole section, since branches and calls decide which values are live
	Start, End int    // the part of Code to list
}

// Block is a basic block, or a part of one that an interpreted instruction has split.
type Block struct {
	Start, End int    // in Guest.Code
	Host       []Inst // empty if the interpreter runs the block
}

// Inst is a host instruction.
type Inst struct {
	Offset int // in the block's host code
	Bytes  []byte
	Text   string
}

// List calls visit for each block in order, until that fails.
func List(guest Guest, hostName string, visit func(Block) error) error {
	h, known := hosts[hostName]
	if !known {
		return fmt.Errorf("no back end %q: choose %s", hostName, strings.Join(Hosts(), " or "))
	}
	if guest.Start < 0 || guest.End < guest.Start || guest.End > len(guest.Code) {
		return fmt.Errorf("bytes %d to %d are not within the code's %d", guest.Start, guest.End, len(guest.Code))
	}
	// A program wants aligned code that stays in place.
	words := make([]uint32, len(guest.Code)/4+1)
	var pinner runtime.Pinner
	pinner.Pin(&words[0])
	defer pinner.Unpin()
	base := uint64(uintptr(unsafe.Pointer(&words[0])))
	copy(interp.HostBytes(base, uint64(len(guest.Code))), guest.Code)

	program := interp.NewProgram(guest.Target, guest.WaveSize, interp.Range{Start: base, End: base + uint64(len(guest.Code))})
	l := lister{program: program, graph: lower.NewGraph(program), backend: h.backend, mode: guest.Mode}
	for _, insts := range basicBlocks(program, base+uint64(guest.Start), base+uint64(guest.End)) {
		for len(insts) > 0 {
			code, length, err := l.compile(insts)
			start, last := int(insts[0].PC-base), &insts[length-1]
			if err != nil {
				return fmt.Errorf("compiling the code at %#x: %w", start, err)
			}
			if err := visit(Block{start, int(last.PC-base) + int(last.Size), h.decode.all(code)}); err != nil {
				return err
			}
			insts = insts[length:]
		}
	}
	return nil
}

// basicBlocks splits the instructions from pc to end after each branch, and before each one's target.
func basicBlocks(program *interp.Program, pc, end uint64) (blocks [][]interp.Inst) {
	var runs [][]interp.Inst
	targets := map[uint64]bool{}
	for pc < end {
		block, err := program.Block(pc)
		if err != nil {
			break // what is left is no whole word
		}
		n := 0
		for ; n < len(block.Insts) && pc < end; n++ {
			in := &block.Insts[n]
			pc += uint64(in.Size)
			if flow := in.Op.Flow(); flow == isa.FlowJump || flow == isa.FlowConditional || flow == isa.FlowCall {
				targets[pc+uint64(in.Imm)] = true
			}
		}
		runs = append(runs, block.Insts[:n])
	}
	for _, run := range runs {
		start := 0
		for i := 1; i <= len(run); i++ {
			if i == len(run) || targets[run[i].PC] {
				blocks, start = append(blocks, run[start:i]), i
			}
		}
	}
	return blocks
}

type lister struct {
	program *interp.Program
	graph   *lower.Graph
	backend *codegen.Backend
	mode    uint32
	wave    interp.Wave
}

// compile returns the trace for as many of the instructions as one can take, and their number. If
// the first is left to the interpreter, that is one instruction with no code.
func (l *lister) compile(insts []interp.Inst) (code []byte, length int, err error) {
	layout := frame.NewLayout(0)
	recorder := lower.Recorder{
		Graph: l.graph, Host: l.backend.Host, Layout: layout, Link: func(uint64, uint32, bool) int32 { return layout.Link() },
	}
	options := lower.Options{Fail: ir.Exit{Link: layout.Link(), Via: layout.Link()}}
	for options.Length = len(insts); ; options.Length /= 2 {
		r := recorder.Record(l.waveAt(insts), options)
		if r == nil {
			return nil, 1, nil
		}
		code, err = codegen.Compile(r.Trace, l.backend, layout)
		if !errors.Is(err, codegen.ErrTooLarge) || options.Length == 1 {
			return code, r.Length, err
		}
	}
}

// waveAt returns a wave for the recorder to follow, which has all its lanes and no memory. Even the
// general code of a buffer access is for one kind of descriptor, so the wave holds raw ones.
func (l *lister) waveAt(insts []interp.Inst) *interp.Wave {
	const rawBounds = 3 << 28
	w := &l.wave
	*w = interp.Wave{PC: insts[0].PC, Mode: l.mode, Group: &interp.Group{Memory: new(interp.Memory)}}
	for i := range insts {
		if m := &insts[i].Mem; m.Space == isa.Buffer && m.Base.Kind == isa.Scalar {
			w.SGPR[m.Base.Reg+3] = rawBounds
		}
	}
	w.SetPair(isa.EXEC, 1<<l.program.Lanes-1)
	return w
}
