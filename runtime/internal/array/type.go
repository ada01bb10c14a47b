// Package array holds typed arrays as a GPU sees them, and reads and writes them as .npy files.
package array

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/x448/float16"
)

// Kind is how the bits of an element are read. The values are NumPy's letters.
type Kind byte

// The kinds.
const (
	Signed     Kind = 'i'
	Unsigned   Kind = 'u'
	Float      Kind = 'f'
	BrainFloat Kind = 'V' // NumPy knows bfloat16 only as two opaque bytes
)

// Type is the type of an element.
type Type struct {
	Kind Kind
	Size int // in bytes
}

type namedType struct {
	Type
	names []string // ours first, then NumPy's and C's
}

var types = []namedType{
	{Type{Signed, 1}, []string{"i8", "int8", "char"}},
	{Type{Signed, 2}, []string{"i16", "int16", "short"}},
	{Type{Signed, 4}, []string{"i32", "int32", "int"}},
	{Type{Signed, 8}, []string{"i64", "int64", "long"}},
	{Type{Unsigned, 1}, []string{"u8", "uint8", "uchar", "unsigned char"}},
	{Type{Unsigned, 2}, []string{"u16", "uint16", "ushort", "unsigned short"}},
	{Type{Unsigned, 4}, []string{"u32", "uint32", "uint", "unsigned int"}},
	{Type{Unsigned, 8}, []string{"u64", "uint64", "ulong", "unsigned long"}},
	{Type{Float, 2}, []string{"f16", "float16", "half", "_float16", "__half"}},
	{Type{BrainFloat, 2}, []string{"bf16", "bfloat16", "__bf16", "hip_bfloat16", "__hip_bfloat16"}},
	{Type{Float, 4}, []string{"f32", "float32", "float"}},
	{Type{Float, 8}, []string{"f64", "float64", "double"}},
}

// ParseType finds a type by name, in any letter case.
func ParseType(name string) (Type, error) {
	var known []string
	for _, t := range types {
		if slices.Contains(t.names, strings.ToLower(strings.TrimSpace(name))) {
			return t.Type, nil
		}
		known = append(known, t.names[0])
	}
	return Type{}, fmt.Errorf("no type %q: the types are %s", name, strings.Join(known, ", "))
}

// String returns the type's name, or nothing if it is not a known one.
func (t Type) String() string {
	for _, known := range types {
		if known.Type == t {
			return known.names[0]
		}
	}
	return ""
}

// IsInteger reports whether the type holds whole numbers.
func (t Type) IsInteger() bool { return t.Kind == Signed || t.Kind == Unsigned }

// Number is an int64, a uint64 or a float64.
type Number any

// ToFloat returns the nearest float64.
func ToFloat(n Number) float64 {
	switch v := n.(type) {
	case int64:
		return float64(v)
	case uint64:
		return float64(v)
	}
	return n.(float64)
}

// Encode returns the bits of n as this type. Floating-point types round; n must fit an integer one.
func (t Type) Encode(n Number) (uint64, error) {
	if !t.IsInteger() {
		return t.Round(ToFloat(n)), nil
	}
	var bits uint64
	switch v := n.(type) {
	case int64:
		bits = uint64(v)
	case uint64:
		bits = v
	case float64:
		if v != math.Trunc(v) || v < math.MinInt64 || v >= math.MaxUint64 {
			return 0, fmt.Errorf("%v is not a value of type %s", n, t)
		}
		if bits = uint64(v); v < 0 {
			bits = uint64(int64(v))
		}
	}
	if t.extend(bits) != bits || (ToFloat(n) < 0) != (t.Kind == Signed && int64(bits) < 0) {
		return 0, fmt.Errorf("%v is not a value of type %s", n, t)
	}
	return bits, nil
}

// Round returns the bits of the floating-point value nearest to f.
func (t Type) Round(f float64) uint64 {
	switch {
	case t.Size == 8:
		return math.Float64bits(f)
	case t.Size == 4:
		return uint64(math.Float32bits(float32(f)))
	case t.Kind == Float:
		return uint64(float16.Fromfloat32(roundToOdd(f)).Bits())
	case math.IsNaN(f):
		return 0x7FC0
	}
	bits := math.Float32bits(roundToOdd(f))
	return uint64((bits + 0x7FFF + bits>>16&1) >> 16)
}

// roundToOdd narrows f so that rounding it again to 16 bits gives what rounding it once would.
func roundToOdd(f float64) float32 {
	near := float32(f)
	if float64(near) == f || math.Float32bits(near)&1 == 1 {
		return near
	}
	return math.Nextafter32(near, float32(math.Copysign(math.Inf(1), f-float64(near))))
}

func (t Type) extend(bits uint64) uint64 {
	spare := 64 - 8*t.Size
	if t.Kind == Signed {
		return uint64(int64(bits<<spare) >> spare)
	}
	return bits << spare >> spare
}

// Decode returns the value that bits stand for.
func (t Type) Decode(bits uint64) Number {
	switch {
	case t.Kind == Signed:
		return int64(t.extend(bits))
	case t.Kind == Unsigned:
		return t.extend(bits)
	case t.Kind == BrainFloat:
		return float64(math.Float32frombits(uint32(bits << 16)))
	case t.Size == 2:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case t.Size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// Array is little-endian elements in row-major order.
type Array struct {
	Type  Type
	Shape []int
	Data  []byte
}

// Len returns the number of elements.
func (a Array) Len() int { return len(a.Data) / a.Type.Size }

// Bits returns the bits of an element.
func (a Array) Bits(i int) uint64 {
	var word [8]byte
	copy(word[:a.Type.Size], a.Data[i*a.Type.Size:])
	return binary.LittleEndian.Uint64(word[:])
}

// SetBits sets an element to the low bits of a word.
func (a Array) SetBits(i int, bits uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(a.Data[i*a.Type.Size:], word[:a.Type.Size])
}

// At returns the value of an element.
func (a Array) At(i int) Number { return a.Type.Decode(a.Bits(i)) }

// Of returns the array of these values.
func Of(t Type, n int, value func(i int) Number) (Array, error) {
	a := Array{Type: t, Shape: []int{n}, Data: make([]byte, n*t.Size)}
	for i := range n {
		bits, err := t.Encode(value(i))
		if err != nil {
			return Array{}, fmt.Errorf("element %d: %w", i, err)
		}
		a.SetBits(i, bits)
	}
	return a, nil
}

// As converts each value to another type.
func (a Array) As(t Type) (Array, error) {
	if a.Type == t {
		return a, nil
	}
	converted, err := Of(t, a.Len(), a.At)
	converted.Shape = a.Shape
	return converted, err
}
