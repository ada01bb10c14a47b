// Package sim is the cycle-level model of the dispatchers and compute units.
//
// It times traces. A live run makes them as it goes, a little ahead of simulated time; a replay is
// given them.
package sim

import (
	"context"

	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/spec"
	"github.com/wavejit/wavejit/timing/internal/trace"
)

// Machine is a GPU, or a slice of one. It outlives dispatches.
type Machine struct {
	Memory *memory.System
	Clock  int64 // when the latest dispatch ended

	gpu   *spec.GPU
	shape memory.Shape
	space *memory.Space
	spare *run
}

// NewMachine returns an idle machine with empty caches.
func NewMachine(gpu *spec.GPU, shape memory.Shape, space *memory.Space) *Machine {
	const firstCycle = 1 << 12 // leaves room to look back from
	return &Machine{Memory: memory.New(gpu, shape), Clock: firstCycle, gpu: gpu, shape: shape, space: space}
}

// Job is consecutive workgroups of a dispatch.
type Job struct {
	Code       *trace.Code
	Kernel     spec.Kernel
	First, End uint64

	// CodeCached says that the instruction caches hold the kernel from an earlier dispatch.
	CodeCached bool

	// Either Recorded has the waves of each workgroup, or Live runs them.
	Recorded [][]trace.Wave
	Live     *Live

	// Homes has, for a slice, the die on which the whole GPU would run each workgroup.
	Homes []uint8
}

// run is a job under way.
type run struct {
	wheel
	*Machine
	Job
	Result

	issueCycles, aluLatency int64
	wavesPerGroup           int
	busy                    [Units]int64
	processors              []processor
	dispatchers             []dispatcher
	spareGroups             []*group

	buffers  []*memory.Buffer // the latest that each op touched
	code     *memory.Buffer
	requests []memory.Request
	tracer   trace.Tracer
	err      error

	retired int
	watch   watch
}

// eventsPerCheck is how often a run looks up from its work.
const eventsPerCheck = 1 << 12

// Run times a job. After an error the result covers what was timed. Runs of one Machine must not
// overlap, except while one of them is in Live.Yield.
func (m *Machine) Run(ctx context.Context, job Job) (*Result, error) {
	r := m.spare
	if m.spare = nil; r == nil {
		r = &run{Machine: m}
	}
	r.begin(job)
	start := r.now
	for events := 1; r.pending > 0 && r.err == nil; events++ {
		switch w := r.next(); w.state {
		case dispatching:
			r.dispatch(w.dispatcher)
		case retiring:
			r.retire(w)
		default:
			r.step(w)
		}
		if events%eventsPerCheck == 0 && r.err == nil {
			if r.err = ctx.Err(); r.err == nil && r.Live != nil {
				r.check()
			}
		}
	}
	result, err := r.finish(start), r.err
	if err == nil {
		m.spare = r
	}
	return result, err
}

func (r *run) begin(job Job) {
	r.Job, r.Result, r.now = job, Result{}, r.Clock
	r.issueCycles, r.aluLatency = int64(r.gpu.CU.IssueCycles), int64(r.gpu.VALU.Latency)
	r.busy, r.wavesPerGroup, r.watch = [Units]int64{}, job.Kernel.Waves(), watch{}
	r.buffers, r.code, r.tracer.Code = r.buffers[:0], nil, job.Code
	r.Placed, r.Lifetimes = make([]int64, len(job.Recorded)), make([]int64, len(job.Recorded))
	r.Machine.Memory.Stats = &r.Result.Memory
	r.Machine.Memory.BeginDispatch(r.now)
	if job.Live != nil {
		job.Live.begin(r)
	}
	r.beginDispatchers()
}

func (r *run) finish(start int64) *Result {
	r.Clock = max(r.Clock, r.now)
	r.Cycles = max(1, r.now-start, r.Machine.Memory.Drained()-start)
	for i := range r.processors {
		if r.processors[i].used {
			r.Processors++
		}
	}
	for i := range r.Placed {
		r.Placed[i] -= start
	}
	for _, op := range r.Ops {
		r.Instructions += op.Count
	}
	processorCycles := float64(r.Cycles) * float64(max(1, r.Processors))
	simds, pooled := float64(r.gpu.ProcessorSIMDs()), float64(r.gpu.CU.Pooled)
	for unit, count := range [Dispatcher]float64{simds, simds, simds, pooled, pooled} {
		r.Busy[unit] = float64(r.busy[unit]) / (processorCycles * count)
	}
	r.Busy[Dispatcher] = float64(r.End-r.First) * r.placementCycles() / float64(r.Cycles) / float64(len(r.dispatchers))
	for _, cycles := range r.WaveCycles {
		r.WavesPerSIMD += float64(cycles) / (processorCycles * simds)
	}
	r.Usage = r.Machine.Memory.Usage(&r.Result.Memory, r.Cycles)
	result := r.Result
	r.Job = Job{}
	return &result
}

// processor holds workgroups: a compute unit, or on RDNA a pair of them.
type processor struct {
	index, groups int
	used          bool
	simds         []simd
	nextSIMD      int
}

type simd struct {
	free  [cost.Matrix + 1]int64 // when each of its units can begin an instruction
	unit  *computeUnit
	slots uint64 // those in use
	index int
}

type computeUnit struct {
	*memory.Port
	ldsFree int64
	waiting queue // for the vector memory pipeline
	granted bool  // a wave has left that queue, and has yet to issue
}
