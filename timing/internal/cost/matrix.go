package cost

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// The cycles of each product, and which may run beside vector instructions, are those of AMD's matrix
// instruction calculator.

func sparse(in *interp.Inst) bool { return in.Op == isa.VSmfmac || in.Op == isa.VSwmmac }

// rate returns a compute unit's operations in a cycle, and the bits of an element.
func (t Table) rate(input isa.Type) (operations, bits int) {
	switch rates := &t.GPU.Matrix; input {
	case isa.F64:
		return rates.F64, 64
	case isa.F32:
		return rates.F32, 32
	case isa.XF32:
		return max(1, rates.F16/2), 19
	case isa.F16:
		return rates.F16, 16
	case isa.BF16:
		return rates.BF16, 16
	case isa.U4, isa.I4, isa.FP4, isa.FP6, isa.BF6:
		return rates.Bits4, 4
	default:
		return rates.Bits8, 8
	}
}

func matrixOperations(in *interp.Inst) int {
	shape := in.Matrix
	operations := 2 * int(shape.M) * int(shape.N) * int(shape.K) * int(max(shape.Blocks, 1))
	if sparse(in) { // half of A is zeros
		operations /= 2
	}
	return operations
}

func (t Table) matrixCycles(in *interp.Inst) int32 {
	rateA, bits := t.rate(in.Src[0].Type)
	rateB, _ := t.rate(in.Src[1].Type)
	return int32(max(1, matrixOperations(in)*t.GPU.CU.SIMDs*t.slowdown(in, bits)/min(rateA, rateB)))
}

// slowdown returns how many times slower than the rate of its type a product is. The forms that a generation
// inherits take as long as they did, and only those with its widest operands reach the rate.
func (t Table) slowdown(in *interp.Inst, bits int) int {
	target, blocks, dwords := t.Program.Target, in.Matrix.Blocks > 1, max(1, int(in.Src[0].Dwords))
	cdna3 := target.UnifiedAGPRs && target.ArchitectedScratch
	var widest int // in dwords of A
	switch {
	case bits == 64 && blocks:
		return 2
	case target.Name == "gfx950" && bits <= 16:
		widest = 4
	case cdna3 && bits <= 16, target.UnifiedAGPRs && bits == 16:
		widest = 2
	case target.Generation >= isa.GFX12 && bits == 4 && dwords == 1:
		return 2
	default:
		return 1
	}
	if cdna3 && blocks {
		widest *= 2
	}
	return max(1, widest/dwords)
}

// sharedCycles returns how many of a product's cycles keep vector instructions from issuing.
func (t Table) sharedCycles(in *interp.Inst, cycles int32) int32 {
	shared := int32(t.GPU.Matrix.VectorCycles)
	if _, bits := t.rate(in.Src[0].Type); bits >= t.GPU.Matrix.ExclusiveBits {
		return cycles
	}
	if sparse(in) {
		shared *= 2
	}
	return min(shared, cycles)
}
