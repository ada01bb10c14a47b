package check

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

var vcc = isa.Operand{Kind: isa.Scalar, Reg: isa.VCC, Dwords: 1}

// eachSource visits the register operands that an instruction reads, but for EXEC and M0.
func eachSource(in *isa.Inst, visit func(*isa.Operand)) {
	if in.Op == isa.VDual {
		x, y := in.Dual()
		eachSource(&x, visit)
		eachSource(&y, visit)
		return
	}
	if in.Op == isa.SCbranchVccz || in.Op == isa.SCbranchVccnz {
		visit(&vcc)
	}
	m := &in.Mem
	if m.Space == isa.Image {
		eachImageSource(in, visit)
		return
	}
	for _, op := range [...]*isa.Operand{&in.Src[0], &in.Src[1], &in.Src[2], &in.Src[3], &in.Src[4], &m.Addr, &m.Index, &m.Base, &m.SOffset} {
		if op.Kind == isa.Scalar || op.Kind == isa.Vector {
			visit(op)
		}
	}
}

// eachImageSource leaves out the registers that an instruction reads only for some shapes of image.
func eachImageSource(in *isa.Inst, visit func(*isa.Operand)) {
	image := in.Image()
	for _, reg := range image.Registers(isa.Dim1D) {
		visit(&isa.Operand{Kind: isa.Vector, Reg: uint16(reg), Dwords: 1})
	}
	for _, op := range [...]*isa.Operand{&in.Src[0], &in.Src[1], &in.Mem.Base, &in.Mem.SOffset} {
		if op.Kind == isa.Scalar || op.Kind == isa.Vector {
			visit(op)
		}
	}
}

// eachResult visits the register operands that an instruction writes, but for EXEC.
func eachResult(in *isa.Inst, visit func(*isa.Operand)) {
	if in.Op == isa.VDual {
		x, y := in.Dual()
		eachResult(&x, visit)
		eachResult(&y, visit)
		return
	}
	for _, op := range [...]*isa.Operand{&in.Dst, &in.Carry} {
		if isRegister(op) {
			visit(op)
		}
	}
}

type widening struct {
	pc     uint64
	inside int
}

// isWidened reports whether a stray scalar load is only the compiler's rounding up: of a narrow
// value to its dword, or of three dwords to four, the last of which nothing then reads.
func (c *checker) isWidened(in *interp.Inst, s *interp.Stray) bool {
	const widest = 16
	if s.Lane >= 0 || in.Op != isa.Load || s.Inside == 0 || s.Bytes < 4 {
		return false
	}
	switch beyond := s.Bytes - s.Inside; {
	case beyond < 4:
		return true
	case s.Bytes != widest || beyond >= 8:
		return false
	}
	key := widening{in.PC, s.Inside}
	if _, known := c.widened[key]; !known {
		if c.widened == nil {
			c.widened = map[widening]bool{}
		}
		c.widened[key] = !c.mayRead(in.PC+uint64(in.Size), in.Dst.Reg+3, map[uint64]bool{})
	}
	return c.widened[key]
}

// mayRead reports whether the code near pc can read a scalar register before it writes it.
func (c *checker) mayRead(pc uint64, reg uint16, seen map[uint64]bool) bool {
	const furthest = 256 // blocks
	block, err := c.program.Block(pc)
	if err != nil || seen[pc] || len(seen) > furthest {
		return false
	}
	seen[pc] = true
	holds := func(op *isa.Operand) bool { return op.Kind == isa.Scalar && reg-op.Reg < uint16(op.Dwords) }
	for i := range block.Insts {
		in, read := &block.Insts[i], false
		eachSource(&in.Inst, func(op *isa.Operand) { read = read || holds(op) })
		if read || holds(&in.Dst) || holds(&in.Carry) {
			return read
		}
	}
	return slices.ContainsFunc(successors(&block.Insts[len(block.Insts)-1]), func(next uint64) bool { return c.mayRead(next, reg, seen) })
}
