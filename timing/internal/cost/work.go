package cost

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

func effort(in *interp.Inst) uint8 {
	switch in.Op {
	case isa.VPkFmaF32, isa.VPkMulF32, isa.VFmaF64, isa.VMulF64, isa.VDual:
		return FullEffort
	case isa.VFmaF32, isa.VMadF32, isa.VMulF32, isa.VPkAddF32, isa.VAddF64, isa.VPkFmaF16, isa.VFmaMixF32, isa.VDot2F32F16, isa.VDot4I32I8:
		return FullEffort / 2
	default:
		return FullEffort / 4
	}
}

// flopsOfLane counts additions, multiplications and transcendental functions, as ROCm's profiler does.
func flopsOfLane(in *isa.Inst) int {
	switch in.Op {
	case isa.VAddF16, isa.VSubF16, isa.VSubrevF16, isa.VMulF16, isa.VAddF64, isa.VMulF64,
		isa.VAddF32, isa.VSubF32, isa.VSubrevF32, isa.VMulF32, isa.VMulLegacyF32:
		return 1
	case isa.VFmaF16, isa.VMadF16, isa.VFmaF32, isa.VMadF32, isa.VMadLegacyF32, isa.VFmaLegacyF32, isa.VFmaF64,
		isa.VFmaMixF16, isa.VFmaMixF32, isa.VMadMixF16, isa.VMadMixF32, isa.VPkAddF16, isa.VPkMulF16, isa.VPkAddF32, isa.VPkMulF32:
		return 2
	case isa.VPkFmaF16, isa.VPkFmaF32, isa.VDot2F32F16, isa.VDot2F32Bf16, isa.VDot2F16F16, isa.VDot2Bf16Bf16:
		return 4
	case isa.VDual:
		x, y := in.Dual()
		return flopsOfLane(&x) + flopsOfLane(&y)
	default:
	}
	if in.Class() == isa.ClassTranscendental {
		return 1
	}
	return 0
}
