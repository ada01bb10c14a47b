package codegen

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// The Generals of a routine. Its caller sets those up to routineFrame.
const (
	routineSource   = iota // the sums to start from
	routineTarget          // where they go: the same rows, or others that do not overlap them
	routineTerms           // for each term, the offsets in the frame of its left and its right panel
	routineTermsEnd        // the end of that list
	routineFrame           // the caller's frame
	routineCursor
	routineLeft
	routineRight
	routineRisk  = routineCursor // which the caller sets too
	routineMoved = routineSource // for a sparse product, which first copies its source to its target
)

// routine emits the code of a tiling. It takes the sums in blocks that fill the host's registers, and
// adds every term to a block before it stores that.
type routine struct {
	*ir.Tiling
	Machine
	backend  *Backend
	elements int // in a vector

	// The registers that hold factors, and what they hold.
	left, temporary Operand
	rights          [blockColumns]Operand
	leftHolds       factor
	rightsHold      [blockColumns]factor
}

// blockColumns is the number of right factors that a block's sums share.
const blockColumns = 2

// sumVector is one host vector of sums. A slice of doubles takes two, as ir.Records would fill them.
type sumVector struct{ sum, slice, half int }

// factor is what a vector of sums is multiplied by in one step.
type factor struct {
	offset    int32 // in its panel
	broadcast bool
	lanes     ir.Lanes // how to permute the vector there, or zero
}

// CompileRoutine returns the code of a tiling, which Machine.Call runs. Its constants are in layout.
func CompileRoutine(t *ir.Tiling, backend *Backend, layout *frame.Layout) ([]byte, error) {
	r := &routine{Tiling: t, Machine: backend.NewMachine(layout, t.Lanes), backend: backend, elements: backend.Host.Width}
	if t.Arithmetic == ir.Doubles {
		r.elements /= 2
	}
	vectors, registers := r.sumVectors(), backend.Vectors+backend.SpareVectors
	if slices.ContainsFunc(vectors, func(v sumVector) bool { return r.factor(0, v, 0).permutes() }) {
		registers = backend.Vectors
	}
	registers -= blockColumns + 2
	r.temporary, r.left = vectorRegister(registers), vectorRegister(registers+1)
	r.rights = [...]Operand{vectorRegister(registers + 2), vectorRegister(registers + 3)}
	if t.Sparse != 0 {
		for _, v := range vectors {
			r.Move(r.temporary, r.row(routineSource, v, 0))
			r.Move(r.row(routineTarget, v, 0), r.temporary)
		}
	}
	body := func(flushEach bool) {
		for _, block := range r.blocks(vectors, registers) {
			r.block(block, flushEach)
		}
		r.Return()
	}
	if t.Risky {
		r.If(generalRegister(routineRisk), func() { body(true) })
	}
	body(false)
	return r.Finish()
}

func vectorRegister(i int) Operand  { return Operand{Place: Vector, Reg: i} }
func generalRegister(i int) Operand { return Operand{Place: General, Reg: i, Wide: true} }
func immediate(x uint64) Operand    { return Operand{Place: Immediate, Imm: x} }

func through(general int, offset int32) Operand {
	return Operand{Place: Guest, Pointer: &Pointer{Reg: generalRegister(general)}, Offset: offset}
}

func (r *routine) halves() int { return r.backend.Host.Width / r.elements }

func (r *routine) sumVectors() (all []sumVector) {
	for sum := range r.Sums {
		for slice := range r.Lanes / r.backend.Host.Width {
			for half := range r.halves() {
				all = append(all, sumVector{sum, slice, half})
			}
		}
	}
	return all
}

// blocks groups the vectors that share right factors, in blocks of about one size.
func (r *routine) blocks(vectors []sumVector, registers int) (blocks [][]sumVector) {
	columns, groups := map[factor]int{}, map[int][]sumVector{}
	var group int
	for _, v := range vectors {
		right := r.factor(0, v, 1)
		columns[right] = cmp.Or(columns[right], len(columns)+1)
		if v.half == 0 {
			group = (columns[right] - 1) / blockColumns
		}
		groups[group] = append(groups[group], v)
	}
	for group := range len(columns) {
		rows := slices.Collect(slices.Chunk(groups[group], blockColumns))
		for left := (len(rows)-1)/(registers/blockColumns) + 1; len(rows) > 0; left-- {
			count := len(rows) / left
			blocks, rows = append(blocks, slices.Concat(rows[:count]...)), rows[count:]
		}
	}
	return blocks
}

