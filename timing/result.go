package timing

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/model"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Result is the time of a dispatch, launch included, with its 95% interval.
type Result struct {
	Cycles, Low, High uint64
	Analysis          *Analysis
	Use               Use
}

// Analysis says where the cycles of a dispatch went. From a sample, every figure is an estimate.
type Analysis struct {
	// DetailedInstructions counts the wave instructions that were timed one by one.
	DetailedInstructions uint64 `json:"detailed_instructions"`

	Bottleneck string  `json:"bottleneck"`
	IPC        float64 `json:"ipc"` // wave instructions in a cycle, over the whole GPU

	// Flops counts floating-point operations, and those of matrix products, with every lane of a wave as active.
	Flops uint64 `json:"flops,omitempty"`
	Peaks Peaks  `json:"peaks,omitzero"`

	// ClockMHz is the clock that the power limit leaves the shaders. Cycles are always those of the description's.
	ClockMHz float64 `json:"sustained_mhz,omitempty"`
	// Joules is an estimate that has not been compared with any measurement of energy.
	Joules float64 `json:"joules_uncalibrated,omitempty"`

	Occupancy Occupancy `json:"occupancy"`
	// AchievedWaves is the waves on a SIMD, on average over time and the compute units with work.
	AchievedWaves float64 `json:"achieved_waves_per_simd"`

	Stalls      Stalls      `json:"stalls"`
	Utilization Utilization `json:"utilization"`
	Memory      Traffic     `json:"memory"`

	// BankConflicts is the cycles that LDS conflicts added, summed over the compute units.
	BankConflicts uint64 `json:"bank_conflicts"`

	// Code lists the instructions that ran, in order of address. Only detailed timing gives it.
	Code []InstructionTime `json:"code,omitempty"`
}

// Stalls divides the cycles of a dispatch by what its waves were doing. The parts sum to them.
type Stalls struct {
	Launch       uint64 `json:"launch"` // and the writing back of L2 at the end
	Issue        uint64 `json:"issue"`
	VectorBusy   uint64 `json:"vector_busy"` // another wave has the unit
	ScalarBusy   uint64 `json:"scalar_busy"`
	MatrixBusy   uint64 `json:"matrix_busy"`
	Dependency   uint64 `json:"dependency"` // on an arithmetic result
	LDS          uint64 `json:"lds"`
	ScalarMemory uint64 `json:"scalar_memory"`
	MemoryBusy   uint64 `json:"memory_busy"` // the vector memory pipeline is full
	Memory       uint64 `json:"memory"`      // waiting for vector loads and stores
	Barrier      uint64 `json:"barrier"`
	Fetch        uint64 `json:"fetch"`           // instruction cache misses and taken branches
	Idle         uint64 `json:"idle"`            // s_nop and s_sleep
	Power        uint64 `json:"power,omitempty"` // lost to a lower clock
}

// Utilization is the part of the execution for which each resource was busy, from 0 to 1. Those of
// a compute unit count only the units that had work.
type Utilization struct {
	Vector     float64 `json:"vector"`
	Scalar     float64 `json:"scalar"`
	Matrix     float64 `json:"matrix"`
	LDS        float64 `json:"lds"`
	L1         float64 `json:"l1"`
	L2         float64 `json:"l2"`
	L3         float64 `json:"l3"`
	DRAM       float64 `json:"dram"`
	Link       float64 `json:"link"`
	Dispatcher float64 `json:"dispatcher"`
}

// Traffic is what reached each level of memory. L1 and GL1 count only loads that may hit.
type Traffic struct {
	ICache Cache `json:"icache,omitzero"`
	SCache Cache `json:"scache,omitzero"`
	L1     Cache `json:"l1"`
	GL1    Cache `json:"gl1,omitzero"`
	L2     Cache `json:"l2"`
	L3     Cache `json:"l3,omitzero"`

	// L1DataBytes is the cycles for which loads and stores kept L1 busy, times its width.
	L1DataBytes uint64 `json:"l1_data_bytes,omitempty"`

	DRAMReadBytes  uint64 `json:"dram_read_bytes"`
	DRAMWriteBytes uint64 `json:"dram_write_bytes"`
	HostBytes      uint64 `json:"host_bytes,omitempty"`
	PeerBytes      uint64 `json:"peer_bytes,omitempty"`
	TLBMisses      uint64 `json:"tlb_misses"` // of the first level
	PageWalks      uint64 `json:"page_walks"`

	RowMisses  uint64 `json:"dram_row_misses,omitempty"`
	Handovers  uint64 `json:"handovers,omitempty"`  // lines taken from the die that had updated them
	Prefetches uint64 `json:"prefetches,omitempty"` // lines
}

// Cache is the requests that reached a cache, each for one line.
type Cache struct {
	Bytes   uint64  `json:"bytes"`
	Hits    uint64  `json:"hits"`
	Misses  uint64  `json:"misses"`
	HitRate float64 `json:"hit_rate"`
}

// InstructionTime is the executions of one instruction.
type InstructionTime struct {
	Offset uint64 `json:"offset"` // its address in the code object
	Text   string `json:"text"`
	// File and Line are its place in the source, if the kernel was compiled with -g.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`

	Count uint64 `json:"count"`
	// StallCycles is how long waves waited to issue it, summed over them.
	StallCycles uint64 `json:"stall_cycles"`
}

