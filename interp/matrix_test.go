package interp_test

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// scramble gives 16 bits for each item of each lane of the operands A, B, C, the sparsity indices,
// and the weights of the checksum, which are numbered in that order.
func scramble(operand, lane, item int) uint64 {
	x := uint64(uint32(operand*4099+lane*131+item+1) * 2654435761)
	return x * x >> 29 & 0xffff
}

var elementFormats = map[isa.Type]*fp.Format{
	isa.F64: fp.F64, isa.F32: fp.F32, isa.XF32: fp.F32, isa.F16: fp.F16, isa.BF16: fp.BF16, isa.FP8: fp.E4M3, isa.BF8: fp.E5M2,
	isa.FP8UZ: fp.E4M3FNUZ, isa.BF8UZ: fp.E5M2FNUZ, isa.FP6: fp.E2M3, isa.BF6: fp.E3M2, isa.FP4: fp.E2M1,
}

func elementSize(t isa.Type) int {
	if f := elementFormats[t]; f != nil {
		return int(f.Bits)
	}
	return map[isa.Type]int{isa.I32: 32, isa.I8: 8, isa.U8: 8, isa.I4: 4, isa.U4: 4}[t]
}

// fillItems sets each item of an operand's registers.
func (m *machine) fillItems(op isa.Operand, size int, value func(lane, item int) uint64) {
	for lane := range m.program.Lanes {
		for bit := range 32 * int(op.Dwords) {
			m.VGPR[int(op.Reg)+bit/32][lane] |= uint32(value(lane, bit/size)>>(bit%size)&1) << (bit % 32)
		}
	}
}

func (m *machine) fillMatrix(op isa.Operand, number, distinctLanes int) {
	m.fillItems(op, elementSize(op.Type), func(lane, item int) uint64 {
		v := scramble(number, lane%distinctLanes, item) % 4
		switch f := elementFormats[op.Type]; f {
		case nil:
			return v
		case fp.F64:
			return math.Float64bits(float64(v))
		default:
			return uint64(f.Encode(float64(v), fp.Nearest))
		}
	})
}

func (m *machine) checksum(op isa.Operand) (sum uint64) {
	size := elementSize(op.Type)
	for lane := range m.program.Lanes {
		for item := range 32 * int(op.Dwords) / size {
			reg := int(op.Reg) + item*size/32
			bits := m.VGPR[reg][lane] >> (item * size % 32)
			v := float64(bits)
			if f := elementFormats[op.Type]; f == fp.F64 {
				v = math.Float64frombits(uint64(m.VGPR[reg+1][lane])<<32 | uint64(bits))
			} else if f != nil {
				v = f.Decode(bits)
			}
			sum += uint64(v) * scramble(4, lane, item)
		}
	}
	return sum
}

func TestMatrixProducts(t *testing.T) {
	text, err := os.ReadFile("testdata/products.txt")
	require.NoError(t, err)
	type batch struct{ target, lanes string }
	codes, sums := map[batch][]string{}, map[batch][]string{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(strings.TrimSpace(line), " ", 4); fields[0] != "#" {
			b := batch{fields[0], fields[1]}
			sums[b], codes[b] = append(sums[b], fields[2]), append(codes[b], fields[3])
		}
	}
	for b := range codes {
		lanes, err := strconv.Atoi(b.lanes)
		require.NoError(t, err)
		for i, p := range assemble(t, b.target, lanes, codes[b]...) {
			block, err := p.Block(p.Code.Start)
			require.NoError(t, err)
			in, m, distinct := &block.Insts[0], newMachine(t, p, 1), lanes
			if p.Target.Generation == isa.GFX11 { // its inputs repeat, and a 16-bit result has a register to itself
				distinct = 16
			}
			m.fillMatrix(in.Src[0], 0, distinct)
			m.fillMatrix(in.Src[1], 1, distinct)
			m.fillMatrix(in.Dst, 2, lanes)
			m.fillItems(isa.Operand{Reg: 60, Dwords: 1}, 4, func(lane, item int) uint64 {
				return []uint64{0x4, 0x8, 0xc, 0x9, 0xd, 0xe}[scramble(3, lane, item)%6]
			})
			if !assert.NoError(t, m.run(), "%v %s", b, codes[b][i]) {
				continue
			}
			if distinct == 16 && elementSize(in.Dst.Type) == 16 {
				m.clearOtherHalf(in.Dst)
			}
			assert.Equal(t, sums[b][i], strconv.FormatUint(m.checksum(in.Dst), 10), "%v %s", b, codes[b][i])
		}
	}
}

func (m *machine) clearOtherHalf(op isa.Operand) {
	for reg := op.Reg; reg < op.Reg+uint16(op.Dwords); reg++ {
		for lane := range m.program.Lanes {
			m.VGPR[reg][lane] &= map[bool]uint32{false: 0xffff, true: 0xffff0000}[op.Part == isa.High]
		}
	}
}
