package timing

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/sim"
)

// saturated is the utilization from which a resource is named as the bottleneck.
const saturated = 0.65

type candidate struct {
	words  string
	weight float64
}

func heaviest(candidates ...candidate) candidate {
	return slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.weight, b.weight) })
}

// bottleneck names what limits a dispatch: its launch, a saturated resource, or else the latency
// that its waves wait for most, with why there are too few of them to hide it.
func (m *Model) bottleneck(d *Dispatch, r Result, run *sim.Result, walking float64) string {
	a := r.Analysis
	if 2*a.Stalls.Launch > r.Cycles {
		return "launch overhead"
	}
	lds := "LDS bandwidth"
	if 3*run.LDSConflicts > run.LDSCycles {
		lds = "LDS bank conflicts"
	}
	u := &a.Utilization
	resource := heaviest(
		candidate{"vector ALU throughput", u.Vector}, candidate{"scalar ALU throughput", u.Scalar},
		candidate{"matrix core throughput", u.Matrix}, candidate{lds, u.LDS},
		candidate{"L1 bandwidth", u.L1}, candidate{"L2 bandwidth", u.L2},
		candidate{"Infinity Cache bandwidth", u.L3}, candidate{"DRAM bandwidth", u.DRAM},
		candidate{"link bandwidth", u.Link}, candidate{"the rate at which workgroups are placed", u.Dispatcher},
		candidate{"page walks", walking},
	)
	if resource.weight < saturated {
		s, memory := &a.Stalls, "memory latency"
		if 2*run.Memory.AtomicWait > run.WaveCycles[sim.MemoryWait]+run.WaveCycles[sim.MemoryBusy] {
			memory = "contention between atomics"
		}
		resource = heaviest(
			candidate{memory, float64(s.Memory)}, candidate{"the misses that L1 can have in flight", float64(s.MemoryBusy)},
			candidate{"scalar memory latency", float64(s.ScalarMemory)}, candidate{"LDS latency", float64(s.LDS)},
			candidate{"waiting at barriers", float64(s.Barrier)}, candidate{"instruction fetch and branches", float64(s.Fetch)},
			candidate{"sleeping", float64(s.Idle)},
			candidate{"instruction issue", float64(s.Issue + s.Dependency + s.VectorBusy + s.ScalarBusy + s.MatrixBusy)},
		)
		if a.Occupancy.WavesPerSIMD <= float64(a.Occupancy.WaveSlots)/2 && 2*a.AchievedWaves > a.Occupancy.WavesPerSIMD {
			resource.words += ", with occupancy limited by " + a.Occupancy.Limiter
		}
	}
	if d.End-d.First < uint64(m.gpu.spec.Processors()) {
		resource.words += ", with too few workgroups to fill the GPU"
	}
	return resource.words
}
