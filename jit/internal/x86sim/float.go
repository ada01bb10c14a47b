package x86sim

import (
	"math"
	"regexp"

	"golang.org/x/arch/x86/x86asm"
)

// Singles are computed as doubles, which have bits enough for all but a fused multiply-add to round
// as if only once.

func (v *vector) real(size, i int) float64 {
	if size == 4 {
		return float64(math.Float32frombits(uint32(v.element(4, i))))
	}
	return math.Float64frombits(v.element(8, i))
}

func encode(size int, x float64) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// floatOps are named by their mnemonics, without the V and the type.
var floatOps = map[string]func(x, y float64, imm uint64) float64{
	"ADD":    func(x, y float64, _ uint64) float64 { return x + y },
	"SUB":    func(x, y float64, _ uint64) float64 { return x - y },
	"MUL":    func(x, y float64, _ uint64) float64 { return x * y },
	"DIV":    func(x, y float64, _ uint64) float64 { return x / y },
	"SQRT":   func(x, _ float64, _ uint64) float64 { return math.Sqrt(x) },
	"GETEXP": func(x, _ float64, _ uint64) float64 { return math.Logb(x) },
	"SCALEF": func(x, y float64, _ uint64) float64 { return math.Ldexp(x, int(min(max(math.Floor(y), -4096), 4096))) },
	"GETMANT": func(x, _ float64, _ uint64) float64 {
		fraction, _ := math.Frexp(x)
		return fraction
	},
	"RNDSCALE": func(x, _ float64, imm uint64) float64 {
		return [...]func(float64) float64{math.RoundToEven, math.Floor, math.Ceil, math.Trunc}[imm&3](x)
	},
}

var floatMnemonic = regexp.MustCompile(`^V(?:F(N?)M(ADD|SUB)(\d+)|([A-Z]+))[PS]([SD])$`)

func floatMeaning(op x86asm.Op) (meaning lanewise, known bool) {
	parts := floatMnemonic.FindStringSubmatch(op.String())
	if meaning, known = conversions[op]; known || parts == nil {
		return meaning, known
	}
	size := map[string]int{"S": 4, "D": 8}[parts[5]]
	switch name := parts[4]; name {
	case "":
		return fused(size, parts[3], parts[1] == "N", parts[2] == "SUB"), true
	case "CMP":
		return lanewise{size, func(o *operands, i int) uint64 { return compareFloats(o.x.real(size, i), o.y.real(size, i), o.imm) }}, true
	case "RANGE":
		return lanewise{size, func(o *operands, i int) uint64 { return extreme(o, size, i) }}, true
	default:
		f := floatOps[name]
		return lanewise{size, func(o *operands, i int) uint64 { return encode(size, f(o.x.real(size, i), o.y.real(size, i), o.imm)) }}, f != nil
	}
}

// fused takes the numbers of its two factors and its addend among the operands.
func fused(size int, order string, negateProduct, negateAddend bool) lanewise {
	return lanewise{size, func(o *operands, i int) uint64 {
		operand := func(at int, negate bool) float64 {
			return [...]*vector{&o.d, &o.x, &o.y}[order[at]-'1'].real(size, i) * (1 - 2*float64(bit(negate)))
		}
		x, y, addend := operand(0, negateProduct), operand(1, false), operand(2, negateAddend)
		sum := math.FMA(x, y, addend)
		if size == 4 { // an inexact sum is made odd, so that rounding it again is right
			product := x * y
			partial := sum - product
			if lost := (product - (sum - partial)) + (addend - partial); lost < 0 || lost > 0 {
				sum = math.Float64frombits(math.Float64bits(sum) - bit(math.Signbit(lost) != math.Signbit(sum)) | 1)
			}
		}
		return encode(size, sum)
	}}
}

func compareFloats(x, y float64, predicate uint64) uint64 {
	const less, equal, greater, unordered = 1, 2, 4, 8
	holds := [...]uint64{equal, less, less | equal, unordered}[predicate&3]
	if predicate&4 != 0 {
		holds ^= less | equal | greater | unordered
	}
	holds ^= predicate & unordered
	return bit(holds&(bit(x < y)*less|bit(x == y)*equal|bit(x > y)*greater|bit(math.IsNaN(x) || math.IsNaN(y))*unordered) != 0)
}

// extreme is the minimum or the maximum, which skips a quiet NaN but not a signalling one.
func extreme(o *operands, size, i int) uint64 {
	x, y := o.x.real(size, i), o.y.real(size, i)
	quiet := map[int]uint64{4: 1 << 22, 8: 1 << 51}[size]
	switch {
	case math.IsNaN(x) && o.x.element(size, i)&quiet == 0:
		return o.x.element(size, i) | quiet
	case math.IsNaN(y) && o.y.element(size, i)&quiet == 0:
		return o.y.element(size, i) | quiet
	case math.IsNaN(y):
		return o.x.element(size, i)
	case math.IsNaN(x):
		return o.y.element(size, i)
	default:
		return encode(size, [...]float64{min(x, y), max(x, y)}[o.imm&1])
	}
}

func truncating(size int) lanewise {
	return lanewise{4, func(o *operands, i int) uint64 {
		if x := o.x.real(size, i); math.Abs(x) < 1<<31 {
			return uint64(int32(x))
		}
		return 1 << 31
	}}
}

func fromInteger(size int) lanewise {
	return lanewise{size, func(o *operands, i int) uint64 { return encode(size, float64(signed(o.x.element(4, i), 4))) }}
}

var conversions = map[x86asm.Op]lanewise{
	x86asm.VCVTDQ2PS: fromInteger(4), x86asm.VCVTDQ2PD: fromInteger(8), x86asm.VCVTTPS2DQ: truncating(4), x86asm.VCVTTPD2DQ: truncating(8),
	x86asm.VCVTPS2PD: {8, func(o *operands, i int) uint64 { return encode(8, o.x.real(4, i)) }},
	x86asm.VCVTPD2PS: {4, func(o *operands, i int) uint64 { return encode(4, o.x.real(8, i)) }},
	x86asm.VCVTPH2PS: {4, func(o *operands, i int) uint64 { return fromHalf(o.x.element(2, i)) }},
	x86asm.VCVTPS2PH: {2, func(o *operands, i int) uint64 { return toHalf(o.x.element(4, i)) }},
}

func fromHalf(half uint64) uint64 {
	sign, exponent, mantissa := half>>15<<31, half>>10&31, half&0x3ff
	if exponent == 31 {
		return sign | 0x7f800000 | mantissa<<13 | bit(mantissa != 0)<<22
	}
	return sign | encode(4, math.Ldexp(float64(mantissa|bit(exponent != 0)<<10), int(max(exponent, 1))-25))
}

func toHalf(single uint64) uint64 {
	sign, x := single>>31<<15, math.Abs(float64(math.Float32frombits(uint32(single))))
	if math.IsNaN(x) {
		return sign | 0x7e00 | single>>13&0x3ff
	}
	x = min(x, 1<<16)
	exponent := max(math.Ilogb(x), -14)
	return sign | (uint64(exponent+14)<<10 + uint64(math.RoundToEven(math.Ldexp(x, 10-exponent))))
}
