// Package table holds the encodings of every target as data, and matches and prints them. It knows
// how an instruction is written, and nothing of what it means.
//
// The data files come from the program in ../gen; docs/instruction-tables.md describes them.
package table

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxWords is the length in 32-bit words of the longest instruction.
const MaxWords = 5

// Words holds the bits of an instruction, the first in bit 0. Bits past MaxWords are zero.
type Words [3]uint64

// Load returns the bits at the start of code, padded with zeros.
func Load(code []byte) Words {
	var b [4 * MaxWords]byte
	copy(b[:], code)
	le := binary.LittleEndian
	return Words{le.Uint64(b[:]), le.Uint64(b[8:]), uint64(le.Uint32(b[16:]))}
}

// Word returns the i-th 32-bit word.
func (w *Words) Word(i int) uint32 { return uint32(w[i/2] >> (i % 2 * 32)) }

// SetWord replaces the i-th 32-bit word.
func (w *Words) SetWord(i int, value uint32) { Span(32*i, 32).Set(w, value) }

// Bytes returns the first n words.
func (w *Words) Bytes(n int) []byte {
	b := make([]byte, 0, 4*n)
	for i := range n {
		b = binary.LittleEndian.AppendUint32(b, w.Word(i))
	}
	return b
}

// Run is a range of bits that does not cross a multiple of 64.
type Run struct {
	Start, Len uint8
	Inverted   bool
}

// Bits says where a field lies: its runs, least significant first. An absent field reads as zero.
type Bits []Run

// zeroBit lies past every instruction, so a field can take constant bits from it.
const zeroBit = 32 * MaxWords

// Span returns a field of n consecutive bits.
func Span(start, n int) Bits { return Bits{{Start: uint8(start), Len: uint8(n)}} }

// Constant returns a field of n bits that always reads as value.
func Constant(value uint32, n int) Bits {
	var b Bits
	for i := range n {
		b = b.Then(Bits{{Start: zeroBit, Len: 1, Inverted: value>>i&1 != 0}})
	}
	return b
}

// Then returns the field that has the bits of high above those of b.
func (b Bits) Then(high Bits) Bits {
	joined := slices.Clone(b)
	for _, r := range high {
		if n := len(joined); n > 0 && joined[n-1].continuesWith(r) {
			joined[n-1].Len += r.Len
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

func (r Run) continuesWith(next Run) bool {
	if r.Start == zeroBit {
		return next.Start == zeroBit && r.Inverted == next.Inverted
	}
	return r.Start+r.Len == next.Start && next.Start%64 != 0 && r.Inverted == next.Inverted
}

// Inverse returns the field that has each bit of b inverted.
func (b Bits) Inverse() Bits {
	inverse := slices.Clone(b)
	for i := range inverse {
		inverse[i].Inverted = !inverse[i].Inverted
	}
	return inverse
}

// Len returns the number of bits in the field.
func (b Bits) Len() int {
	n := 0
	for _, r := range b {
		n += int(r.Len)
	}
	return n
}

// Get reads the field.
func (b Bits) Get(w *Words) uint32 {
	var value uint64
	var at uint8
	for _, r := range b {
		bits := w[r.Start/64] >> (r.Start % 64)
		if r.Inverted {
			bits = ^bits
		}
		value |= bits & (1<<(r.Len&63) - 1) << (at & 63)
		at += r.Len
	}
	return uint32(value)
}

// Set writes the field, and reports whether it can hold the value.
func (b Bits) Set(w *Words, value uint32) bool {
	rest := uint64(value)
	for _, r := range b {
		bits, mask := rest, uint64(1)<<r.Len-1
		if r.Inverted {
			bits = ^bits
		}
		if r.Start != zeroBit {
			w[r.Start/64] = w[r.Start/64]&^(mask<<(r.Start%64)) | bits&mask<<(r.Start%64)
		}
		rest >>= r.Len
	}
	return b.Get(w) == value
}

// Mark sets every bit of the field in mask.
func (b Bits) Mark(mask *Words) {
	for _, r := range b {
		if r.Start != zeroBit {
			mask[r.Start/64] |= (uint64(1)<<r.Len - 1) << (r.Start % 64)
		}
	}
}

// String gives the runs as START:LENGTH, joined by "+". A "~" inverts, and "z" starts in zeros.
func (b Bits) String() string {
	parts := make([]string, len(b))
	for i, r := range b {
		start := strconv.Itoa(int(r.Start))
		if r.Start == zeroBit {
			start = "z"
		}
		if r.Inverted {
			start = "~" + start
		}
		parts[i] = fmt.Sprintf("%s:%d", start, r.Len)
	}
	return strings.Join(parts, "+")
}

// ParseBits is the inverse of Bits.String. It takes only the project's own text, so it panics on errors.
func ParseBits(text string) Bits {
	var b Bits
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '+' }) {
		part, inverted := strings.CutPrefix(part, "~")
		start, n, _ := strings.Cut(part, ":")
		r := Run{Start: zeroBit, Len: uint8(number(n, 10)), Inverted: inverted}
		if start != "z" {
			r.Start = uint8(number(start, 10))
		}
		b = append(b, r)
	}
	return b
}

func number(text string, base int) uint64 {
	n, err := strconv.ParseUint(text, base, 64)
	if err != nil {
		panic("malformed instruction table: " + err.Error())
	}
	return n
}
