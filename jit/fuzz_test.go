//go:build linux

package jit

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// The guest gets the odd pages of an arena. The even ones are the host's, and must stay as they are.
const (
	page        = 4096
	globalPage  = 1
	ldsPage     = 3
	scratchPage = 5
	arenaPages  = 7
	hostsByte   = 0xa5
)

var fuzzPools sync.Map // by processor: its valid instructions, by class

func fuzzPool(t *testing.T, p processor) [][][]byte {
	if pool, made := fuzzPools.Load(p); made {
		return pool.([][][]byte)
	}
	d, pool := p.decoder(t), make([][][]byte, 256)
	for code := range d.Samples(rand.New(rand.NewPCG(1, 1))) {
		in, err := d.Decode(code)
		require.NoError(t, err)
		pool[in.Class()] = append(pool[in.Class()], code)
	}
	pool = slices.DeleteFunc(pool, func(class [][]byte) bool { return class == nil })
	fuzzPools.Store(p, pool)
	return pool
}

// randomCode has a valid instruction for each three bytes of choices, and then flips the bits of damage.
func randomCode(pool [][][]byte, choices, damage []byte) (code []byte) {
	const longest = 100
	for i := 0; i+3 <= min(len(choices), 3*longest); i += 3 {
		class := pool[int(choices[i])%len(pool)]
		code = append(code, class[(int(choices[i+1])<<8|int(choices[i+2]))%len(class)]...)
	}
	for i := range min(len(code), len(damage)) {
		code[i] ^= damage[i]
	}
	return code
}

// aimAtEdges fills the registers with small offsets, and with pointers to near the ends of a range.
func aimAtEdges(random *rand.Rand, w *interp.Wave, lanes int, global interp.Range) {
	pointer := func() uint64 {
		return [...]uint64{0, page, global.Start, global.Start + page/2, global.End, uint64(edgeValue(random))}[random.IntN(6)] -
			random.Uint64N(2)*random.Uint64N(80)*4
	}
	for reg := 0; reg < 32; reg += 2 {
		w.SetPair(reg, pointer())
		first, stride := pointer(), uint64([...]int{0, 1, 4, 4, 8, 16, -4, 68}[random.IntN(8)])
		for lane := range uint64(lanes) {
			at := first + stride*lane
			w.VGPR[reg][lane], w.VGPR[reg+1][lane] = uint32(at), uint32(at>>32)
		}
	}
	w.SetPair(isa.EXEC, randomExec(random, lanes))
}

// FuzzRandomCode runs any code at all. It may fault, but not harm the host.
func FuzzRandomCode(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 60 {
		choices := make([]byte, 240)
		_, _ = random.Read(choices) // it cannot fail
		f.Add(uint8(i), uint64(i), choices, choices[:i%3*8])
	}
	f.Fuzz(func(t *testing.T, variant uint8, state uint64, choices, damage []byte) {
		if len(hosts) == 0 {
			t.Skip("this machine has no back end")
		}
		h, err := findHost(Hosts()[int(variant)%len(hosts)])
		require.NoError(t, err)
		p := processors[int(variant)%len(processors)]
		code := randomCode(fuzzPool(t, p), choices, damage)
		codeAt, text := guestBytes(t, 0, len(code)+4)
		copy(text, code)
		program := interp.NewProgram(p.target(t), p.lanes, codeAt)

		at, arena := guestBytes(t, 0, arenaPages*page)
		copy(arena, bytes.Repeat([]byte{hostsByte}, len(arena)))
		pageAt := func(i uint64) interp.Range { return interp.Range{Start: at.Start + i*page, End: at.Start + (i+1)*page} }
		g := newGroup(program, 1, new(interp.Memory))
		g.Memory.Map(pageAt(globalPage))
		g.LDS, g.Waves[0].Scratch = arena[ldsPage*page:][:page:page], pageAt(scratchPage)

		engine, w := newCache(program, h, eager).NewEngine(), g.Waves[0]
		for round := range 24 { // most code faults soon, so start in several places, each more than once
			random := rand.New(rand.NewPCG(state, uint64(round)))
			w.PC, w.Status, w.Mode = codeAt.Start+uint64(round%6*len(code)/6)&^3, interp.Running, ieeeMode
			aimAtEdges(random, w, p.lanes, pageAt(globalPage))
			if _, err := engine.Run(g, 2000); err != nil {
				require.ErrorAs(t, err, new(*interp.Fault))
			}
		}
		for i := 0; i < arenaPages; i += 2 {
			require.Equal(t, page, bytes.Count(arena[i*page:][:page], []byte{hostsByte}), "page %d:\n%s", i, listing(program, codeAt.Start))
		}
	})
}
