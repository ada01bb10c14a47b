// Package timed has the timing models follow dispatches: the detailed one in regions of interest, and
// the sampled one elsewhere.
package timed

import (
	"cmp"
	"context"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
	"github.com/wavejit/wavejit/timing"
)

// Observer has a model for each GPU, and one more for each number of compute units that a mask leaves of it.
type Observer struct {
	mu     sync.Mutex
	models map[modelKey]*timing.Model

	latestReading atomic.Uint64
}

type modelKey struct {
	device *device.Device
	units  int // zero for all
}

func keyOf(w *device.Work) modelKey { return modelKey{w.Queue.Device, len(w.Placement.Units)} }

// New returns an observer whose caches are cold.
func New() *Observer { return &Observer{models: map[modelKey]*timing.Model{}} }

// Evict gives d new models. The dispatches that are running keep to the old ones.
func (o *Observer) Evict(d *device.Device) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.models, func(key modelKey, _ *timing.Model) bool { return key.device == d })
}

func (o *Observer) modelOf(w *device.Work) *timing.Model {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := keyOf(w)
	if o.models[key] == nil {
		o.models[key] = timing.NewModel(gpuOf(w), cmp.Or(w.System().Options.Error, timing.DefaultError))
	}
	return o.models[key]
}

func gpuOf(w *device.Work) *timing.GPU {
	if units := len(w.Placement.Units); units > 0 {
		return timing.WithUnits(w.System().GPU, units)
	}
	return w.System().GPU
}

// Begin divides the job into the parts inside and outside the regions. With timing off it follows
// only the dispatches that warm the caches for a region.
func (o *Observer) Begin(w *device.Work) (device.End, error) {
	s := w.System()
	wholly := w.WhollyDetailed()
	if !s.Timed() && !wholly && !w.RegionAhead() {
		return nil, nil
	}
	var inside []device.Span
	if inside, w.Record.Regions = w.Regions(); wholly {
		inside = append(inside, device.AllNumbers)
	}
	model := o.modelOf(w)
	parts := limit(divide(w.Plan.GroupCount(), inside), timing.MostSampled)
	w.Job.Parts = w.Job.Parts[:0]
	elapsed := new(atomic.Uint64)
	for i := range parts {
		p := &parts[i]
		p.work, p.model, p.observer, p.whole = w, model, o, len(parts) == 1
		p.elapsed = elapsed
		w.Job.Parts = append(w.Job.Parts, sched.Part{First: p.First, End: p.Span.End, Timer: p})
	}
	return func(_ context.Context, err error) error {
		for i := range parts {
			parts[i].addTo(&w.Record)
			w.Use.Add(&parts[i].result.Use)
		}
		return err
	}, nil
}

// part is consecutive workgroups of a dispatch that are timed in one way.
type part struct {
	device.Span
	detailed  bool
	continues bool // the next part is timed in the same way
	work      *device.Work
	model     *timing.Model
	observer  *Observer
	whole     bool           // it is the only one
	elapsed   *atomic.Uint64 // the cycles of the parts that have ended

	paced   *timing.Detailed
	stepper *stepper
	sample  timing.Sample

	result timing.Result
	timing string // empty if it has none to give
}

func (p *part) Begin() (sched.Reader, *sched.Model) {
	d := describe(p.work, p.model)
	d.First, d.End, d.Continues = p.First, p.Span.End, p.continues
	s := p.work.System()
	timed := s.Timed()
	if p.detailed || timed && p.model.MustPace(d) {
		// A capture has its dispatches take turns of its own.
		inStep := timed && p.whole && s.Options.CaptureFolder == "" && p.model.Interacts(d)
		p.paced = p.model.Detailed(d, p.start())
		p.listen()
		model := &sched.Model{Detailed: p.paced, Relocate: p.relocation()}
		if inStep {
			p.stepper = newStepper(p.work, p.paced, &p.observer.latestReading)
			model.Pacer = p.stepper
		}
		return nil, model
	}
	p.sample = p.model.Sample(d, timed)
	return p, nil
}

// listen passes the events of a region to whoever wants them.
func (p *part) listen() {
	observer, caller := p.work.OnTimed, p.work.System().Options.OnTimed
	if !p.detailed || observer == nil && caller == nil {
		return
	}
	p.paced.Listen(func(e timing.Event) {
		if observer != nil {
			observer(e)
		}
		if caller != nil {
			caller(p.work.Record.Index, e)
		}
	})
}

// start returns the cycle of the device's clock at which the part begins.
func (p *part) start() uint64 {
	s := p.work.System()
	if !s.Timed() {
		return cyclesIn(s.GPU, s.Timeline.HostSeconds())
	}
	return cyclesIn(s.GPU, p.work.Queue.Start()) + p.elapsed.Load()
}

// relocation returns what moves a wave to its place in the mask, if there is one.
func (p *part) relocation() func(interp.Location) interp.Location {
	if p.work.Placement.Units == nil {
		return nil
	}
	const unitsPerEngine = 16
	dies := uint32(gpuOf(p.work).Dies)
	return func(at interp.Location) interp.Location {
		return p.work.LocationOf((at.Engine*unitsPerEngine+at.ComputeUnit)*dies+at.Die, at.SIMD, at.Slot)
	}
}

func (p *part) Level(uint64) (interp.Level, uint64) { return p.sample.Level(), math.MaxUint64 }

func (p *part) ForThread() func(*interp.Batch) { return p.sample.NewReader(p.work.Plan.GroupNumber) }

func (p *part) End(ctx context.Context, err error) error {
	if err = p.finish(ctx, err); p.timing != "" {
		gpu := p.work.System().GPU
		fromHost, fromPeers := p.work.Migrate(p.result.Analysis.Memory.L2.Misses * uint64(gpu.CacheLine))
		p.result.AddMigration(gpu, fromHost, fromPeers)
	}
	if p.elapsed.Add(p.result.Cycles); p.stepper != nil {
		p.stepper.end(p.result.Cycles)
	}
	return err
}

func (p *part) finish(ctx context.Context, err error) error {
	if p.stepper != nil {
		p.stepper.look()
	}
	if p.paced != nil && !p.detailed {
		p.result, p.timing = p.paced.End(), device.TimingSampled
		p.result.Analysis.Code = nil
		return err
	}
	if p.detailed {
		p.result, p.timing = p.paced.End(), device.TimingDetailed
		p.result.Low, p.result.High = p.result.Cycles, p.result.Cycles
		for i := range p.result.Analysis.Code {
			in := &p.result.Analysis.Code[i]
			at, _ := p.work.Kernel.Module.Object.Position(in.Offset)
			in.File, in.Line = at.File, at.Line
		}
		return err
	}
	if err != nil {
		return err
	}
	if p.result, err = p.sample.Finish(ctx); err == nil && p.work.System().Timed() {
		p.timing = device.TimingSampled
	}
	return err
}

func (p *part) addTo(rec *record.Dispatch) {
	if p.timing == "" {
		return
	}
	r := &p.result
	rec.Cycles, rec.CyclesLow, rec.CyclesHigh = rec.Cycles+r.Cycles, rec.CyclesLow+r.Low, rec.CyclesHigh+r.High
	if p.detailed {
		rec.DetailedCycles += r.Cycles
	}
	if rec.Analysis == nil {
		rec.Timing, rec.Analysis = p.timing, r.Analysis
		return
	}
	if p.detailed {
		rec.Timing = p.timing
	}
	rec.Append(r.Analysis)
}
