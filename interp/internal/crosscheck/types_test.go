package crosscheck

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/wavejit/wavejit/interp/internal/fp"
)

// element is a scalar type of the IR.
type element struct {
	name, mangled string
	bits          int
	format        *fp.Format // nil for an integer
}

var (
	i1, i8, i16    = integer(1), integer(8), integer(16)
	i32, i64, i128 = integer(32), integer(64), integer(128)

	f16, bf16 = element{"half", "f16", 16, fp.F16}, element{"bfloat", "bf16", 16, fp.BF16}
	f32, f64  = element{"float", "f32", 32, fp.F32}, element{"double", "f64", 64, fp.F64}

	// elements are the types of the input, which has a table of values for each.
	elements = []element{i8, i16, i32, i64, i128, f16, bf16, f32, f64}
)

func integer(bits int) element {
	name := fmt.Sprint("i", bits)
	return element{name, name, bits, nil}
}

// typ is a scalar or a vector.
type typ struct {
	element
	count int
}

func scalar(e element) typ { return typ{e, 1} }

func (t typ) of(e element) typ { return typ{e, t.count} }

func (t typ) float() bool { return t.format != nil }

func (t typ) String() string {
	if t.count == 1 {
		return t.name
	}
	return fmt.Sprintf("<%d x %s>", t.count, t.name)
}

// suffix is the type as it is written in the name of an intrinsic.
func (t typ) suffix() string {
	if t.count == 1 {
		return t.mangled
	}
	return fmt.Sprint("v", t.count, t.mangled)
}

// value is a register or a constant of the IR.
type value struct {
	typ
	text string
}

func (v value) String() string { return v.typ.String() + " " + v.text }

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// draw returns the bits of a value, with a liking for edges and for what fits an inline constant.
func (e element) draw(random *rand.Rand) uint64 {
	if e.format == nil {
		one := uint64(1) << random.IntN(min(e.bits, 64))
		return choose(random, random.Uint64(), random.Uint64(), random.Uint64()>>random.IntN(64), random.Uint64N(65),
			-random.Uint64N(17), one, one-1, -one, 0xff<<(8*random.IntN(4)), math.Float64bits(2), 0x3f800000, 0x3c00)
	}
	largest := e.format.Bias + 1
	x := choose(random, 0, 0.5, 1, 2, 4, random.Float64(), 4*random.Float64(), float64(random.IntN(600))/2, random.NormFloat64()*1000,
		math.Ldexp(random.Float64(), random.IntN(2*largest+24)-largest-22), choose(random, math.Inf(1), math.NaN(), 0x1p31, 0x1p32, 0x1p63))
	x *= choose(random, 1.0, 1, -1)
	if e == f64 {
		return math.Float64bits(x)
	}
	return uint64(e.format.Encode(x, fp.Nearest))
}

func (e element) decode(bits uint64) float64 {
	if e == f64 {
		return math.Float64frombits(bits)
	}
	return e.format.Decode(uint32(bits))
}

func (e element) literal(bits uint64) string {
	switch {
	case e.format == nil:
		spare := 64 - min(e.bits, 64)
		return fmt.Sprint(int64(bits) << spare >> spare)
	case e == f16:
		return fmt.Sprintf("0xH%04X", bits)
	case e == bf16:
		return fmt.Sprintf("0xR%04X", bits)
	}
	return fmt.Sprintf("0x%016X", math.Float64bits(e.decode(bits)))
}

// constant makes a value from the bits of each of its elements.
func (t typ) constant(bits func() uint64) value {
	if t.count == 1 {
		return value{t, t.literal(bits())}
	}
	parts := make([]string, t.count)
	for i := range parts {
		parts[i] = t.name + " " + t.literal(bits())
	}
	return value{t, "<" + strings.Join(parts, ", ") + ">"}
}

// number returns n in every element.
func (t typ) number(n int) value {
	bits := uint64(n)
	if t.element == f64 {
		bits = math.Float64bits(float64(n))
	} else if t.float() {
		bits = uint64(t.format.Encode(float64(n), fp.Nearest))
	}
	return t.constant(func() uint64 { return bits })
}
