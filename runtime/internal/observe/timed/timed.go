// Package timed has the timing models follow dispatches: the detailed one in regions of interest, and
// the sampled one elsewhere.
package timed

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
	"github.com/wavejit/wavejit/timing"
)

// Observer has a model for each GPU.
type Observer struct {
	models []atomic.Pointer[timing.Model]
}

// New returns the observer of s, whose caches are cold.
func New(s *device.System) *Observer {
	o := &Observer{make([]atomic.Pointer[timing.Model], len(s.Devices))}
	for _, d := range s.Devices {
		o.Evict(d)
	}
	return o
}

// Evict gives d a new model. The dispatches that are running keep to the old one.
func (o *Observer) Evict(d *device.Device) {
	o.models[d.Index].Store(timing.NewModel(d.System.GPU, cmp.Or(d.System.Options.Error, timing.DefaultError)))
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
	model := o.models[w.Queue.Device.Index].Load()
	parts := limit(divide(w.Plan.GroupCount(), inside), timing.MostSampled)
	w.Job.Parts = w.Job.Parts[:0]
	for i := range parts {
		p := &parts[i]
		p.work, p.model = w, model
		w.Job.Parts = append(w.Job.Parts, sched.Part{First: p.First, End: p.Span.End, Timer: p})
	}
	return func(_ context.Context, err error) error {
		for i := range parts {
			parts[i].addTo(&w.Record)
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

	paced  *timing.Detailed
	sample timing.Sample

	result timing.Result
	timing string // empty if it has none to give
}

func (p *part) Begin() (sched.Reader, *timing.Detailed) {
	d := describe(p.work, p.model)
	d.First, d.End, d.Continues = p.First, p.Span.End, p.continues
	timed := p.work.System().Timed()
	if p.detailed || timed && p.model.MustPace(d) {
		clock := math.Round(p.work.Queue.Now() / p.work.System().GPU.Seconds(1))
		p.paced = p.model.Detailed(d, uint64(clock))
		p.listen()
		return nil, p.paced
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

func (p *part) Level(uint64) (interp.Level, uint64) { return p.sample.Level(), math.MaxUint64 }

func (p *part) ForThread() func(*interp.Batch) { return p.sample.NewReader(p.work.Plan.GroupNumber) }

func (p *part) End(ctx context.Context, err error) error {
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
