// Package sched is the executor: it runs the workgroups of a dispatch on host threads, either as fast
// as they go or at the pace of the detailed model, and feeds their events to readers.
package sched

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

// worthSharing is how long a job must take before other threads can shorten it.
const worthSharing = 6 * time.Microsecond

// Pool runs jobs, each on the goroutine that brings it and on helpers that all jobs share. So jobs
// never wait for each other. It is safe for concurrent use.
type Pool struct {
	space   *memory.Space
	threads int
	calls   atomic.Uint64 // counts the calls for help; helpers watch it
	helpers sync.WaitGroup

	mu      sync.Mutex
	wake    sync.Cond
	jobs    []*run
	spare   []*worker // for the goroutines that bring jobs
	workers int
	closed  bool
}

// NewPool returns a pool that gives each job up to threads host threads.
func NewPool(space *memory.Space, threads int) *Pool {
	p := &Pool{space: space, threads: threads}
	p.wake.L = &p.mu
	for share := 1; share < threads; share++ {
		w := p.newWorker()
		p.helpers.Go(func() { p.help(w, share) })
	}
	return p
}

func (p *Pool) newWorker() *worker {
	p.workers++
	w := &worker{id: p.workers - 1, space: p.space, reader: p.space.NewReader()}
	w.stream.Read = w.read
	return w
}

// Close ends the helpers. No job may be running.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.callHelpers()
	p.helpers.Wait()
}

// takeWorker returns one for the calling goroutine.
func (p *Pool) takeWorker() *worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.spare) - 1
	if last < 0 {
		return p.newWorker()
	}
	w := p.spare[last]
	p.spare = p.spare[:last]
	return w
}

func (p *Pool) returnWorker(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, w)
}

// runFreely runs a part on all the threads that can be had.
func (p *Pool) runFreely(ctx context.Context, job Job, part Part, stalled func()) (Counts, error) {
	r := newRun(p, job, part)
	r.stalled = stalled
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { r.fail(ctx.Err()) })()
	}

	w := p.takeWorker()
	defer p.returnWorker(w)
	p.mu.Lock()
	p.jobs = append(p.jobs, r)
	p.mu.Unlock()

	if !job.Kernel.brief.Load() {
		r.callForHelp()
	}
	w.work(r, 0, job.Thread)
	job.Kernel.brief.Store(time.Since(r.started) < worthSharing)
	r.awaitHelpers()

	p.mu.Lock()
	at := slices.Index(p.jobs, r)
	p.jobs = slices.Delete(p.jobs, at, at+1)
	p.mu.Unlock()

	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts, r.err
}

// Progress returns how many groups the running jobs have, and how many of them have been taken up.
func (p *Pool) Progress() (begun, total uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.jobs {
		total += r.groups
		begun += r.groups - r.unclaimed()
	}
	return begun, total
}

func (p *Pool) callHelpers() {
	p.mu.Lock()
	p.calls.Add(1)
	p.mu.Unlock()
	p.wake.Broadcast()
}

// help is the life of a helper. It starts on the same share of every job, which keeps a share's
// data in one core's cache from launch to launch.
func (p *Pool) help(w *worker, share int) {
	for {
		p.mu.Lock()
		seen, closed := p.calls.Load(), p.closed
		at := slices.IndexFunc(p.jobs, (*run).join)
		if at >= 0 {
			r := p.jobs[at]
			p.mu.Unlock()
			w.work(r, share, r.Thread.Join())
			r.leave()
			continue
		}
		p.mu.Unlock()
		if closed {
			return
		}
		if !spin.Until(func() bool { return p.calls.Load() != seen }) {
			p.mu.Lock()
			for p.calls.Load() == seen {
				p.wake.Wait()
			}
			p.mu.Unlock()
		}
	}
}
