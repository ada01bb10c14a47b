package ir

import (
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
)

// Arithmetic is what a matrix product multiplies and adds.
type Arithmetic uint8

// The arithmetics.
const (
	Singles Arithmetic = iota // fused multiply-adds
	Doubles                   // the same; a sum has a row for each half, and a factor the two of Records
	Pairs                     // DotPairs, added to 32-bit integers
)

// Tiling says how one kind of matrix product walks its panels. A back end makes a routine of it.
//
// A product adds a list of terms to its sums. A term is Depth steps, each of which adds one element of
// the left panel times one of the right panel to every sum.
type Tiling struct {
	Arithmetic  Arithmetic
	Lanes, Sums int // the sums are so many to a lane
	Depth       int

	// Factors returns the offsets in the panels, in bytes, of what a step of a term adds to a sum.
	Factors func(step, sum, lane int) (left, right int32)

	// Terms holds what each term of one instruction adds to those offsets.
	Terms [][2]int32

	// Sparse, unless zero, is the distance from a left factor to a dword that moves the right one.
	Sparse int32

	// Flushes makes zeros of denormal sums as they are first read. With Risky, it does so after each
	// instruction too, if the product is told that there can be any.
	Flushes, Risky bool
}

// Rows returns the number of rows that hold the sums.
func (t *Tiling) Rows() int {
	if t.Arithmetic == Doubles {
		return 2 * t.Sums
	}
	return t.Sums
}

// Routine is where the code of a Tiling is, and the frame that it takes its constants from.
type Routine struct{ Code, Frame uint64 }

// Panel returns so many rows in a block of memory, for products to read in all but the idle lanes.
func (b *Builder) Panel(rows int, idle uint64, row func(i int) *Node) *Node {
	puts := make([]*Node, rows)
	for i := range puts {
		puts[i] = b.Emit(Node{Op: PanelRow, Idle: idle, Args: []*Node{row(i)}})
	}
	return b.Emit(Node{Op: Panel, Args: puts})
}

// Product returns the rows of sums, with the product of two panels added. Unless the scalar risk is zero,
// denormals may arise in it, or in the chain of products that gave the sums.
func (b *Builder) Product(t *Tiling, left, right, risk *Node, sums []*Node) []*Node {
	n := Node{Op: Product, Tiling: t, Args: []*Node{left, right, risk}}
	switch first := sums[0]; {
	case first.Op == Const && !slices.ContainsFunc(sums, func(sum *Node) bool { return sum != first }):
		n.Imm = uint64(b.Layout.Constant(slices.Repeat([]uint32{uint32(first.Imm)}, len(sums)*frame.RowBytes/4)...))
	case consecutive(sums, WaveRow):
		n.Args = slices.Concat(n.Args, sums)
	case consecutive(sums, ProductRow) && first.Args[0].Tiling.Rows() == len(sums):
		n.Args = append(n.Args, first.Args[0])
	default:
		n.Args = append(n.Args, b.Panel(len(sums), 0, func(i int) *Node { return sums[i] }))
	}
	if b.trace.Routines == nil {
		b.trace.Routines = map[*Tiling]Routine{}
	}
	b.trace.Routines[t] = Routine{}
	product, rows := b.Emit(n), make([]*Node, len(sums))
	for i := range rows {
		rows[i] = b.Emit(Node{Op: ProductRow, Type: V32, Imm: uint64(i * frame.RowBytes), Args: []*Node{product}})
	}
	return rows
}

// consecutive reports whether some rows follow each other in the wave, or in one product.
func consecutive(rows []*Node, op Op) bool {
	for i, row := range rows {
		if row.Op != op || row.Imm != rows[0].Imm+uint64(i*frame.RowBytes) || !slices.Equal(row.Args, rows[0].Args) {
			return false
		}
	}
	return true
}

// Halves returns a bit field of each 16-bit half of x, extended to that half.
func (b *Builder) Halves(x *Node, offset, size uint64, signed bool) *Node {
	const both = 0x00010001
	if signs := uint64(both) << (offset + size - 1); !signed || x.Zeros&signs == signs {
		return b.DoInt(And, b.DoInt(Shr, x, offset), (1<<size-1)*both)
	}
	return b.pure(Node{Op: SarHalves, Type: V32, Imm: 16 - size, Args: []*Node{b.DoInt(Shl, x, 16-offset-size)}})
}

const byteSigns = 0x80808080

func hasNoByteSigns(n *Node) bool { return n.Zeros&byteSigns == byteSigns }

// Dot adds to sum the products of the elements in each lane of x and y. They have 4 or 8 bits.
func (b *Builder) Dot(size uint64, x *Node, xSigned bool, y *Node, ySigned bool, sum *Node) *Node {
	vector := func(op Op, args ...*Node) *Node { return b.pure(Node{Op: op, Type: V32, Args: args}) }
	addPairs := func(x, y, sum *Node) *Node {
		if b.Host.AddsDots {
			return vector(AddPairs, x, y, sum)
		}
		return b.Do(Add, sum, vector(DotPairs, x, y))
	}
	// Hosts multiply unsigned bytes by signed ones. Those below 128 are both.
	fits := func(unsigned *Node, isSigned bool, signed *Node, hasSigns bool) bool {
		left := hasNoByteSigns(unsigned) || !isSigned && b.Host.AddsDots
		return size == 8 && b.Host.DotBytes && left && (hasSigns || hasNoByteSigns(signed))
	}
	if fits(y, ySigned, x, xSigned) {
		x, xSigned, y, ySigned = y, ySigned, x, xSigned
	}
	switch fit := fits(x, xSigned, y, ySigned); {
	case fit && b.Host.AddsDots:
		return vector(AddBytes, x, y, sum)
	case fit:
		return addPairs(vector(DotBytes, x, y), b.Int(0x00010001), sum)
	case size == 8 && b.Host.AddsDots && xSigned && ySigned: // with 128 added to each of x's, and taken away again
		return b.Do(Sub, vector(AddBytes, b.DoInt(Xor, x, byteSigns), y, sum), vector(AddBytes, b.Int(byteSigns), y, b.Int(0)))
	}
	for offset := uint64(0); offset < 16; offset += size {
		sum = addPairs(b.Halves(x, offset, size, xSigned), b.Halves(y, offset, size, ySigned), sum)
	}
	return sum
}
