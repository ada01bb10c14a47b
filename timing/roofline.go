package timing

import (
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Peaks is the roofs of a GPU, in GFLOP/s and GB/s. One that it lacks is zero.
type Peaks struct {
	Vector float64 `json:"vector_fp32_gflops"`
	Matrix float64 `json:"matrix_fp16_gflops,omitempty"`
	L1     float64 `json:"l1_gb_s"`
	L2     float64 `json:"l2_gb_s"`
	L3     float64 `json:"l3_gb_s,omitempty"`
	DRAM   float64 `json:"dram_gb_s"`
}

func peaksOf(gpu *spec.GPU) Peaks {
	perSecond := func(perCycle float64) float64 { return math.Round(perCycle * float64(gpu.ClockMHz) / 1e3) }
	units, multiplyAdds := float64(gpu.ComputeUnits), gpu.VALU.Lanes*float64(gpu.CU.SIMDs*(1+gpu.VALU.DualIssue))
	p := Peaks{
		L1: perSecond(units * float64(gpu.L1.BytesPerCycle)), DRAM: gpu.DRAM.Bandwidth,
		L2: perSecond(float64(gpu.ActiveDies() * gpu.L2.Slices * gpu.L2.BytesPerCycle)),
	}
	if target, err := isa.LookupTarget(gpu.Target); err == nil {
		if target.UnifiedAGPRs { // these also have packed FP32
			multiplyAdds *= 2
		}
		if target.AGPRs || target.Generation >= isa.GFX11 {
			p.Matrix = perSecond(units * float64(gpu.Matrix.F16))
		}
	}
	if p.Vector = perSecond(units * 2 * multiplyAdds); gpu.L3.Size > 0 {
		p.L3 = gpu.L3.Bandwidth
	}
	return p
}
