package sched

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing"
)

// Part is consecutive workgroups of a job that are timed in one way.
type Part struct {
	First, End uint64 // group numbers, with x fastest
	Timer      Timer  // may be nil
}

// Timer times one Part.
type Timer interface {
	// Begin returns either a reader, while the groups run as fast as they can, or the model whose
	// pace they are to keep.
	Begin() (Reader, *Model)

	// End is told how the part ended, and returns the error that it is to have.
	End(ctx context.Context, err error) error
}

// Model is the detailed model of a Part.
type Model struct {
	*timing.Detailed
	// Pacer is set if the part is to keep in step with other queues.
	Pacer Pacer
	// Relocate, if set, turns the model's locations into those that waves read.
	Relocate func(interp.Location) interp.Location
}

// Pacer holds a Model back until the other queues have caught up with it.
type Pacer interface {
	// Due reports whether Pace must come before the next instruction.
	Due() bool
	Pace(ctx context.Context)
	// Poll is shown each event of an Ordered instruction.
	Poll(*interp.Event)
	// Read returns the cycle that a wave is to see when the model is at one.
	Read(cycle uint64) uint64
}

// Run runs the groups of job to their ends. The error is an *interp.Fault, the context's, or a
// lack of memory; the counts then cover what did run.
func (p *Pool) Run(ctx context.Context, job *Job) (Counts, error) {
	if err := ctx.Err(); err != nil {
		return Counts{}, err
	}
	if len(job.Parts) == 1 {
		return p.runPart(ctx, *job, job.Parts[0], nil)
	}
	return p.runParts(ctx, job)
}

// runPart calls stalled, if that is not nil, when the groups seem to wait for others.
func (p *Pool) runPart(ctx context.Context, job Job, part Part, stalled func()) (counts Counts, err error) {
	if part.Timer == nil {
		return p.runFreely(ctx, job, part, stalled)
	}
	if reader, model := part.Timer.Begin(); model != nil {
		counts, err = p.runPaced(ctx, job, part, model, stalled)
	} else {
		if len(job.Placement) > 0 {
			reader = placedReader{reader, job.Placement}
		}
		job.Readers = append(slices.Clip(job.Readers), reader)
		counts, err = p.runFreely(ctx, job, part, stalled)
	}
	began := time.Now()
	err = part.Timer.End(ctx, err)
	spent := time.Since(began)
	counts.add(Counts{Busy: spent, Observing: spent})
	return counts, err
}

// runParts runs the parts in order. One whose workgroups wait, perhaps for a later part's, lets the
// next begin beside it.
func (p *Pool) runParts(ctx context.Context, job *Job) (total Counts, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	var mu sync.Mutex
	for _, part := range job.Parts {
		yielded := make(chan struct{})
		yield := sync.OnceFunc(func() { close(yielded) })
		own := *job
		own.Thread = job.Thread.Join()
		running.Go(func() {
			defer yield()
			counts, failure := p.runPart(ctx, own, part, yield)
			mu.Lock()
			defer mu.Unlock()
			total.add(counts)
			if err = cmp.Or(err, failure); failure != nil {
				cancel(failure)
			}
		})
		if <-yielded; ctx.Err() != nil {
			break
		}
	}
	job.Thread.Leave()
	running.Wait()
	return total, cmp.Or(err, ctx.Err())
}

// Counts is the wave instructions that ran, and where the time of all threads went.
type Counts struct {
	Instructions, Compiled uint64

	Busy      time.Duration // all of it
	Observing time.Duration // in readers and timers
	Waited    time.Duration // for other queues, which is no part of Busy
	interp.HostTime
}

func (c *Counts) add(other Counts) {
	c.Instructions += other.Instructions
	c.Compiled += other.Compiled
	c.Busy += other.Busy
	c.Observing += other.Observing
	c.Waited += other.Waited
	c.Add(&other.HostTime)
}
