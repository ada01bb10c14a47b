// Package sim is the cycle-level model of the dispatchers and compute units.
//
// It times tapes. A replay is given them, and a live run asks for them as it goes.
package sim

import (
	"context"

	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/spec"
	"github.com/wavejit/wavejit/timing/internal/tape"
	"github.com/wavejit/wavejit/timing/policy"
)

// Machine is a GPU, or a miniature of one. It outlives dispatches.
type Machine struct {
	Memory *memory.System
	Clock  int64 // when the latest dispatch ended

	gpu   *spec.GPU
	shape memory.Shape
	space *memory.Space
	spare *Run
}

// NewMachine returns an idle machine with empty caches.
func NewMachine(gpu *spec.GPU, shape memory.Shape, space *memory.Space) *Machine {
	const firstCycle = 1 << 12 // leaves room to look back from
	return &Machine{Memory: memory.New(gpu, shape), Clock: firstCycle, gpu: gpu, shape: shape, space: space}
}

// Job is consecutive workgroups of a dispatch.
type Job struct {
	Code       *tape.Code
	Kernel     spec.Kernel
	First, End uint64

	// CodeCached says that the instruction caches hold the kernel from an earlier dispatch.
	CodeCached bool

	// Recorded has the waves of each workgroup. Without it the run is live, and Epoch is the device's
	// clock at the first placement.
	Recorded [][]tape.Wave
	Epoch    uint64

	// Buffers has the first places to look for an address of the tapes, which may be of another dispatch.
	Buffers []*memory.Buffer

	// Listen, if set, is told of every instruction as it issues.
	Listen func(Issue)

	// Guide is for a miniature.
	Guide Guide
}

// Guide tells a miniature what the rest of the GPU does to its requests.
type Guide interface {
	// Access completes the requests of op, in a workgroup of the job that has come that part of its way.
	Access(group uint64, progress float64, op *tape.Op, requests []memory.Request)

	// Fetch completes a request for code.
	Fetch(*memory.Request)
}

// Run is a job under way.
type Run struct {
	wheel
	*Machine
	Job
	Result

	issueCycles, aluLatency int64
	controlCycles           int64
	lead                    int64 // how far a wave may issue ahead of the simulated cycle
	arbitrates              bool
	candidates              []policy.Wave
	placement               policy.Placement
	entered                 []uint64 // how often each block was, by its ID
	wavesPerGroup           int
	busy                    [Units]int64
	processors              []processor
	dispatchers             []dispatcher
	spareGroups             []*group

	buffers  []*memory.Buffer // the latest that each op touched
	blocks   tape.Index
	code     *memory.Buffer
	requests []memory.Request

	issued  int64 // the cycle of the latest instruction
	touched bool  // its access had a line
	began   int64
	events  int
	live
}

// eventsPerPause is how often a run looks up from its work.
const eventsPerPause = 1 << 12

// Begin starts a job. Runs of one Machine must not overlap, except that one may wait for Resume.
func (m *Machine) Begin(job Job) *Run {
	r := m.spare
	if m.spare = nil; r == nil {
		r = &Run{Machine: m}
	}
	r.begin(job)
	return r
}

// Resume must follow any other run that the Machine has had meanwhile.
func (r *Run) Resume() {
	r.Machine.Memory.Stats, r.Machine.Memory.Furthest = &r.Result.Memory, memory.NoSource
}

// Advance simulates until the run needs something, which must be supplied before the next call.
func (r *Run) Advance() Need {
	r.need = Need{}
	if w := r.starved; w != nil {
		r.starved = nil
		r.step(w)
	}
	for r.need.Kind == Finished && r.pending > 0 {
		if r.events++; r.events%eventsPerPause == 0 {
			return Need{Kind: Pause}
		}
		switch w := r.next(); w.state {
		case dispatching:
			r.dispatch(w.dispatcher)
		case arbitrating:
			r.arbitrate(w.arbiter)
		case retiring:
			r.retire(w)
		default:
			r.step(w)
		}
	}
	return r.need
}

// Replay times a job that has been recorded. After an error the result covers what was timed.
func (m *Machine) Replay(ctx context.Context, job Job) (result *Result, err error) {
	r := m.Begin(job)
	for err == nil && r.Advance().Kind != Finished {
		err = ctx.Err()
	}
	return r.Finish(), err
}

func (r *Run) begin(job Job) {
	r.Job, r.Result, r.now = job, Result{}, r.Clock
	r.issueCycles, r.aluLatency = int64(r.gpu.CU.IssueCycles), int64(r.gpu.VALU.Latency)
	const leadInstructions, leastLead = 16, 32
	r.controlCycles, r.lead = int64(r.gpu.CU.ControlCycles), max(leadInstructions*r.issueCycles, leastLead)
	r.arbitrates, r.entered = r.gpu.CU.Scheduler != policy.Arrival, r.entered[:0]
	r.busy, r.wavesPerGroup, r.began, r.events = [Units]int64{}, job.Kernel.Waves(), r.now, 0
	r.buffers, r.code, r.blocks = r.buffers[:0], nil, tape.Index{Code: job.Code}
	r.writer.Use(job.Code)
	r.Machine.Memory.Stats = &r.Result.Memory
	if job.Guide != nil {
		r.Ends = make([]int64, r.shape.Processors)
	}
	r.Machine.Memory.BeginDispatch(r.now)
	r.beginDispatchers()
}

// Finish returns the result of what has been timed. The run cannot be used afterward.
func (r *Run) Finish() *Result {
	start := r.began
	if r.pending == 0 && r.need.Kind == Finished {
		r.spare = r
	}
	r.Clock = max(r.Clock, r.now)
	r.Cycles = max(1, r.now-start, r.Machine.Memory.Drained()-start)
	for i := range r.processors {
		if r.processors[i].used {
			r.Processors++
		}
	}
	r.countOps()
	processorCycles := float64(r.Cycles) * float64(max(1, r.Processors))
	simds, pooled := float64(r.gpu.ProcessorSIMDs()), float64(r.gpu.CU.Pooled)
	for unit, count := range [Dispatcher]float64{simds, simds, simds, pooled, pooled} {
		r.Busy[unit] = float64(r.busy[unit]) / (processorCycles * count)
	}
	r.Busy[Dispatcher] = float64(r.End-r.First) * r.placementCycles() / float64(r.Cycles) / float64(len(r.dispatchers))
	for _, cycles := range r.WaveCycles {
		r.WavesPerSIMD += float64(cycles) / (processorCycles * simds)
	}
	result := r.Result
	r.Job = Job{}
	return &result
}

// countOps turns the counts of blocks into those of their instructions.
func (r *Run) countOps() {
	var effort, flops uint64
	for id, times := range r.entered {
		if times == 0 {
			continue
		}
		ops := r.blocks.Block(tape.BlockID(id)).Ops
		for i := range ops {
			r.Ops[ops[i].ID].Count += times
			effort += times * uint64(ops[i].Effort) * uint64(ops[i].Cycles)
			flops += times * uint64(ops[i].Flops)
		}
		r.Instructions += times * uint64(len(ops))
	}
	r.FlopsEach = float64(flops) / float64(max(1, r.Instructions))
	r.Effort = float64(effort) / cost.FullEffort / float64(max(1, r.busy[VectorUnit]))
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

	arbiters [cost.Matrix + 1]*arbiter // made when first needed
}

type computeUnit struct {
	*memory.Port
	ldsFree int64
	waiting queue // for the vector memory pipeline
	granted bool  // a wave has left that queue, and has yet to issue
}
