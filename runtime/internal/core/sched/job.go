package sched

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/spin"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
)

// Kernel keeps an engine for each worker that has run one kernel, and what the scheduler has
// learnt of it.
type Kernel struct {
	Program   *interp.Program
	NewEngine func() interp.Engine

	brief atomic.Bool // its last job was too short to share
	waits atomic.Bool // its groups have been seen to wait

	mu      sync.Mutex
	engines []interp.Engine // by worker
}

// Waits reports whether its groups have been seen to wait.
func (k *Kernel) Waits() bool { return k.waits.Load() }

func (k *Kernel) engine(worker int) interp.Engine {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.engines) <= worker {
		k.engines = append(k.engines, nil)
	}
	if k.engines[worker] == nil {
		k.engines[worker] = k.NewEngine()
	}
	return k.engines[worker]
}

// Job is the workgroups of a dispatch.
type Job struct {
	Kernel  *Kernel
	Plan    *abi.Plan
	Parts   []Part // in order, with every group
	Readers []Reader
	// Placement applies to what the timers of Parts read.
	Placement Placement

	// Resident is how many groups the GPU holds at once, and so how many may wait for each other.
	Resident int
	// Thread stands for the goroutine that brings the job. It leaves once it has no more groups.
	Thread *stall.Thread
}

// largestChunk bounds the groups claimed at once, and so the imbalance at the end of a job.
const largestChunk = 128

// share is the groups that one thread starts on. Others take from it only when theirs are gone.
type share struct {
	next atomic.Uint64
	end  uint64
	_    [112]byte // hosts fetch cache lines in pairs
}

// run is a part of a job, under way.
type run struct {
	Job
	groups  uint64
	stalled func() // may be nil
	pool    *Pool
	started time.Time
	shares  []share
	stop    atomic.Bool
	open    atomic.Bool // helpers have been called

	present  atomic.Int32 // threads at work; once it is zero, none may join
	finished sync.WaitGroup

	mu     sync.Mutex
	counts Counts
	err    error
}

func newRun(p *Pool, job Job, part Part) *run {
	groups := part.End - part.First
	n := max(1, min(uint64(p.threads), groups))
	r := &run{Job: job, groups: groups, pool: p, started: time.Now(), shares: make([]share, n)}
	next := part.First
	for i := range n {
		r.shares[i].next.Store(next)
		next += (part.End - next) / (n - i)
		r.shares[i].end = next
	}
	r.present.Store(1)
	r.finished.Add(1)
	return r
}

// claim takes the groups from first up to end, which are none if the job has no more. Groups that
// wait for each other are handed out singly and in order, as a GPU does it: the one waited for is
// then never left behind in a chunk.
func (r *run) claim(home int) (first, end uint64) {
	inOrder := r.Kernel.waits.Load()
	if inOrder {
		home = 0
	}
	for i := range r.shares {
		s := &r.shares[(home+i)%len(r.shares)]
		next := s.next.Load()
		if next >= s.end {
			continue
		}
		size := min(max((s.end-next)/4, 1), largestChunk)
		if inOrder {
			size = 1
		}
		end = s.next.Add(size)
		if first = end - size; first < s.end {
			return first, min(end, s.end)
		}
	}
	return 0, 0
}

func (r *run) unclaimed() (groups uint64) {
	for i := range r.shares {
		s := &r.shares[i]
		groups += s.end - min(s.next.Load(), s.end)
	}
	return groups
}

// fail stops the job. The first error is the one reported.
func (r *run) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
	r.stop.Store(true)
}

func (r *run) callForHelp() {
	if len(r.shares) > 1 && !r.open.Swap(true) {
		r.pool.callHelpers()
	}
}

// callIfSlow calls for help when a job that was expected to be brief is not.
func (r *run) callIfSlow() {
	if len(r.shares) > 1 && !r.open.Load() && time.Since(r.started) > worthSharing {
		r.callForHelp()
	}
}

// join reports whether a helper is needed, in which case it must leave later.
func (r *run) join() bool {
	if !r.open.Load() || r.stop.Load() || r.unclaimed() == 0 {
		return false
	}
	for n := r.present.Load(); n > 0; n = r.present.Load() {
		if r.present.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (r *run) leave() {
	if r.present.Add(-1) == 0 {
		r.finished.Done()
	}
}

func (r *run) awaitHelpers() {
	r.leave()
	if !spin.Until(func() bool { return r.present.Load() == 0 }) {
		r.finished.Wait()
	}
}
