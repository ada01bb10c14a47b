//go:build linux

package jit

import (
	"bytes"
	"encoding/binary"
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
}

const worldWaves = 3

func newWorld(t *testing.T, program *interp.Program) *world {
	w := &world{program: program, group: newGroup(program, worldWaves, new(interp.Memory))}
	// Global memory straddles a multiple of 4 GiB, so that addresses carry into their high halves.
	w.globalAt, w.global = guestBytes(t, 0x7e<<32-4096, globalBytes)
	perWave := uint64(scratchBytes * program.Lanes)
	var stackAt interp.Range
	stackAt, w.stack = guestBytes(t, 0, worldWaves*int(perWave))
	w.group.Memory.Map(w.globalAt)
	w.group.Memory.Map(stackAt)
	w.group.LDS = make([]byte, ldsBytes)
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
func (w *world) run(t *testing.T, e interp.Engine, pc, state uint64) []byte {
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
		const swizzled, ownLaneOf64 = 1 << 63, 1<<23 | 3<<21
		wave.SetPair(0, w.globalAt.Start)
		copy(wave.SGPR[2:], parameters[:])
		wave.SetPair(8, w.globalAt.Start)
		wave.SGPR[10] = [...]uint32{100 << 10, 2000, 4098}[r.IntN(3)]
		wave.SetPair(12, wave.Scratch.Start|swizzled)
		wave.SGPR[14], wave.SGPR[15] = 1<<32-1, ownLaneOf64
		if r.IntN(6) == 0 {
			wave.SetPair(isa.EXEC, randomExec(r, w.program.Lanes))
		}
	}
	require.NoError(t, finish(e, w.group), listing(w.program, pc))
	return slices.Concat(memories...)
}

func TestRandomPrograms(t *testing.T) {
	const spacing = 8192
	cramped := eager // short traces, and a cache that keeps starting afresh
	cramped.traceLength, cramped.maxBytes = 7, 4096
	eachHost(t, func(t *testing.T, h *host) {
		for i, p := range []processor{{"gfx900", 64}, {"gfx942", 64}} {
			kernels := make([]string, 100**effort)
			g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(i))), target: p.target(t)}
			for k := range kernels {
				g.Reset()
				g.kernel()
				kernels[k] = g.String()
			}
			w := newWorld(t, load(t, p, strings.Join(kernels, ".p2align 13\n")))
			for k, text := range kernels {
				pc := w.program.Code.Start + uint64(k*spacing)
				reference := interp.NewInterpreter(w.program)
				engine := newCache(w.program, h, [...]policy{eager, eager, eager, unspecialised, cramped}[k%5]).NewEngine()
				for state := range uint64(6) {
					want, got := w.run(t, reference, pc, state), w.run(t, engine, pc, state)
					if !bytes.Equal(got, want) {
						at := 0
						for got[at] == want[at] {
							at++
						}
						t.Fatalf("%v, kernel %d, state %d: byte %#x is %#x, want %#x\n%s", p, k, state, at, got[at], want[at], text)
					}
					counts := drain(engine)
					require.Equal(t, drain(reference).byPC, counts.byPC, text)
					require.Greater(t, counts.compiled, counts.total*8/10, text)
				}
			}
		}
	})
}
