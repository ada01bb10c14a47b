package model

import (
	"context"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/survey"
)

// DefaultTarget is the half-width of an interval, unless another is asked for.
const DefaultTarget = 0.05

// MostGroups is the most that a Sample may have, which bounds its memory.
const MostGroups = 1 << 20

// visitRoom is the watched lines that a survey may keep.
const visitRoom = 1 << 24

// room returns the words of tape that a survey may keep. A narrow target more often needs them all.
func (d *Device) room() int {
	const usual, most = 1 << 24, 1 << 27
	narrower := DefaultTarget / d.target
	return int(min(max(usual, usual*narrower*narrower), most))
}

// Sample follows one dispatch through fast-forward.
type Sample struct {
	device     *Device
	work       Dispatch
	timed      bool
	code       codePlace
	codeBuffer *memory.Buffer
	arguments  []argument

	// A dispatch is either surveyed, or known to repeat one that was.
	survey    *survey.Survey
	repeat    *repeat
	recording *recording
	past      past
	known     *Estimate // if the caches are as they were for an earlier repeat

	instructions atomic.Uint64
}

// Sample begins to follow a dispatch. Unless it is timed, it only warms the caches for later ones.
func (d *Device) Sample(work *Dispatch, timed bool) *Sample {
	k := work.Kernel
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(work)
	s := &Sample{device: d, work: *work, timed: timed, code: d.findCode(k)}
	s.codeBuffer, s.arguments = d.place(work)
	if k.mayRepeat() && s.recall() {
		return s
	}
	extents := make([]interp.Range, len(s.arguments))
	for i, a := range s.arguments {
		extents[i] = a.Range
	}
	s.survey = survey.New(survey.Dispatch{
		Code: k.code, Prices: d.prices, First: work.First, Groups: work.groups(), Room: d.room(), VisitRoom: visitRoom,
		Waves: work.Needs.Waves(), Slots: d.gpu.Processors() * d.gpu.Occupancy(work.Needs).Groups,
		Arguments: extents, Scratch: d.space.Scratch.Range, Locate: work.Locate,
	})
	return s
}

// Level returns what the sample needs of every workgroup.
func (s *Sample) Level() interp.Level {
	if s.survey == nil {
		return interp.Totals
	}
	return interp.Everything
}

// Instructions returns how many have run.
func (s *Sample) Instructions() uint64 { return s.instructions.Load() }

// NewReader returns the reader of one thread's stream. number gives a workgroup's number from its id.
func (s *Sample) NewReader(number func(id [3]uint32) uint64) func(*interp.Batch) {
	var reader *survey.Reader
	if s.survey != nil {
		reader = s.survey.NewReader(number)
	}
	return func(b *interp.Batch) {
		if reader != nil {
			reader.Read(b)
		}
		var instructions uint64
		for i := range b.Counts {
			instructions += b.Counts[i].Count * uint64(len(b.Counts[i].Insts))
		}
		if instructions > 0 {
			s.instructions.Add(instructions)
		}
	}
}

// Finish returns the estimate once every workgroup has run, or none if the dispatch is not timed.
func (s *Sample) Finish(ctx context.Context) (e Estimate, err error) {
	d := s.device
	var fresh *footprint
	if s.survey != nil {
		fresh = newFootprint(s.survey, d.machine(&s.work))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(&s.work)
	if fresh != nil {
		s.recording, s.past = fresh.recording, s.bind(fresh)
		s.remember(fresh)
	}

	inShadow, inTags := s.timed && s.known == nil, false
	if inShadow {
		if e, inTags, err = s.estimate(ctx); err != nil {
			return e, err
		}
	} else if s.timed {
		e = *s.known
	}
	s.noteRepeat(e)
	if !inShadow {
		d.history.forShadow.add(s.past)
	}
	if !inTags {
		d.history.forTags.add(s.past)
	}
	d.history.advance(s.past.id)
	if s.timed {
		d.countFills(&e.Run.Memory)
		e = s.allowForOrder(s.checkRepeat(e))
	}
	return e, nil
}

// bind gives a footprint the buffers of this dispatch.
func (s *Sample) bind(f *footprint) past {
	space, k := s.device.space, s.work.Kernel
	p := past{footprint: f, buffers: make([]*memory.Buffer, len(f.regions)), id: mix(f.hash, k.serial), kernel: k, code: s.codeBuffer}
	for i, r := range f.regions {
		switch {
		case r.Home == memory.Fresh:
			continue
		case r.Start == 0:
			p.buffers[i] = &space.Scratch
		case r.Argument < len(s.arguments):
			p.buffers[i] = s.arguments[r.Argument].Buffer
		default:
			p.buffers[i] = space.Adopt(r.Range, r.Home)
		}
		p.id = mix(p.id, uint64(p.buffers[i].FirstLine))
	}
	return p
}

// allowForOrder widens an estimate if the host's order of workgroups may have decided what they did. Where
// that matters, the kernel keeps to simulated time from now on.
func (s *Sample) allowForOrder(e Estimate) Estimate {
	k, r := s.work.Kernel, s.recording
	switch {
	case s.survey == nil:
	case k.traits().Waits: // in a function that it has only now called. Any part of it may have been spinning
		e.Low, e.High = 0, 2*e.High
	case k.traits().Elects: // the elected workgroup would have come after all the others
		longest := r.Signatures[r.Longest[r.classes[len(r.classes)-1]]].Length()
		extra := float64(longest) - r.total.length/float64(len(r.Signatures))
		e.Cycles, e.High = e.Cycles+extra/2, e.High+extra
		k.waits = extra > s.tolerance(e.Cycles)
	}
	return e
}
