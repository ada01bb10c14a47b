package timeline

import (
	"context"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
)

// grantWork has commands executed: any that take no turn, and if the turn is free the earliest kernel.
func (t *Timeline) grantWork() {
	var first *Command
	for _, l := range t.lanes {
		switch c := l.next(); {
		case c == nil:
		case !c.Kernel || !t.timed:
			t.grant(c)
		case first == nil || c.serial < first.serial:
			first = c
		}
	}
	if first != nil && (t.turn == nil || t.turn.loose) {
		t.turn, t.turnLength = first, 0
		t.grant(first)
	}
}

func (t *Timeline) grant(c *Command) {
	l := c.lane
	c.granted, c.parked, l.executing = true, false, c
	if c.caller != nil {
		c.resumed.Store(true)
		c.caller.wake()
		return
	}
	if l.handed.Store(c); !l.serving {
		l.serving = true
		go l.serve()
	}
}

func (t *Timeline) execute(c *Command) {
	c.Run()
	t.mu.Lock()
	defer t.mu.Unlock()
	c.executed, c.stuck, c.lane.executing = true, false, nil
	c.stalls.Store(nil)
	if t.tellCost(c); c.Dropped {
		t.remove(c)
	}
	t.settle()
}

// tellCost ends a command's turn.
func (t *Timeline) tellCost(c *Command) {
	if t.turn == c {
		t.turn = nil
	}
	switch {
	case c.started && c.paced:
		t.schedule(c, t.now)
	case c.started:
		t.schedule(c, c.Start)
	}
	c.costed, c.loose, t.progressed = true, false, true
}

// Pace is for the Run of a kernel that reads a clock, or may wait for another. Its Cost is that of the slice which it
// has executed since the last call. Pace returns, with the time, once that slice has had its place on the timeline
// and the next may be executed. Once ctx has ended it no longer waits.
func (l *Lane) Pace(ctx context.Context) float64 {
	t, c := l.timeline, l.executing
	t.mu.Lock()
	if c.detached {
		defer t.mu.Unlock()
		return t.now
	}
	if c.caller == nil {
		c.caller = make(waker, 1)
	}
	c.paced, c.parked = true, true
	t.tellCost(c)
	t.settle()
	t.mu.Unlock()
	t.park(ctx, c, func() bool { return c.resumed.Swap(false) })
	return t.Now()
}

// park waits on behalf of a command. If ctx ends first, that is cut loose from the timeline.
func (t *Timeline) park(ctx context.Context, c *Command, over func() bool) {
	for cancelled := ctx.Done(); !spin.Until(over); {
		select {
		case <-c.caller:
		case <-cancelled:
			cancelled = nil
			t.detach(c)
		}
	}
}

func (t *Timeline) detach(c *Command) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.Over() {
		return
	}
	c.detached, c.loose = true, !c.executed
	if c.costed = c.executed; c.started {
		t.schedule(c, t.now)
	}
	if c.parked || c.started && !c.granted && !c.executed {
		t.grant(c)
	}
	t.settle()
}

// Follow is for a kernel's Run. The timeline then does not wait for it while it waits itself.
func (l *Lane) Follow(d *stall.Dispatch) { l.executing.stalls.Store(d) }
