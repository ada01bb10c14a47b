package timing

import (
	"context"
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/model"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// DefaultError is the half-width of the interval that sampling aims for, unless told otherwise.
const DefaultError = model.DefaultTarget

// Model times the dispatches of one GPU, and keeps its caches from each to the next. It is safe
// for concurrent use, but dispatches do not overlap in it.
type Model struct {
	gpu    *GPU
	prices *memory.Prices
	device *model.Device
}

// NewModel returns a model with cold caches, whose samples aim for that relative error.
func NewModel(g *GPU, targetError float64) *Model {
	return &Model{g, memory.NewPrices(g.spec), model.NewDevice(g.spec, targetError)}
}

// Kernel is what a Model has learnt of one program.
type Kernel struct {
	program *interp.Program
	learnt  *model.Kernel
}

// NewKernel returns the value to give with every dispatch of p, whose waves start at entry. Their scalar
// registers from firstPreloaded on hold arguments, unless that is negative.
func (m *Model) NewKernel(p *interp.Program, entry uint64, firstPreloaded int) *Kernel {
	return &Kernel{p, m.device.NewKernel(p, entry, firstPreloaded)}
}

// Home is where memory lies, as seen from one GPU.
type Home = memory.Home

// The homes.
const (
	Local = memory.Local
	Peer  = memory.Peer
	Host  = memory.Host
	// Fresh is what the runtime writes for each dispatch, such as its arguments.
	Fresh = memory.Fresh
)

// Dispatch is consecutive workgroups of a launch.
type Dispatch struct {
	Kernel     *Kernel
	Resources  Resources // which must fit the GPU
	First, End uint64    // workgroup numbers, with x fastest
	Continues  bool      // the next workgroups follow at once, with no writing back of L2 before them

	Grid, Group [3]uint32
	Args        []byte // the arguments that the grid and the group do not decide

	// Locate returns the allocation that holds an address, or an empty range.
	Locate func(addr uint64) (interp.Range, Home)

	// Digest returns a hash of what lies at some addresses of one allocation, unless that cannot be read.
	Digest func(interp.Range) (hash uint64, ok bool)
}

func (d *Dispatch) internal() *model.Dispatch {
	return &model.Dispatch{
		Kernel: d.Kernel.learnt, Needs: spec.Kernel(d.Resources), First: d.First, End: d.End,
		Grid: d.Grid, Group: d.Group, Args: d.Args, Locate: d.Locate, Digest: d.Digest,
	}
}

// launchCycles charges the launch to the part of a dispatch that comes first.
func (m *Model) launchCycles(d *Dispatch) uint64 {
	if d.First > 0 {
		return 0
	}
	return uint64(math.Round(m.gpu.spec.Cycles(m.gpu.spec.Command.LaunchNS)))
}

// Sample times a dispatch that runs in fast-forward. Run each workgroup at least at the Level, give
// every thread's stream a reader, and call Finish when all have ended.
type Sample struct {
	model    *Model
	dispatch *Dispatch
	sample   *model.Sample
}

// MostSampled is the most workgroups that one Sample may have.
const MostSampled = model.MostGroups

// MustPace reports whether a Sample of d could not be trusted, so that it needs a Detailed.
func (m *Model) MustPace(d *Dispatch) bool { return m.device.MustPace(d.internal()) }

// Sample begins to follow d. Unless timed is set, it only warms the caches for later dispatches.
func (m *Model) Sample(d *Dispatch, timed bool) Sample {
	return Sample{m, d, m.device.Sample(d.internal(), timed)}
}

// Level returns what the sample needs of every workgroup.
func (s Sample) Level() interp.Level { return s.sample.Level() }

// NewReader returns the reader of one thread's stream. number gives a workgroup's number from its id.
func (s Sample) NewReader(number func(id [3]uint32) uint64) func(*interp.Batch) {
	return s.sample.NewReader(number)
}

// Finish returns the estimate, which is empty unless the sample is timed. The error is the context's.
func (s Sample) Finish(ctx context.Context) (Result, error) {
	e, err := s.sample.Finish(ctx)
	if err != nil || e.Run == nil {
		return Result{}, err
	}
	return s.model.result(s.dispatch, e, s.sample.Instructions()), nil
}
