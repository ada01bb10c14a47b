package timing

import (
	"context"
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/model"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// DefaultError is the half-width of the interval that sampling aims for, unless told otherwise.
const DefaultError = model.DefaultTarget

// Model times the dispatches of one GPU, and keeps its caches from each to the next. It is safe
// for concurrent use, but dispatches do not overlap in it.
type Model struct {
	gpu    *GPU
	device *model.Device
}

// NewModel returns a model with cold caches, whose samples aim for that relative error.
func (g *GPU) NewModel(targetError float64) *Model {
	return &Model{g, model.NewDevice(g.spec, targetError)}
}

// Kernel is what a Model has learnt of one program.
type Kernel struct {
	program *interp.Program
	learnt  *model.Kernel
}

// NewKernel returns the value to give with every dispatch of p.
func (m *Model) NewKernel(p *interp.Program) *Kernel { return &Kernel{p, m.device.NewKernel(p)} }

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
	Args       []byte    // the explicit arguments

	// Locate returns the allocation that holds an address, or an empty range.
	Locate func(addr uint64) (interp.Range, Home)
}

func (d *Dispatch) internal() *model.Dispatch {
	return &model.Dispatch{
		Kernel: d.Kernel.learnt, Needs: spec.Kernel(d.Resources), First: d.First, End: d.End,
		Args: d.Args, Locate: d.Locate,
	}
}

// Guest lends the detailed model the workgroups of a dispatch.
type Guest interface {
	// Start returns a workgroup at its first instruction, and Finish takes it back. The model sets
	// its Hooks, but for Message and Sync, and its Workspace.
	Start(number uint64) (*interp.Group, error)
	Finish(*interp.Group)

	// Pause is called every few thousand instructions. stalled says that the workgroups seem to wait
	// for something. It must call wait, if that is not nil, during which no guest code runs.
	Pause(stalled bool, wait func())
}

// Detailed executes the workgroups of d on the calling thread, and times every instruction. clock
// is the cycle at which the launch begins. The error is an *interp.Fault, the context's
// or the guest's; the result then covers what ran.
func (m *Model) Detailed(ctx context.Context, d *Dispatch, guest Guest, clock uint64) (Result, error) {
	live := &sim.Live{Start: guest.Start, Finish: guest.Finish, Pause: guest.Pause, Epoch: clock + m.launchCycles(d)}
	e, err := m.device.Detailed(ctx, d.internal(), live)
	result := m.result(d, e, e.Simulated)
	result.Analysis.Code = listCode(e, d.Kernel.program.Code.Start)
	return result, err
}

// launchCycles charges the launch to the part of a dispatch that comes first.
func (m *Model) launchCycles(d *Dispatch) uint64 {
	if d.First > 0 {
		return 0
	}
	return uint64(math.Round(m.gpu.spec.Cycles(m.gpu.spec.Command.LaunchNS)))
}

// Sample times a dispatch that runs in fast-forward. Have each thread's engine wrapped, give Add
// everything that the engines count, and call Finish when every workgroup has ended.
type Sample struct {
	model    *Model
	dispatch *Dispatch
	sample   *model.Sample
}

// Sample begins to follow d. beforeRegion says that a detailed dispatch comes next, for which the
// model then warms the caches exactly, if d is small enough.
func (m *Model) Sample(d *Dispatch, beforeRegion bool) Sample {
	return Sample{m, d, m.device.Sample(d.internal(), beforeRegion)}
}

// Wrap returns an engine that runs the sampled workgroups in the interpreter, and the others in
// inner. number gives a workgroup's number from its id.
func (s Sample) Wrap(inner interp.Engine, number func(id [3]uint32) uint64) interp.Engine {
	return s.sample.Wrap(inner, number)
}

// Add counts instructions that ran. Calls must not overlap.
func (s Sample) Add(stretch interp.Stretch) { s.sample.Add(stretch) }

// Finish returns the estimate. The error is the context's.
func (s Sample) Finish(ctx context.Context) (Result, error) {
	e, err := s.sample.Finish(ctx)
	return s.model.result(s.dispatch, e, s.sample.Instructions()), err
}
