package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func registerOf(op *isa.Operand) register {
	if op.Kind == isa.Scalar {
		return firstScalar + register(op.Reg)
	}
	return register(op.Reg)
}

func bitsOf(t isa.Type) uint64 {
	switch t {
	case isa.U64, isa.I64, isa.F64:
		return 64
	case isa.U16, isa.I16, isa.F16, isa.BF16:
		return 16
	default:
		return 32
	}
}

func signedType(t isa.Type) bool { return t == isa.I16 || t == isa.I32 || t == isa.I64 }

// parts gives the offset and the size in bits of each part of a register.
var parts = [...]struct{ offset, size uint64 }{
	isa.Whole: {0, 32}, isa.Low: {0, 16}, isa.High: {16, 16},
	isa.Byte0: {0, 8}, isa.Byte1: {8, 8}, isa.Byte2: {16, 8}, isa.Byte3: {24, 8},
}

// dword returns one dword of an operand, without modifiers. An absent one is zero.
func (t *translator) dword(op *isa.Operand, i int) node {
	switch {
	case op.Kind == isa.Const:
		return t.Int(uint32(op.Value >> (32 * i)))
	case op.Kind == isa.None, i >= int(max(op.Dwords, 1)):
		return t.Int(0)
	case op.Kind == isa.Scalar, op.Kind == isa.Vector:
		return t.read(registerOf(op) + register(i))
	case i > 0:
		return t.Int(0)
	case op.Kind == isa.SCC:
		return t.read(scc)
	case op.Kind == isa.VCCZ:
		return t.TestInt(ir.Eq, t.readLanes(firstScalar+isa.VCC), 0)
	case op.Kind == isa.EXECZ:
		return t.TestInt(ir.Eq, t.exec(), 0)
	default:
		t.refused = true
		return t.Int(0)
	}
}

// raw returns an operand of that width, without modifiers.
func (t *translator) raw(op *isa.Operand, wide bool) node {
	if wide {
		return t.Join(t.dword(op, 0), t.dword(op, 1))
	}
	return t.dword(op, 0)
}

// uniform is raw for an operand that only an invalid encoding can make a vector.
func (t *translator) uniform(op *isa.Operand, wide bool) node {
	if op.Kind == isa.Vector {
		t.refused, op = true, new(isa.Operand)
	}
	return t.raw(op, wide)
}

func (t *translator) laneMask(op *isa.Operand) node { return t.uniform(op, t.Lanes == 64) }

// setScalar writes a scalar destination, if there is one.
func (t *translator) setScalar(op *isa.Operand, value node) {
	switch {
	case op.Kind != isa.Scalar:
	case op.Dwords == 1 && value.Wide():
		t.writeWhole(registerOf(op), t.Low(value))
	case op.Dwords > 1 && !value.Wide():
		t.writeWhole(registerOf(op), t.ZeroExt(value))
	default:
		t.writeWhole(registerOf(op), value)
	}
}

// selected applies a source's part to its bits.
func (t *translator) selected(op *isa.Operand, value node) node {
	if op.Part == isa.Whole || value.Wide() {
		return value
	}
	return t.Field(value, parts[op.Part].offset, parts[op.Part].size, op.Sext)
}

// signed applies a source's sign modifiers to a value whose sign is that bit.
func (t *translator) signed(op *isa.Operand, value node, sign uint64) node {
	if op.Abs {
		value = t.DoInt(ir.And, value, ^(uint64(1) << sign))
	}
	if op.Neg {
		value = t.DoInt(ir.Xor, value, 1<<sign)
	}
	return value
}

// integer applies a source's modifiers, and extends a 16-bit one by its type.
func (t *translator) integer(op *isa.Operand, value node) node {
	value = t.signed(op, t.selected(op, value), bitsOf(op.Type)-1)
	if bitsOf(op.Type) == 16 {
		return t.Field(value, 0, 16, op.Type == isa.I16)
	}
	return value
}

// setVector writes a vector destination in the given lanes, which are all active.
func (t *translator) setVector(op *isa.Operand, value, lanes node) {
	if op.Kind != isa.Vector {
		t.refused = true
		return
	}
	r := registerOf(op)
	if part := parts[op.Part]; op.Part != isa.Whole && !value.Wide() {
		value = t.DoInt(ir.Shl, t.Field(value, 0, part.size, op.Fill == isa.FillSign), part.offset)
		if op.Fill == isa.FillKeep {
			value = t.Do(ir.Or, value, t.DoInt(ir.And, t.read(r), ^((1<<part.size-1)<<part.offset)))
		}
	}
	if lanes != t.exec() {
		value = t.Blend(lanes, value, t.raw(op, value.Wide()))
	}
	t.writeWhole(r, value)
}
