package tape

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/cost"
)

// Sketch is what a block costs, as far as that is known without simulation.
type Sketch struct {
	Units [cost.Matrix + 1]int32 // the cycles for which it holds each unit of its SIMD
	Path  int32                  // those that it takes a wave that is alone, but for its Trips
	Trips int32                  // how often it waits for vector memory

	Accesses []*Op
}

func (c *Code) sketch(ops []Op) (s Sketch) {
	gpu := c.GPU
	// A wait counts if it is the first since an access. Earlier blocks may have left one under way.
	loading, localLatency := true, int32(gpu.LDS.Latency)
	for i := range ops {
		op := &ops[i]
		if op.Accesses {
			s.Accesses = append(s.Accesses, op)
		}
		cycles := max(op.Cycles, int32(gpu.CU.IssueCycles))
		if op.Class == cost.Branch || op.Class == cost.Wait {
			s.Units[cost.Scalar] += int32(gpu.CU.ControlCycles)
		}
		switch op.Class {
		case cost.Vector, cost.Scalar, cost.Matrix:
			s.Units[cost.Vector] += int32(op.Shares)
			if s.Units[op.Class] += op.Cycles; op.Needs&1 != 0 {
				cycles = max(cycles, int32(gpu.VALU.Latency))
			}
		case cost.Branch:
			cycles += int32(gpu.CU.BranchCycles) / 2
		case cost.Barrier:
			cycles += int32(gpu.CU.BarrierCycles)
		case cost.VectorMemory:
			loading = true
		case cost.LDS, cost.CrossLane:
			localLatency = int32(gpu.LDS.Latency)
		case cost.ScalarMemory:
			s.Units[cost.Scalar] += cycles
			localLatency = int32(gpu.SCache.Latency)
		case cost.Wait, cost.End:
			if loading && min(op.Limits[cost.Loads], op.Limits[cost.Stores], op.Limits[cost.Samples]) != isa.NoWait {
				s.Trips, loading = s.Trips+1, false
			}
			if op.Class == cost.Wait && (op.Limits[cost.LDSOps] != isa.NoWait || op.Limits[cost.ScalarLoads] != isa.NoWait) {
				cycles, localLatency = cycles+localLatency, 0
			}
		default:
		}
		s.Path += cycles
	}
	return s
}
