package timing

import (
	"context"
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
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
	device *model.Device
}

// NewModel returns a model with cold caches, whose samples aim for that relative error.
func NewModel(g *GPU, targetError float64) *Model {
	return &Model{g, model.NewDevice(g.spec, targetError)}
}

// Kernel is what a Model has learnt of one program.
type Kernel struct {
	program *interp.Program
	learnt  *model.Kernel
}

// Weigher returns what p.Weigh must be before a Model can sample p.
func Weigher(g *GPU, p *interp.Program) func(*interp.Inst) uint32 {
	table := cost.Table{GPU: g.spec, Program: p}
	return func(in *interp.Inst) uint32 { return uint32(table.Of(in).Weight()) }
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

// launchCycles charges the launch to the part of a dispatch that comes first.
func (m *Model) launchCycles(d *Dispatch) uint64 {
	if d.First > 0 {
		return 0
	}
	return uint64(math.Round(m.gpu.spec.Cycles(m.gpu.spec.Command.LaunchNS)))
}

// Sample times a dispatch that runs in fast-forward. Run each workgroup at least at its Level, give
// every thread's stream a reader, and call Finish when all have ended.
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

// Level returns what the sample needs of a workgroup now, and of those after it up to end.
func (s Sample) Level(number uint64) (level interp.Level, end uint64) { return s.sample.Level(number) }

// NewReader returns the reader of one thread's stream. number gives a workgroup's number from its id.
func (s Sample) NewReader(number func(id [3]uint32) uint64) func(*interp.Batch) {
	return s.sample.NewReader(number)
}

// Finish returns the estimate. The error is the context's.
func (s Sample) Finish(ctx context.Context) (Result, error) {
	e, err := s.sample.Finish(ctx)
	return s.model.result(s.dispatch, e, s.sample.Instructions()), err
}
