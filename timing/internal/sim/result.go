package sim

import "github.com/wavejit/wavejit/timing/internal/memory"

// Reason is what a wave does, or waits for, in a cycle.
type Reason uint8

// The reasons. The three busy units are in the order of their cost.Class.
const (
	VectorBusy Reason = iota
	ScalarBusy
	MatrixBusy
	Issuing
	Dependency
	LDSWait
	ScalarMemoryWait
	MemoryBusy
	MemoryWait
	BarrierWait
	Fetching // and refilling after a taken branch
	Idling
	Reasons
)

// Unit is a part of a compute unit whose use is counted.
type Unit uint8

// The units. The first three are in the order of their cost.Class.
const (
	VectorUnit Unit = iota
	ScalarUnit
	MatrixUnit
	LDSUnit
	L1Unit
	Dispatcher
	Units
)

// OpStats is the executions of one instruction, and the cycles that waves waited to issue it.
type OpStats struct {
	Count uint64
	Stall int64
}

// Result is what a run measured.
type Result struct {
	Cycles       int64 // from the first placement to the last retirement
	Instructions uint64
	FlopsEach    float64 // of an instruction, on average

	WaveCycles   [Reasons]int64
	Busy         [Units]float64 // the part of the cycles, over the processors that had work
	Effort       float64        // the mean energy of a busy vector unit, as a part of the most
	Processors   int            // that had work
	WavesPerSIMD float64        // resident on those, on average

	FetchWait               int64 // wave cycles lost to instruction cache misses
	LDSCycles, LDSConflicts int64
	Memory                  memory.Stats

	Ends []int64 // for each processor of a miniature, when its last wave retired

	Ops []OpStats // by tape.Op.ID
}
