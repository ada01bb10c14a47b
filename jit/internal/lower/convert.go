package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func (t *translator) truncateSigned(x node) node {
	n := t.Blend(t.FCompare(isa.Less, x, t.real(x, 1<<31)), t.toInt(x), t.Int(1<<31-1))
	return t.Blend(t.isNaN(x), t.Int(0), n)
}

// floorToInt saturates a NaN by its sign.
func floorToInt(o *operation, a node) node {
	limit := o.DoInt(ir.Xor, o.DoInt(ir.Sar, a, 31), 1<<31-1)
	return o.Blend(o.magnitude(isa.Less, a, 1<<31), o.toInt(o.round(ir.Down, a)), limit)
}

func (t *translator) truncateUnsigned(x node) node {
	half := t.real(x, 1<<31)
	n := t.Blend(t.FCompare(isa.Less, x, half), t.toInt(x), t.DoInt(ir.Xor, t.toInt(t.fsub(x, half)), signBit))
	n = t.Blend(t.FCompare(isa.Less, x, t.real(x, 1<<32)), n, t.Int(1<<32-1))
	return t.Blend(t.FCompare(isa.Greater, x, t.real(x, 0)), n, t.Int(0))
}

func (t *translator) signedToSingle(n node) node { return t.Convert(ir.I32ToF32, n) }

func (t *translator) unsignedToSingle(n node) node {
	if n.Zeros&signBit != 0 {
		return t.signedToSingle(n)
	}
	return t.fma(t.signedToSingle(t.DoInt(ir.Shr, n, 16)), t.single(1<<16), t.signedToSingle(t.DoInt(ir.And, n, 0xffff)))
}

func (t *translator) unsignedToDouble(n node) node {
	centred := t.Convert(ir.I32ToF64, t.DoInt(ir.Xor, n, signBit))
	return t.fadd(centred, t.real(centred, 1<<31))
}

func conversion(op ir.Op) meaning {
	return unary(func(o *operation, a node) node { return o.Convert(op, a) })
}

func unpackByte(n uint64) meaning {
	return unary(func(o *operation, a node) node { return o.signedToSingle(o.Field(a, 8*n, 8, false)) })
}

func truncateTo(lowest, highest int32) meaning {
	return unary(func(o *operation, a node) node { return o.clampInt(o.truncateSigned(a), lowest, highest) })
}

func init() {
	define(unary(func(_ *operation, a node) node { return a }), isa.VCvtF16F32, isa.VCvtF32F16)
	define(unary((*operation).truncateSigned), isa.VCvtI32F32, isa.VCvtI32F64)
	define(unary((*operation).truncateUnsigned), isa.VCvtU32F32, isa.VCvtU32F64)
	define(unary((*operation).signedToSingle), isa.VCvtF32I32, isa.VCvtF16I16, isa.VCvtF16U16)
	define(binary(func(o *operation, a, b node) node {
		return o.pack(o.Convert(ir.F32ToF16, a), o.Convert(ir.F32ToF16, b))
	}), isa.VPackB32F16, isa.VCvtPkF16F32)
	defineAll(map[isa.Op]meaning{
		isa.VCvtF32U32:    unary((*operation).unsignedToSingle),
		isa.VCvtF64U32:    unary((*operation).unsignedToDouble),
		isa.VCvtF64I32:    conversion(ir.I32ToF64),
		isa.VCvtF64F32:    conversion(ir.F32ToF64),
		isa.VCvtF32F64:    conversion(ir.F64ToF32),
		isa.VCvtI16F16:    truncateTo(-1<<15, 1<<15-1),
		isa.VCvtU16F16:    truncateTo(0, 1<<16-1),
		isa.VCvtFlrI32F32: unary(floorToInt),
		isa.VCvtF32Ubyte0: unpackByte(0),
		isa.VCvtF32Ubyte1: unpackByte(1),
		isa.VCvtF32Ubyte2: unpackByte(2),
		isa.VCvtF32Ubyte3: unpackByte(3),
	})
}