func (m *Model) result(d *Dispatch, e model.Estimate, instructions uint64) Result {
	run := e.Run
	launch, usage := m.launchCycles(d), m.prices.Usage(&run.Memory, e.Cycles)
	if !d.Continues {
		launch += uint64(memory.Flush(m.gpu.spec, &run.Memory, e.Cycles))
	}
	execution := uint64(max(1, math.Round(e.Cycles)))
	r := Result{Cycles: launch + execution}
	r.Low, r.High = launch+min(execution, uint64(e.Low)), launch+max(execution, uint64(math.Ceil(e.High)))

	part := func(x float64) float64 { return thousandths(min(1, x)) }
	r.Analysis = &Analysis{
		DetailedInstructions: e.Simulated,
		Flops:                uint64(math.Round(run.FlopsEach * float64(instructions))),
		Peaks:                peaksOf(m.gpu.spec),
		IPC:                  thousandths(float64(instructions) / float64(r.Cycles)),
		Occupancy:            m.gpu.Occupancy(d.Resources),
		AchievedWaves:        thousandths(run.WavesPerSIMD),
		Stalls:               divide(launch, execution, run.WaveCycles),
		Memory:               m.traffic(&run.Memory),
		BankConflicts:        uint64(run.LDSConflicts),
		Utilization: Utilization{
			Vector: part(run.Busy[sim.VectorUnit]), Scalar: part(run.Busy[sim.ScalarUnit]),
			Matrix: part(run.Busy[sim.MatrixUnit]), LDS: part(run.Busy[sim.LDSUnit]), L1: part(run.Busy[sim.L1Unit]),
			L2: part(usage.L2), L3: part(usage.L3), DRAM: part(usage.DRAM), Link: part(usage.Link),
			Dispatcher: part(run.Busy[sim.Dispatcher]),
		},
	}
	r.Analysis.Memory.L1DataBytes = uint64(run.Busy[sim.L1Unit] * e.Cycles * float64(run.Processors*m.gpu.spec.CU.Pooled*m.gpu.spec.L1.BytesPerCycle))
	r.Analysis.Bottleneck = m.bottleneck(d, r, run, usage.Walks)
	r.Use = m.use(d, run, r.Analysis.Occupancy, e.Cycles)
	m.throttle(&r, m.loadOf(run, usage, float64(execution), float64(launch)))
	return r
}

func thousandths(x float64) float64 { return math.Round(1000*x) / 1000 }

// divide shares the cycles of execution out as the waves' cycles are shared.
func divide(launch, execution uint64, waveCycles [sim.Reasons]int64) Stalls {
	s := Stalls{Launch: launch}
	parts := [sim.Reasons]*uint64{
		sim.Issuing: &s.Issue, sim.VectorBusy: &s.VectorBusy, sim.ScalarBusy: &s.ScalarBusy,
		sim.MatrixBusy: &s.MatrixBusy, sim.Dependency: &s.Dependency, sim.LDSWait: &s.LDS,
		sim.ScalarMemoryWait: &s.ScalarMemory, sim.MemoryBusy: &s.MemoryBusy, sim.MemoryWait: &s.Memory,
		sim.BarrierWait: &s.Barrier, sim.Fetching: &s.Fetch, sim.Idling: &s.Idle,
	}
	var total, sum int64
	for _, cycles := range waveCycles {
		total += cycles
	}
	var given uint64
	for reason, cycles := range waveCycles {
		sum += cycles
		upTo := uint64(math.Round(float64(sum) / float64(max(total, 1)) * float64(execution)))
		*parts[reason], given = upTo-given, upTo
	}
	s.Issue += execution - given
	return s
}

func (m *Model) traffic(stats *memory.Stats) Traffic {
	line := uint64(m.gpu.spec.L1.Line)
	cache := func(l memory.Level) Cache {
		return Cache{l.Accesses * line, l.Hits, l.Accesses - l.Hits, thousandths(float64(l.Hits) / float64(max(l.Accesses, 1)))}
	}
	return Traffic{
		ICache: cache(stats.ICache), SCache: cache(stats.SCache),
		L1: cache(stats.L1), GL1: cache(stats.GL1), L2: cache(stats.L2), L3: cache(stats.L3),
		DRAMReadBytes: stats.DRAMReads * line, DRAMWriteBytes: stats.DRAMWrites * line,
		HostBytes: stats.HostLines * line, PeerBytes: stats.PeerLines * line,
		TLBMisses: stats.TLB.Accesses - stats.TLB.Hits, PageWalks: stats.Walks,
		RowMisses: stats.RowMisses, Handovers: stats.Handovers, Prefetches: stats.Prefetches,
	}
}

func listCode(run *sim.Result, ops []*tape.Op) []InstructionTime {
	var code []InstructionTime
	for id, stats := range run.Ops {
		if op := ops[id]; stats.Count > 0 {
			code = append(code, InstructionTime{
				Offset: op.Inst.Offset(), Text: op.Inst.String(), Count: stats.Count, StallCycles: uint64(stats.Stall),
			})
		}
	}
	slices.SortFunc(code, byOffset)
	return code
}