func (f factor) permutes() bool { return f.lanes != ir.Lanes{} }

// factor returns the left factor of a step if side is 0, and else the right one.
func (r *routine) factor(step int, v sumVector, side int) factor {
	width, dwords := r.backend.Host.Width, r.halves()
	offsets := make([]int32, 0, width) // of each dword
	for lane := range width {
		if half, _ := ir.RecordPlace(lane, dwords); half == v.half {
			left, right := r.Factors(step, v.sum, v.slice*width+lane)
			for dword := range int32(dwords) {
				offsets = append(offsets, [...]int32{left, right}[side]+4*dword)
			}
		}
	}
	if slices.Max(offsets)-slices.Min(offsets) < int32(4*dwords) {
		return factor{offset: offsets[0], broadcast: true}
	}
	f, ordered := factor{offset: offsets[0] &^ int32(4*width-1)}, true
	for i, offset := range offsets {
		at := int(offset-f.offset) / 4
		if at < 0 || at >= width {
			panic("codegen: a factor does not lie in one vector")
		}
		f.lanes[i], ordered = uint8(at), ordered && at == i
	}
	if ordered {
		f.lanes = ir.Lanes{}
	}
	return f
}

// block emits the work on the sums that the first registers hold.
func (r *routine) block(block []sumVector, flushEach bool) {
	r.loadSums(block)
	if r.Flushes {
		r.flush(block)
	}
	cursor := generalRegister(routineCursor)
	r.Move(cursor, generalRegister(routineTerms))
	r.Repeat(cursor, generalRegister(routineTermsEnd), func() {
		if r.term(block); flushEach {
			for range len(r.Terms) - 1 { // the rest of the instruction's
				r.term(block)
			}
			r.flush(block)
		}
	})
	r.storeSums(block)
}

// term adds the one at the cursor, and moves past it.
func (r *routine) term(block []sumVector) {
	cursor, none := generalRegister(routineCursor), factor{offset: -1}
	r.readPointer(routineLeft, routineCursor, 0, routineFrame)
	r.readPointer(routineRight, routineCursor, 4, routineFrame)
	r.Scalar(&ir.Node{Op: ir.Add, Type: ir.S64}, cursor, []Operand{cursor, immediate(8)})
	r.leftHolds, r.rightsHold = none, [...]factor{none, none}
	for step := range r.Depth {
		r.step(block, step)
	}
}

// readPointer sets one General to another plus the dword at an offset from a third.
func (r *routine) readPointer(dst, from int, offset int32, base int) {
	to := generalRegister(dst)
	r.Scalar(&ir.Node{Op: ir.Read, Type: ir.S32, Imm: uint64(offset)}, to, []Operand{generalRegister(from)})
	r.Scalar(&ir.Node{Op: ir.Add, Type: ir.S64}, to, []Operand{to, generalRegister(base)})
}

func (r *routine) step(block []sumVector, step int) {
	for i, v := range block {
		left, right := r.factor(step, v, 0), r.factor(step, v, 1)
		x, y := r.left, r.rights[i%blockColumns]
		shared := i+1 < len(block) && r.factor(step, block[i+1], 0) == left
		switch {
		case r.leftHolds == left:
		case r.Sparse != 0:
			r.readPointer(routineMoved, routineLeft, left.offset+r.Sparse, routineRight)
			fallthrough
		case shared || !left.broadcast || !r.backend.FreeBroadcast || r.Arithmetic == ir.Pairs && !r.backend.Host.AddsDots:
			r.leftHolds = r.fetch(x, routineLeft, left)
		default:
			x = r.inPanel(routineLeft, left)
		}
		switch held := slices.Index(r.rightsHold[:], right); {
		case r.Sparse != 0:
			y = r.inPanel(routineMoved, right)
		case held >= 0:
			y = r.rights[held]
		default:
			r.rightsHold[i%blockColumns] = r.fetch(y, routineRight, right)
		}
		if x.Place != Vector {
			x, y = y, x
		}
		r.multiplyAdd(vectorRegister(i), x, y)
	}
}

