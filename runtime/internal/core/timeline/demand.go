package timeline

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

// demand is the reasons for time to move.
type demand struct {
	waiters []*waiter

	// While the program polls, or has gone quiet, the timeline follows its clock up to a horizon, or until
	// a command that it has polled ends.
	following bool
	horizon   float64
	polled    []*Command
}

// waiter is a thread of the program that lets time pass until something is over.
type waiter struct {
	over   func() bool
	until  float64 // on the timeline; zero for no limit
	polls  bool    // time is to pass only up to the horizon
	wake   waker   // if set, it is told when it has no more reason to wait
	free   bool
	thread int
}

func (w *waiter) wants(now float64) bool {
	return !w.polls && !w.free && (w.until == 0 || now < w.until) && !w.over()
}

func (t *Timeline) wanted() bool {
	if slices.ContainsFunc(t.polled, (*Command).Over) {
		t.stopFollowing()
	}
	return t.following || slices.ContainsFunc(t.waiters, func(w *waiter) bool { return w.wants(t.now) })
}

func (t *Timeline) stopFollowing() {
	clear(t.polled)
	t.following, t.polled = false, t.polled[:0]
}

// allowed returns how far time may move towards an event, at which the program's clock is ahead by lag.
func (t *Timeline) allowed(event, lag float64) float64 {
	limit := t.now
	if t.following && event+lag <= t.horizon {
		return event
	}
	for _, w := range t.waiters {
		switch {
		case !w.wants(t.now):
		case w.until == 0:
			return event
		default:
			limit = max(limit, w.until)
		}
	}
	return min(limit, event)
}

// releaseWaiters tells those who wait for the timeline itself, rather than for an end, when it has done all it can.
func (t *Timeline) releaseWaiters() {
	for _, w := range t.waiters {
		if w.wake != nil && !w.free && (w.over() || (w.polls || w.until > 0) && t.isAtRestFor(w)) {
			w.free = true
			w.wake.wake()
		}
	}
}

func (t *Timeline) isAtRestFor(w *waiter) bool {
	executing := slices.ContainsFunc(t.running, func(c *Command) bool { return !c.costed && !c.stuck })
	return !executing && (!t.held || w.polls) || w.until > 0 && t.now >= w.until || w.polls && !t.following
}

func (t *Timeline) want(w *waiter) *waiter {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiters = append(t.waiters, w)
	t.join(w)
	t.settle()
	return w
}

func (t *Timeline) unwant(w *waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiters = without(t.waiters, w)
	if !w.polls && w.over() {
		t.programWaited()
	}
}

// Want lets time pass whenever over, which takes no lock, returns false, until end is called.
func (t *Timeline) Want(over func() bool) (end func()) {
	w := t.want(&waiter{over: over})
	return func() { t.unwant(w) }
}

// await blocks until the timeline has done what it can for w.
func (t *Timeline) await(w *waiter) {
	w.wake = make(waker, 1)
	t.want(w)
	if !spin.Until(func() bool { return len(w.wake) > 0 }) {
		<-w.wake
	}
	t.unwant(w)
}

// Await lets time pass until over, which takes no lock, returns true. Only the timeline may bring that about.
func (t *Timeline) Await(over func() bool) { t.await(&waiter{over: over}) }

// RunFor lets at most so many seconds pass, until over returns true, and reports whether they all have. It
// returns early if the GPUs need the program.
func (t *Timeline) RunFor(seconds float64, over func() bool) (expired bool) {
	if !t.timed {
		return false
	}
	began, until := t.clock.Now(), math.Nextafter(t.Now()+seconds, math.Inf(1))
	t.await(&waiter{over: over, until: until})
	if expired = t.Now() >= until && !over(); expired {
		t.clock.Reach(began + seconds)
	}
	return expired
}

// A language runtime looks at commands for its own ends, which must not move time. So a look counts as the program's
// poll only after so many in a row. If the program is known to ask, so does one after so many in all, or after a
// while away.
const (
	looksInRow = 8
	looksInAll = 256
	whileAway  = 1e-3
)

// Look comes before the program or its runtime is told whether a command has ended. If the program is polling, time
// first catches up with its clock: the answer is then what a GPU would have given.
func (t *Timeline) Look(c *Command, asked bool) {
	switch {
	case !t.timed || c.Over():
	case asked && t.followsOnlyMarkers(c): // on hardware they would be over by the time that it can ask
		t.RunFor(math.Inf(1), c.Over)
	case t.isPoll(c, asked):
		t.await(&waiter{over: c.Over, polls: true})
	}
}

func (t *Timeline) followsOnlyMarkers(c *Command) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.lane == nil { // it is just being submitted
		return false
	}
	for _, before := range c.lane.commands {
		if before.Run != nil || !before.unconditional() {
			return false
		}
		if before == c {
			return true
		}
	}
	return false
}

func (t *Timeline) isPoll(c *Command, asked bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.lookedAt != t.submitted {
		c.lookedAt, c.looksInRow = t.submitted, 0
	}
	c.looks, c.looksInRow = c.looks+1, c.looksInRow+1
	shown := t.clock.Now()
	if c.looksInRow < looksInRow && (!asked || c.looks < looksInAll && shown-t.lastSubmit < whileAway) {
		return false
	}
	if !slices.Contains(t.polled, c) {
		t.polled = append(t.polled, c)
	}
	t.following, t.horizon = true, max(t.horizon, shown)
	return true
}

// noteProgram follows the program's adding of work, and returns the time on its clock.
func (t *Timeline) noteProgram() float64 {
	if t.timed {
		t.stopFollowing()
		t.lastSubmit, t.quiet = t.clock.Now(), 0
	}
	return t.lastSubmit
}
