//go:build linux

package jit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// world is the memory that random kernels run in.
type world struct {
	program       *interp.Program
	group         *interp.Group
	globalAt      interp.Range
	global, stack []byte
	contents      []byte // what memories start out with
	finish        func(interp.Engine, *interp.Group) error
}

const worldWaves = 3

func newWorld(t *testing.T, program *interp.Program) *world {
	w := &world{program: program, group: newGroup(program, worldWaves, new(interp.Memory)), finish: finish}
	// Global memory straddles a multiple of 4 GiB, so that addresses carry into their high halves.
	w.globalAt, w.global = guestBytes(t, 0x7e<<32-4096, globalBytes)
	perWave := uint64(scratchBytes * program.Lanes)
	var stackAt interp.Range
	stackAt, w.stack = guestBytes(t, 0, worldWaves*int(perWave))
	w.group.Memory.Map(w.globalAt)
	w.group.Memory.Map(stackAt)
	w.group.LDS = make([]byte, ldsBytes, 2*ldsBytes) // with room enough that the engine keeps it
	for i, wave := range w.group.Waves {
		wave.Scratch.Start = stackAt.Start + uint64(i)*perWave
		wave.Scratch.End = wave.Scratch.Start + perWave
	}
	r := rand.New(rand.NewPCG(*seed, 1))
	for len(w.contents) < globalBytes {
		w.contents = binary.LittleEndian.AppendUint32(w.contents, edgeValue(r))
	}
	return w
}

// run starts a kernel from the state that a number stands for, and returns all of memory after it.
func (w *world) run(e interp.Engine, pc, state uint64) ([]byte, error) {
	r := rand.New(rand.NewPCG(*seed, state))
	memories := [][]byte{w.global, w.stack, w.group.LDS}
	for _, memory := range memories {
		copy(memory, w.contents)
	}
	restart(w.group, w.program, pc)
	var parameters [6]uint32
	for i := range parameters {
		if parameters[i] = uint32(i * i * 4); r.IntN(4) == 0 {
			parameters[i] = [...]uint32{r.Uint32N(300), 64 * r.Uint32N(8), edgeValue(r), 1<<31 - r.Uint32N(200), -r.Uint32N(200)}[r.IntN(5)]
		}
	}
	for _, wave := range w.group.Waves {
		clear(wave.SGPR[:isa.EXEC])
		clear(wave.VGPR[1:24])
		for i := range 8 {
			for lane := range w.program.Lanes {
				wave.VGPR[8+i][lane] = edgeValue(r)
			}
		}
		const swizzled, ownLaneOf64, dwordFormat = 1 << 63, 1<<23 | 3<<21, 4 << 15
		wave.SetPair(0, w.globalAt.Start)
		copy(wave.SGPR[2:], parameters[:])
		wave.SetPair(8, w.globalAt.Start|r.Uint64N(2)<<52) // a stride means nothing without an index
		wave.SGPR[11] = dwordFormat
		wave.SGPR[10] = [...]uint32{100 << 10, 2000, 4098}[r.IntN(3)]
		wave.SetPair(12, wave.Scratch.Start|swizzled)
		wave.SGPR[14], wave.SGPR[15] = 1<<32-1, ownLaneOf64|dwordFormat
		if r.IntN(6) == 0 {
			wave.SetPair(isa.EXEC, randomExec(r, w.program.Lanes))
		}
	}
	err := w.finish(e, w.group)
	return slices.Concat(memories...), err
}

// compare runs the kernel at pc on both engines, and says how they differ, if they do. It is not
// valid if the interpreter cannot finish it.
func (w *world) compare(h *host, p policy, pc uint64) (difference string, valid bool) {
	program := interp.NewProgram(w.program.Target, w.program.Lanes, w.program.Code)
	reference, engine := interp.NewInterpreter(program), newCache(program, h, p).NewEngine()
	for state := range uint64(6) {
		want, err := w.run(reference, pc, state)
		if err != nil {
			return err.Error(), false
		}
		got, err := w.run(engine, pc, state)
		switch counts := drain(engine); {
		case err != nil:
			return err.Error(), true
		case !bytes.Equal(got, want):
			at := 0
			for got[at] == want[at] {
				at++
			}
			return fmt.Sprintf("state %d: byte %#x is %#x, want %#x", state, at, got[at], want[at]), true
		case !maps.Equal(counts.byPC, drain(reference).byPC):
			return fmt.Sprintf("state %d: the counts differ", state), true
		case counts.compiled == 0:
			return "nothing was compiled", false
		}
	}
	return "", true
}

// shrink blanks the instructions of a kernel that are not needed for the engines to differ.
func (w *world) shrink(h *host, p policy, pc uint64) string {
	const nop = "\x00\x00\x80\xbf"
	var insts [][]byte
	for at := pc; ; {
		block, _ := w.program.Block(at)
		if block.Insts[0].Op == isa.SEndpgm {
			break
		}
		insts = append(insts, interp.HostBytes(at, uint64(block.Insts[0].Size)))
		at += uint64(block.Insts[0].Size)
	}
	for range 2 {
		for _, code := range slices.Backward(insts) {
			kept := bytes.Clone(code)
			copy(code, strings.Repeat(nop, 3))
			if difference, valid := w.compare(h, p, pc); difference == "" || !valid {
				copy(code, kept)
			}
		}
	}
	difference, _ := w.compare(h, p, pc)
	return difference + "\n" + listing(interp.NewProgram(w.program.Target, w.program.Lanes, w.program.Code), pc)
}

func TestRandomPrograms(t *testing.T) {
	const spacing = 8192
	cramped := eager // short traces, and a cache that keeps starting afresh
	cramped.traceLength, cramped.maxBytes = 7, 4096
	eachHost(t, func(t *testing.T, h *host) {
		for i, p := range []processor{{"gfx900", 64}, {"gfx942", 64}} {
			kernels := randomKernels(t, p, uint64(i), 100**effort)
			w := newWorld(t, load(t, p, strings.Join(kernels, ".p2align 13\n")))
			for k, text := range kernels {
				pc, policy := w.program.Code.Start+uint64(k*spacing), [...]policy{eager, eager, eager, unspecialised, cramped}[k%5]
				difference, valid := w.compare(h, policy, pc)
				require.True(t, valid, "%s\n%s", difference, text)
				if difference != "" {
					t.Fatalf("%v, kernel %d: %s", p, k, w.shrink(h, policy, pc))
				}
			}
		}
	})
}

// randomKernels returns the source of count kernels, from one stream of the run's seed.
func randomKernels(t *testing.T, p processor, stream uint64, count int) []string {
	t.Helper()
	kernels := make([]string, count)
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, stream)), target: p.target(t)}
	for k := range kernels {
		g.Reset()
		g.kernel()
		kernels[k] = g.String()
	}
	return kernels
}
