package sched

import (
	"context"
	"time"

	"github.com/wavejit/wavejit/internal/stopwatch"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing"
)

// Under detailed timing the model decides which groups are resident, and when a wave goes on. A group
// runs ahead of simulated time, which keeps its registers in the host's cache. But each wave stops
// before an Ordered instruction, and executes that in the cycle in which the model issues it.

// runAhead is about the most instructions that a wave has run and the model has yet to time.
const runAhead = 1024

// paced is a worker that keeps to a model's pace. To its groups it is their device.
type paced struct {
	interp.Device
	*worker
	model     *Model
	placement Placement
	stalled   func() // may be nil

	free      []int // slots
	used      int   // how many slots have been taken at all
	unstarted uint64
	ordered   bool // the latest Step began with an Ordered instruction
	fresh     bool // it has had no event yet
	lull      lull
	advancing stopwatch.Watch
	waited    time.Duration // for other queues
}

func (p *paced) Time() (cycles, ticks uint64, kept bool) {
	if cycles, ticks = p.model.Time(); p.model.Pacer != nil {
		cycles = p.model.Pacer.Read(cycles)
		ticks = p.model.Ticks(cycles)
	}
	return cycles, ticks, true
}

func (p *paced) Location(*interp.Wave) interp.Location {
	if p.model.Relocate != nil {
		return p.model.Relocate(p.model.Location())
	}
	return p.model.Location()
}

// runPaced runs a part on the calling thread alone.
func (p *Pool) runPaced(ctx context.Context, job Job, part Part, model *Model, stalled func()) (Counts, error) {
	w := p.takeWorker()
	defer p.returnWorker(w)
	r := &run{Job: job}
	pace := &paced{Device: job.Plan.Device, worker: w, model: model, placement: job.Placement, stalled: stalled, unstarted: part.End - part.First}
	w.begin(r, job.Thread)
	w.readers = append(w.readers, pace.readEvents)
	err := pace.supply(ctx)
	w.end()
	r.counts.Busy, r.counts.Waited = r.counts.Busy-pace.waited, pace.waited
	return r.counts, err
}

func (p *paced) readEvents(b *interp.Batch) {
	if len(b.Events) == 0 {
		return
	}
	if p.fresh {
		p.ordered, p.fresh = b.Events[0].Insts[0].Ordered(), false
		if p.ordered && p.model.Pacer != nil {
			p.model.Pacer.Poll(&b.Events[0])
		}
	}
	p.placement.feed(b.Events, p.model.Read)
}

// supply gives the model what it needs until it has finished.
func (p *paced) supply(ctx context.Context) (err error) {
	for err == nil {
		p.advancing.Start()
		need := p.model.Advance()
		p.tally.Observing += p.advancing.Stop()
		if pacer := p.model.Pacer; pacer != nil && need.Kind != timing.Finished && pacer.Due() {
			p.reader.Idle()
			paused := time.Now()
			pacer.Pace(ctx)
			p.waited += time.Since(paused)
		}
		switch need.Kind {
		case timing.NeedWorkgroup:
			err = p.start(need.Number)
		case timing.NeedEvents:
			err = p.runOn(need.Slot, need.Wave)
		case timing.Pause:
			if err = ctx.Err(); err == nil {
				err = p.pause()
			}
		default:
			return nil
		}
	}
	return err
}

func (p *paced) start(number uint64) error {
	at := p.used
	if last := len(p.free) - 1; last >= 0 {
		at, p.free = p.free[last], p.free[:last]
	} else {
		p.used++
	}
	s, err := p.fittedSlot(at)
	if err != nil {
		return err
	}
	p.Plan.Start(&s.Slot, p.Plan.GroupID(number))
	s.Group.Device, s.Group.Level = p, interp.Everything
	p.unstarted--
	p.model.Start(&s.Group, at)
	return nil
}

// runOn runs a wave that the model has caught up with, and then the rest of its group.
func (p *paced) runOn(at, wave int) error {
	s := p.slots[at]
	g, w := &s.Group, s.Group.Waves[wave]
	g.ReleaseBarrier()
	if w.Status == interp.Sleeping {
		w.Status = interp.Running
	}
	p.reader.Refresh()
	if g.Summary.Instructions == 0 { // the model asks for the first wave first
		p.fresh = false
		if err := p.runAhead(s); err != nil || p.model.Lead(wave) > 0 {
			p.retireIfDone(at)
			return err
		}
	}
	p.fresh = true
	err := p.engineFor(s).Step(w, runAhead, true)
	if p.ordered { // it may well be polling: spare the rest of its group
		p.lull.polls++
	} else if err == nil {
		err = p.runAhead(s)
	}
	p.retireIfDone(at)
	return err
}

func (p *paced) retireIfDone(at int) {
	if p.slots[at].Group.Done() {
		p.free, p.lull = append(p.free, at), lull{}
		p.endProbe()
	}
}

func (p *paced) runAhead(s *slot) error {
	g := &s.Group
	for more := true; more; more = g.ReleaseBarrier() {
		for i, w := range g.InTurn() {
			if room := runAhead - p.model.Lead(i); w.Status == interp.Running && room > 0 {
				if err := p.engineFor(s).Step(w, room, false); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
