package opencl

import (
	"sync"
	"sync/atomic"
	"time"
)

// The timeline ends commands under its own lock. They are retired later, in order, under ours: by a thread of the
// program's that waits for them, or else in the background.

// retireAfter is how long a waiting thread has in which to do it, which saves waking another. A callback does not wait for that.
const retireAfter = 5 * time.Millisecond

type retirement struct {
	endedMu   sync.Mutex
	ended     []*event
	scheduled atomic.Bool // the background is going to look at those
	retiring  bool
}

// noteEnd is the Done of its command.
func (e *event) noteEnd() {
	if e.isDoomed() {
		e.result = errorInWaitList
	}
	if e.work != nil {
		undone.Add(-1)
	}
	unretired.Add(1)
	q := e.queue
	q.endedMu.Lock()
	q.ended = append(q.ended, e)
	q.endedMu.Unlock()
	if e.awaited.Load() {
		go q.retireInBackground()
	} else if !q.scheduled.Swap(true) {
		time.AfterFunc(retireAfter, q.retireInBackground)
	}
}

func (q *queue) retireInBackground() {
	q.scheduled.Store(false)
	lock()
	defer mu.Unlock()
	q.retireEnded(true)
}

// retireEnded runs events' callbacks only in the background, since the caller may hold a lock that they need.
func (q *queue) retireEnded(inBackground bool) {
	if q.retiring {
		return
	}
	q.retiring = true
	for e := q.takeEnded(inBackground); e != nil; e = q.takeEnded(inBackground) {
		q.retire(e)
	}
	q.retiring = false
}

func (q *queue) takeEnded(inBackground bool) (e *event) {
	q.endedMu.Lock()
	defer q.endedMu.Unlock()
	switch {
	case len(q.ended) == 0:
	case len(q.ended[0].callbacks) > 0 && !inBackground:
		go q.retireInBackground()
	default:
		e, q.ended[0], q.ended = q.ended[0], nil, q.ended[1:]
	}
	return e
}

func (q *queue) retire(e *event) {
	// The program may free what the command used as soon as it learns of the end.
	for _, o := range e.uses {
		drop(o)
	}
	e.work, e.uses, e.needs = nil, nil, nil
	e.finish()
	delete(q.unfinished, e)
	q.backlog--
	unretired.Add(-1)
	drop(q)
}
