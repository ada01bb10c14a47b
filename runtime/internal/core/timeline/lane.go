package timeline

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

// Lane is a queue's commands, which run one after another.
type Lane struct {
	timeline *Timeline

	commands  []*Command
	passed    int      // how many of them need no more executing
	executing *Command // at most one at a time
	kernels   int
	notBefore float64 // when the next may start
	expected  float64 // when the first that has not been passed would
	lag       float64 // how far the program's clock is ahead of the timeline, for these commands

	serving bool // a goroutine takes what is handed to it
	handed  atomic.Pointer[Command]
}

// NewLane returns an empty lane, which needs no closing.
func (t *Timeline) NewLane() *Lane { return &Lane{timeline: t} }

// Submit adds a command at the present time.
func (l *Lane) Submit(c *Command) {
	t := l.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	l.add(c)
	t.settle()
}

// SubmitHere is Submit for a command that the calling goroutine is to execute, in Finish.
func (l *Lane) SubmitHere(c *Command) {
	c.caller = make(waker, 1)
	l.Submit(c)
}

// Finish executes a command of SubmitHere, and waits for its end. Once ctx has ended, it waits for no other command.
func (l *Lane) Finish(ctx context.Context, c *Command) {
	t := l.timeline
	w := t.want(&waiter{over: c.Over, wake: c.caller})
	defer t.unwant(w)
	if c.Run != nil && !c.Brief {
		t.park(ctx, c, func() bool { return c.resumed.Swap(false) })
		t.execute(c)
	}
	t.park(ctx, c, c.Over)
}

// Do is SubmitHere and Finish.
func (l *Lane) Do(ctx context.Context, c *Command) {
	l.SubmitHere(c)
	l.Finish(ctx, c)
}

// Executing is for a command's Run, and returns that command.
func (l *Lane) Executing() *Command { return l.executing }

func (l *Lane) add(c *Command) {
	t := l.timeline
	t.submitted++
	c.lane, c.serial, c.submittedAt = l, t.submitted, t.noteProgram()
	for _, before := range c.After {
		if !before.Over() {
			c.unmet, before.followers = c.unmet+1, append(before.followers, c)
		}
	}
	if c.After, c.deferred = nil, c.Unordered && c.unmet > 0; c.deferred {
		t.deferred++
	} else {
		t.admit(c)
	}
}

// soloAfter is how many kernels in a row make their lane the only one that counts.
const soloAfter = 64

// admit puts a command in its lane. Kernels are executed in the order in which they start. With only one lane that
// order is known, so they need not wait for the program to let time pass.
func (t *Timeline) admit(c *Command) {
	l := c.lane
	if len(l.commands) == 0 {
		t.lanes, l.lag = append(t.lanes, l), math.Inf(-1)
	}
	l.commands = append(l.commands, c)
	if c.Kernel {
		l.kernels++
		if t.othersIn = max(0, t.othersIn-1); t.lastLane != nil && t.lastLane != l {
			t.othersIn = soloAfter
		}
		t.lastLane = l
	}
	others := slices.ContainsFunc(t.lanes, func(other *Lane) bool { return other != l && other.kernels > 0 })
	c.early = t.timed && t.othersIn == 0 && !others && c.Engine == nil && !c.Brief
}

// take removes a command, and reports whether that was the last.
func (l *Lane) take(c *Command) (empty bool) {
	at := slices.Index(l.commands, c)
	if at == 0 {
		l.commands[0], l.commands = nil, l.commands[1:]
	} else {
		l.commands = slices.Delete(l.commands, at, at+1)
	}
	if at < l.passed {
		l.passed--
	}
	if c.Kernel {
		l.kernels--
	}
	return len(l.commands) == 0
}

// blocked reports whether the lane waits for something that it cannot bring about.
func (l *Lane) blocked() bool { return !l.commands[0].unconditional() }

// next returns the command that the lane could execute now, if any.
func (l *Lane) next() *Command {
	if c := l.executing; c != nil {
		if c.parked && !c.costed {
			return c
		}
		return nil
	}
	for ; l.passed < len(l.commands); l.passed++ {
		c := l.commands[l.passed]
		switch {
		case c.started:
			c.Expected = c.Start
		case !c.early || !c.unconditional():
			return nil
		case l.passed == 0:
			c.Expected = max(l.timeline.now, l.notBefore)
		case !c.granted:
			c.Expected = l.expected
		}
		if c.Run != nil && !c.executed {
			return c
		}
		if l.expected = c.Expected + max(c.Cost.Seconds, c.Gap); c.paced {
			l.expected = max(c.due, l.notBefore)
		}
	}
	return nil
}

// Drop gives up the commands that have not been executed, or else all of them. One that is being executed is the
// caller's to stop, and ends as soon as it has.
func (l *Lane) Drop(executedToo bool) {
	t := l.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	from := l.passed
	if executedToo {
		from = 0
	}
	for _, c := range slices.Clone(l.commands[from:]) {
		if c.Dropped = true; c != l.executing {
			t.remove(c)
		}
	}
	t.settle()
}

// serve executes the commands that are handed to the lane, and lingers for a moment in case there are more.
func (l *Lane) serve() {
	t := l.timeline
	for {
		if !spin.Until(func() bool { return l.handed.Load() != nil }) {
			t.mu.Lock()
			more := l.handed.Load() != nil
			l.serving = more
			t.mu.Unlock()
			if !more {
				return
			}
		}
		t.execute(l.handed.Swap(nil))
	}
}

// Drain lets time pass until the lane has at most so many commands, or is held up from outside, or giveUp,
// which takes no lock, returns true.
func (l *Lane) Drain(most int, giveUp func() bool) {
	l.timeline.Await(func() bool { return len(l.commands) <= most || l.blocked() || giveUp() })
}

// Drain lets time pass until nothing can go on without the program, or giveUp returns true.
func (t *Timeline) Drain(giveUp func() bool) {
	t.Await(func() bool {
		return !slices.ContainsFunc(t.lanes, func(l *Lane) bool { return !l.blocked() }) || giveUp()
	})
}
