// Package timeline places the commands of all queues and GPUs in simulated time.
//
// A command is executed first, which tells what it would cost alone. It then runs on the timeline, where it shares
// the GPU with the others, and only its end there is announced. The program's own work takes no time on the
// timeline, so the program may add a command at the present moment whenever it likes. Time therefore moves only while
// the program waits for it, and the host's scheduler has no say in which commands overlap.
package timeline

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Timeline is safe for concurrent use. The functions that it is given are called with its lock held, unless they
// say otherwise, and so may neither block nor use it.
type Timeline struct {
	timed bool
	clock Clock
	began time.Time

	mu       sync.Mutex
	now      float64
	reached  float64    // the latest time on the program's clock at which a command has ended
	lanes    []*Lane    // those that have commands
	deferred int        // commands that have yet to join theirs
	running  []*Command // started, and yet to end
	reshare  bool       // the rates of those are out of date
	sharing  sharing

	turn       *Command // the kernel that is being executed
	lastLane   *Lane    // of the latest kernel
	othersIn   int      // kernels to go until no other lane has had one lately
	submitted  uint64
	ended      atomic.Uint64
	activity   Activity
	lastSubmit float64 // on the program's clock

	demand
	company
	watch
}

// New returns a timeline at zero. Unless it is timed, a command ends once it has been executed, and times are the host's.
func New(timed bool, clock Clock) *Timeline {
	t := &Timeline{timed: timed, clock: clock, began: time.Now()}
	if clock == nil || !timed {
		t.clock = hostClock{t.began}
	}
	t.patience = longestPatience
	return t
}

// Now returns the time in seconds.
func (t *Timeline) Now() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stamp()
}

func (t *Timeline) stamp() float64 {
	if t.timed {
		return t.now
	}
	return t.HostSeconds()
}

// HostSeconds returns the host's time since the timeline began.
func (t *Timeline) HostSeconds() float64 { return time.Since(t.began).Seconds() }

// Poke follows anything outside the timeline that may have made a command Ready.
func (t *Timeline) Poke() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
}

// Working returns how many lanes can go on without the program, and a count of the commands that have ended.
func (t *Timeline) Working() (lanes int, ended uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	for _, l := range t.lanes {
		if !l.blocked() || l.commands[0].Foreign {
			lanes++
		}
	}
	return lanes, t.Ended()
}

// Ended returns how many commands have. It takes no lock.
func (t *Timeline) Ended() uint64 { return t.ended.Load() }

// settle does all that can be done at the present time, and moves that on for as long as the program wants.
func (t *Timeline) settle() {
	if len(t.waiters) == 0 {
		t.held = false
	}
	for {
		if t.endDue() || t.startReady() {
			continue
		}
		t.grantWork()
		if !t.advance() {
			break
		}
	}
	t.releaseWaiters()
	t.report()
}

// endDue ends one command whose time has come, if there is one.
func (t *Timeline) endDue() bool {
	for _, c := range t.running {
		switch {
		case !c.costed || c.due > t.now:
		case c.executed:
			t.end(c)
			return true
		case t.mayGoOn(c): // only a slice of it has ended
			c.costed, c.load, t.reshare = false, nil, true
			t.reach(c)
		}
	}
	return false
}

func (t *Timeline) startReady() (started bool) {
	for _, l := range t.lanes {
		c := l.commands[0]
		if c.started || l.notBefore > t.now || !c.isReady() || c.Engine != nil && c.Engine.busy {
			continue
		}
		t.start(c)
		started = true
	}
	return started
}

func (t *Timeline) start(c *Command) {
	l := c.lane
	c.started, c.Start, c.rate = true, t.stamp(), 1
	if c.Engine != nil {
		c.Engine.busy = true
	}
	l.lag = max(l.lag, max(c.submittedAt, t.reached)-t.now)
	if t.timed {
		l.notBefore = t.now + c.Gap
	}
	t.running = append(t.running, c)
	if c.Brief && !c.granted {
		c.Run()
	}
	if c.Run == nil || c.Brief {
		c.executed, c.costed = true, true
	}
	if c.costed {
		t.schedule(c, t.now)
	}
}

// schedule has the cost of a command that has started run from some time on.
func (t *Timeline) schedule(c *Command, from float64) {
	c.due, c.loadFrom, c.load, c.rate = t.now, t.now, nil, 1
	if t.timed && !c.detached {
		c.due, c.loadFrom, c.load = max(t.now, from+c.Cost.Seconds), from+c.Cost.Latency, c.Cost.Loads
	}
	t.reshare = true
}

// reach moves the program's clock to where a command has come.
func (t *Timeline) reach(c *Command) {
	if shown := t.now + c.lane.lag; t.timed && shown > t.reached {
		t.reached = shown
		t.clock.Reach(shown)
	}
}

func (t *Timeline) end(c *Command) {
	c.End = t.stamp()
	t.reach(c)
	t.remove(c)
}

// remove takes a command out of its lane, and announces its end.
func (t *Timeline) remove(c *Command) {
	if c.started {
		t.running, t.reshare = without(t.running, c), true
		t.retryHeld()
		if c.Engine != nil {
			c.Engine.busy = false
		}
	}
	if l := c.lane; l.take(c) {
		t.lanes = without(t.lanes, l)
	}
	t.announce(c)
}

func (t *Timeline) announce(c *Command) {
	t.ended.Add(1)
	t.progressed = true
	if c.Placed != nil && !c.Dropped {
		c.Placed(c)
	}
	if c.Done != nil {
		c.Done()
	}
	c.over.Store(true)
	for _, f := range c.followers {
		if f.unmet--; f.unmet == 0 && f.deferred {
			t.deferred--
			t.admit(f)
		}
	}
	c.followers, c.Run, c.Ready, c.Done, c.Placed = nil, nil, nil, nil, nil
}

func without[T comparable](list []T, item T) []T {
	at := slices.Index(list, item)
	return slices.Delete(list, at, at+1)
}

// nextEvent returns the next time at which something changes, and how far the program's clock is then ahead of
// it. The time is not known while a command that has started has yet to tell its cost.
func (t *Timeline) nextEvent() (at, lag float64, known bool) {
	at = math.Inf(1)
	consider := func(when float64, l *Lane) {
		if when > t.now && when < at {
			at, lag = when, l.lag
		}
	}
	if slices.ContainsFunc(t.running, func(c *Command) bool { return !c.costed && !c.loose }) {
		return 0, 0, false
	}
	if t.reshare {
		t.sharing.divide(t.running, t.now)
		t.reshare = false
	}
	for _, c := range t.running {
		if c.costed {
			if consider(max(c.due, math.Nextafter(t.now, at)), c.lane); len(t.running) > 1 && c.load != nil {
				consider(c.loadFrom, c.lane)
			}
		}
	}
	for _, l := range t.lanes {
		if !l.commands[0].started {
			consider(l.notBefore, l)
		}
	}
	return at, lag, true
}

// advance moves time on, if that is wanted and can be done.
func (t *Timeline) advance() bool {
	if slices.ContainsFunc(t.running, func(c *Command) bool { return c.costed && c.due <= t.now }) {
		return true
	}
	if !t.timed || !t.wanted() {
		return false
	}
	at, lag, known := t.nextEvent()
	if !known || math.IsInf(at, 1) || t.isHeld() {
		return false
	}
	if at = t.allowed(at, lag); at <= t.now {
		return false
	}
	t.now, t.reshare = at, len(t.running) > 1
	return true
}
