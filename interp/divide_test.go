package interp_test

import (
	"bytes"
	"debug/elf"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/interp/internal/fp"
)

// compileFunction returns a machine that calls an OpenCL C function, which takes its arguments from
// v0 on, and leaves its result there.
func compileFunction(t *testing.T, target, source string, options ...string) *machine {
	t.Helper()
	args := append([]string{"-x", "cl", "-target", "amdgcn-amd-amdhsa", "-mcpu=" + target, "-nogpulib", "-O2", "-c",
		"-cl-fp32-correctly-rounded-divide-sqrt", "-"}, options...)
	file, err := elf.NewFile(bytes.NewReader(testenv.Build(t, source, "clang-22", args...)))
	require.NoError(t, err)
	code, err := file.Section(".text").Data()
	require.NoError(t, err)
	lanes := map[bool]int{false: 64, true: 32}[target < "gfx8"]
	end := assemble(t, target, lanes, "")[0].Code
	p := load(t, target, lanes, append(code, interp.HostBytes(end.Start, 4)...))
	m := newMachine(t, p, 1)
	m.SetPair(30, p.Code.End-4)
	return m
}

// awkward returns the bits of a float that is often at an edge of the range, or has few bits set.
func awkward(random *rand.Rand, f *fp.Format) uint64 {
	top := uint64(2*f.Bias + 1)
	exponent := []uint64{0, random.Uint64N(64), top - random.Uint64N(4), random.Uint64N(top), random.Uint64N(top), uint64(f.Bias)}[random.IntN(6)]
	mantissa := []uint64{0, 1<<64 - 1, random.Uint64(), random.Uint64(), random.Uint64() << (f.Mantissa - 3), random.Uint64N(16)}[random.IntN(6)]
	return random.Uint64N(2)<<(f.Bits-1) | exponent%(top+1)<<f.Mantissa | mantissa&(1<<f.Mantissa-1)
}

func TestCompiledDivisionAndSquareRootRoundCorrectly(t *testing.T) {
	flushed := func(a, b float64) float64 { return fp.F32.Flush(float64(float32(fp.F32.Flush(a) / fp.F32.Flush(b)))) }
	quotient, root := func(a, b float64) float64 { return a / b }, func(a, _ float64) float64 { return math.Sqrt(a) }
	for _, c := range []struct {
		source  string
		f       *fp.Format
		want    func(a, b float64) float64
		mode    uint32
		options []string
	}{
		{"float f(float a, float b) { return a / b; }", fp.F32, quotient, usualMode, nil},
		{"float f(float a, float b) { return a / b; }", fp.F32, flushed, 0x3c0, []string{"-cl-denorms-are-zero"}},
		{"float f(float a) { return __builtin_sqrtf(a); }", fp.F32, root, usualMode, nil},
		{"double f(double a, double b) { return a / b; }", fp.F64, quotient, usualMode, nil},
		{"double f(double a) { return __builtin_sqrt(a); }", fp.F64, root, usualMode, nil},
	} {
		for _, target := range []string{"gfx900", "gfx1201"} {
			m, random := compileFunction(t, target, c.source, c.options...), rand.New(rand.NewPCG(3, 3))
			regs := int(c.f.Bits / 32)
			value := func(operand, lane int) float64 {
				if regs == 1 {
					return float64(math.Float32frombits(m.VGPR[operand][lane]))
				}
				return math.Float64frombits(uint64(m.VGPR[2*operand+1][lane])<<32 | uint64(m.VGPR[2*operand][lane]))
			}
			for range 3000 {
				var a, b [interp.MaxLanes]float64
				for lane := range m.program.Lanes {
					for operand := range 2 {
						for k, bits := 0, awkward(random, c.f); k < regs; k++ {
							m.VGPR[operand*regs+k][lane] = uint32(bits >> (32 * k))
						}
					}
					a[lane], b[lane] = value(0, lane), value(1, lane)
				}
				m.Mode = c.mode
				require.NoError(t, m.run())
				for lane := range m.program.Lanes {
					got, want := value(0, lane), c.f.Round(c.want(a[lane], b[lane]), fp.Nearest)
					if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
						t.Fatalf("%s %s %v of %x and %x: got %x, want %x", target, c.source, c.options, a[lane], b[lane], got, want)
					}
				}
			}
		}
	}
}

func TestZeroOverANumberIsZero(t *testing.T) {
	m := compileFunction(t, "gfx942", "float f(float a, float b, float c) { return a / b + a / c; }")
	m.VGPR[1][0], m.VGPR[2][0] = math.Float32bits(4), math.Float32bits(1)
	require.NoError(t, m.run())
	require.Zero(t, m.VGPR[0][0])
}