func (r *routine) multiplyAdd(sum, x, y Operand) {
	switch {
	case r.Arithmetic != ir.Pairs:
		r.Vector(&ir.Node{Op: ir.FMA, Type: ir.V32, Double: r.Arithmetic == ir.Doubles}, []Operand{sum}, []Operand{x, y, sum})
	case r.backend.Host.AddsDots:
		r.do(ir.AddPairs, sum, x, y, sum)
	default:
		r.do(ir.DotPairs, r.temporary, x, y)
		r.do(ir.Add, sum, sum, r.temporary)
	}
}

func (r *routine) do(op ir.Op, dst Operand, args ...Operand) {
	r.Vector(&ir.Node{Op: op, Type: ir.V32}, []Operand{dst}, args)
}

func (r *routine) inPanel(general int, f factor) Operand {
	o := through(general, f.offset)
	o.Broadcast, o.Wide = f.broadcast, f.broadcast && r.Arithmetic == ir.Doubles
	return o
}

func (r *routine) fetch(dst Operand, general int, f factor) factor {
	if r.Move(dst, r.inPanel(general, f)); f.permutes() {
		only := new(ir.Node)
		r.Vector(&ir.Node{Op: ir.Permute, Type: ir.V32, Lanes: f.lanes, Args: []*ir.Node{only, only}}, []Operand{dst}, []Operand{dst, dst})
	}
	return f
}

// flush clears the mantissas of the sums whose exponent is zero.
func (r *routine) flush(block []sumVector) {
	exponent, mantissa, others := r.left, r.rights[0], r.rights[1]
	r.Move(exponent, immediate(0x7f800000))
	r.Move(mantissa, immediate(0x007fffff))
	r.Move(others, immediate(0xff800000))
	for i := range block {
		sum, keep := vectorRegister(i), r.temporary
		r.do(ir.And, keep, sum, exponent)
		r.do(ir.MinU, keep, keep, mantissa)
		r.do(ir.Or, keep, keep, others)
		r.do(ir.And, sum, sum, keep)
	}
}

// row returns the slice of a row of the sums: for doubles, of their low or their high halves.
func (r *routine) row(general int, v sumVector, high int) Operand {
	return through(general, int32((v.sum*r.halves()+high)*frame.RowBytes+4*v.slice*r.backend.Host.Width))
}

func (r *routine) loadSums(block []sumVector) {
	source := routineSource
	if r.Sparse != 0 {
		source = routineTarget
	}
	for i, v := range block {
		if r.Arithmetic == ir.Doubles {
			first := 2 * v.half
			r.inQuads(vectorRegister(i), r.row(source, v, 0), r.row(source, v, 1), first, first+4, first+1, first+5)
		} else {
			r.Move(vectorRegister(i), r.row(source, v, 0))
		}
	}
}

func (r *routine) storeSums(block []sumVector) {
	for i, v := range block {
		value := vectorRegister(i)
		if r.Arithmetic == ir.Doubles {
			value = r.temporary
			r.inQuads(value, vectorRegister(i-v.half), vectorRegister(i-v.half+1), v.half, v.half+2, v.half+4, v.half+6)
		}
		r.Move(r.row(routineTarget, v, v.half), value)
	}
}

func (r *routine) inQuads(dst, x, y Operand, order ...int) {
	n := &ir.Node{Op: ir.Permute, Type: ir.V32, Args: []*ir.Node{{}, {}}}
	for lane := range r.backend.Host.Width {
		n.Lanes[lane] = uint8(ir.InQuads(r.backend.Host.Width, lane, order...))
	}
	r.Vector(n, []Operand{dst}, []Operand{x, y})
}
