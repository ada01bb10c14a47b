package timeline

import "time"

// A program may wait for the GPU in ways that cannot be seen: for a callback, or for a word that a kernel writes. So
// once it has been quiet for some patience, time follows its clock. A program that needs this gets less patience.
const (
	longestPatience  = 100 * time.Millisecond
	shortestPatience = time.Millisecond
	// longestStandstill is how long time stays put for a program that only ever adds work.
	longestStandstill = 2 * time.Second
	// longestTurn is when a kernel is taken to be waiting for something, though nothing shows it.
	longestTurn = time.Minute

	quickTick = 500 * time.Microsecond
	slowTick  = 10 * time.Millisecond
)

// watch looks after the timeline while it has commands.
type watch struct {
	timer    *time.Timer
	armed    bool
	lastTick time.Time

	patience          time.Duration
	quiet, standstill time.Duration // since the program last added work, and since anything happened
	turnLength        time.Duration
	progressed        bool // since the last tick
}

func (t *Timeline) startWatching() {
	if t.armed {
		return
	}
	period := min(slowTick, t.patience)
	if len(t.members) > 1 {
		period = min(period, max(t.grace, quickTick))
	}
	for _, l := range t.lanes {
		if l.blocked() && l.commands[0].Polled || t.following && len(t.polled) == 0 {
			period = quickTick
		}
	}
	if t.armed, t.lastTick = true, time.Now(); t.timer == nil {
		t.timer = time.AfterFunc(period, t.tick)
	} else {
		t.timer.Reset(period)
	}
}

func (t *Timeline) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	passed := min(time.Since(t.lastTick), slowTick) // any more, and the whole process was kept waiting
	if t.armed = false; t.timed {
		t.findStuck(passed)
		t.followIfQuiet(passed)
		t.forgetAbsent(passed)
	}
	t.settle()
}

func (t *Timeline) findStuck(passed time.Duration) {
	t.turnLength += passed
	for _, l := range t.lanes {
		c := l.executing
		if c == nil || c.stalls.Load() == nil {
			continue
		}
		stalls := c.stalls.Load()
		if c.stuck = stalls.Waiting(); !c.paced {
			c.stuck = c.stuck || c.loose || stalls.MayBeStalled() || c == t.turn && t.turnLength > longestTurn
			c.loose = c.stuck
		}
		if c.stuck && c.started { // the program's clock runs on meanwhile
			l.lag = max(l.lag, t.clock.Now()-t.now)
			t.retryHeld()
		}
	}
}

func (t *Timeline) followIfQuiet(passed time.Duration) {
	if t.standstill += passed; t.progressed {
		t.standstill, t.progressed = 0, false
	}
	switch executing := t.turn != nil && !t.turn.stuck; {
	case t.following && len(t.polled) == 0:
		if t.horizon = max(t.horizon, t.clock.Now()); !executing {
			t.horizon += passed.Seconds()
		}
	case executing || t.isWaitedFor():
		t.quiet = 0
	case t.activity == Busy || len(t.running) > 0:
		if !t.clock.Pinned() { // as it is while code is loaded
			t.quiet += passed
		}
		if t.quiet >= t.patience || t.standstill >= longestStandstill {
			t.stopFollowing()
			t.following, t.horizon = true, t.clock.Now()+passed.Seconds()
			t.patience = max(t.patience/4, shortestPatience)
		}
	}
}

func (t *Timeline) isWaitedFor() bool {
	for _, w := range t.waiters {
		if w.wants(t.now) {
			return true
		}
	}
	return false
}

func (t *Timeline) programWaited() { t.quiet, t.patience = 0, min(t.patience*5/4, longestPatience) }
