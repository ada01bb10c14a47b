//go:build linux

package jit

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// The memories of TestEveryAccess. Accesses start from the middle of the global one.
const (
	accessibleBytes = 64 << 10
	accessibleLDS   = 4 << 10
)

// laneValues fills a register with multiples of a unit: regular, swizzled or random, and at times far out.
func laneValues(r *rand.Rand, row *interp.Row, unit, limit uint32, far bool) {
	first, stride, kind := r.Uint32N(limit), r.Uint32N(6), r.IntN(4)
	for lane := range uint32(len(row)) {
		value := [...]uint32{first + lane*stride, first + lane%4*stride + lane/4*32, first + (lane ^ lane>>3), r.Uint32N(limit)}[kind]
		if row[lane] = value * unit; far && r.IntN(4) == 0 {
			row[lane] |= 1 << 31
		}
	}
}

// aim gives an access's operands values with which most of its lanes reach memory.
func aim(r *rand.Rand, w *interp.Wave, in *interp.Inst, target *isa.Target, middle uint64) {
	m, unit := &in.Mem, uint32([...]int{1, 4, 8, 16, 16}[r.IntN(5)])
	if in.Op == isa.Atomic || in.Op == isa.Store && m.Space == isa.Buffer {
		unit = 16 // where a range check cuts lanes short, it is open which of two that overlap wins
	}
	set := func(op *isa.Operand, words ...uint32) {
		if op.Kind == isa.Scalar {
			copy(w.SGPR[op.Reg:][:op.Dwords], words)
		}
	}
	w.SGPR[isa.M0] = 4 * r.Uint32N(accessibleLDS/4)
	set(&m.SOffset, 16*r.Uint32N(8))
	start := middle - uint64(m.Offset)
	if m.Index.Kind == isa.Vector {
		laneValues(r, &w.VGPR[m.Index.Reg], 1, 40, false)
	}
	if m.Addr.Kind == isa.Vector {
		row := &w.VGPR[m.Addr.Reg]
		laneValues(r, row, unit, 200, m.Space != isa.Global && r.IntN(4) == 0)
		for lane := range row {
			if m.Space == isa.LDS || m.Space == isa.Buffer {
				row[lane] -= uint32(m.Offset)
			} else if m.Addr.Dwords == 2 {
				w.VGPR[m.Addr.Reg+1][lane], row[lane] = uint32((start+uint64(row[lane]))>>32), uint32(start)+row[lane]
			}
		}
	}
	if m.Space != isa.Buffer {
		set(&m.Base, uint32(start), uint32(start>>32))
		return
	}
	stride, swizzle := uint32([...]int{0, 0, 16, 32, 48}[r.IntN(5)]), uint32(0)
	if r.IntN(5) == 0 {
		swizzle = 1 << 31
		if target.Generation >= isa.GFX11 {
			swizzle = 1 << 30
		}
	}
	const dwordElements, someFormat = 1 << 19, 4 << 15
	flags := dwordElements | r.Uint32()&(3<<28|3<<21) | r.Uint32N(5)/4<<23
	if flags>>23&1 == 0 || target.Generation >= isa.GFX10 {
		flags |= someFormat
	}
	set(&m.Base, uint32(middle), uint32(middle>>32)|stride<<16|swizzle, [...]uint32{1 << 20, r.Uint32N(2000), r.Uint32N(60)}[r.IntN(3)], flags)
}

// TestEveryAccess runs each vector memory instruction, with every kind of descriptor and of address.
func TestEveryAccess(t *testing.T) {
	eachProcessor(t, func(b *bench) {
		at, global := guestBytes(b.T, 0, accessibleBytes)
		contents := make([]byte, 0, accessibleBytes)
		for len(contents) < accessibleBytes { // no NaNs, whose payloads may differ
			contents = binary.LittleEndian.AppendUint32(contents, b.random.Uint32()&0xbfffbfff>>(7*b.random.IntN(2)))
		}
		for _, g := range []*interp.Group{b.got, b.want} {
			g.LDS = make([]byte, accessibleLDS)
			g.Memory.Map(at)
		}
		run := func(e interp.Engine, g *interp.Group, in *interp.Inst, state uint64) (memory []byte, err error) {
			r, w := rand.New(rand.NewPCG(state, 0)), g.Waves[0]
			b.randomise(r, w, [...]uint32{ieeeMode, 0x3c0, 0x330}[state%3])
			for i := range len(usedRows) * b.lanes {
				w.VGPR[usedRows[i/b.lanes]][i%b.lanes] &= 0xbfffbfff
			}
			aim(r, w, in, b.target(b.T), at.Start+accessibleBytes/4)
			copy(global, contents)
			copy(g.LDS, contents)
			err = finish(e, g)
			return slices.Concat(global, g.LDS), err
		}
		ran, tried := 0, 0
		for range *effort {
			for _, s := range b.samplesOf(func(in *interp.Inst) bool {
				return in.Mem.Space != isa.NoSpace && in.Mem.Space != isa.Private && !isFormatted(in) && in.Class() != isa.ClassScalarMemory
			}) {
				if s.Op == isa.Atomic && b.random.IntN(3) > 0 && s.Mem.Atomic != isa.AtomicAdd {
					continue // they are many, and alike
				}
				program := b.program([]sample{s})
				reference, engine := interp.NewInterpreter(program), newCache(program, b.host, eager).NewEngine()
				for range 4 {
					state := b.random.Uint64()
					want, fault := run(reference, b.want, s.Inst, state)
					got, err := run(engine, b.got, s.Inst, state)
					require.Equal(b, fault == nil, err == nil, "%s: %v, want %v", s.String(), err, fault)
					if tried++; fault == nil {
						ran++
						_, difference := differ(b.got.Waves[0], b.want.Waves[0], s.Inst)
						require.Empty(b, difference, s.String())
						require.True(b, bytes.Equal(got, want), "memory differs after %s", s.String())
					}
				}
			}
		}
		require.Greater(b, 2*ran, tried, "most accesses faulted")
	})
}
