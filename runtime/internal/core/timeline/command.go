package timeline

import (
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/stall"
)

// Command is a kernel, a copy, a marker or a barrier. Set its exported fields before it is submitted.
type Command struct {
	// Run executes the command, without the timeline's lock unless it is Brief, and may then set Cost. It may be nil.
	Run   func()
	Brief bool
	// Kernel says that Run uses a timing model. Those take turns, so that its caches see the same order in every run.
	Kernel bool
	Cost   Cost

	// It starts only once Ready, if set, has returned true, all of After have ended, and no other command has its Engine.
	Ready  func() bool
	After  []*Command
	Engine *Engine
	// Unordered lets the lane's later commands pass it while it waits for its After.
	Unordered bool
	// Polled says that Ready can change without a Poke, and Foreign that another process may change it.
	Polled, Foreign bool
	// Gap is the least time from its start to that of the lane's next command.
	Gap float64

	// Placed and then Done, if set, are called when it has ended. Run may set Placed.
	Placed func(*Command)
	Done   func()

	// These are for Run to set. Room is what its first workgroups fill. A slice lasts until Behind, if set, has ended.
	// Note is for LatestAhead.
	Room   []Load
	Behind *Command
	Note   any

	// Expected is, for Run, when it starts unless other commands hold it up.
	Expected float64
	// These are valid once it has ended. Dropped says that its lane gave it up instead.
	Start, End float64
	Dropped    bool

	lane        *Lane
	serial      uint64
	submittedAt float64 // on the program's clock
	unmet       int     // of After
	followers   []*Command
	deferred    bool // it joins its lane once that is zero
	early       bool // it may be executed before it starts
	caller      waker

	ready, started    bool
	hasRoom, heldUp   bool
	granted, executed bool
	costed            bool // Cost is that of the rest of it, or of its latest slice
	paced             bool // it has had a slice
	parked            bool // between two slices
	detached          bool // it no longer keeps to the timeline
	loose             bool // it is being executed, but time goes on without it
	stuck             bool // it can only wait, for something outside itself
	stalls            atomic.Pointer[stall.Dispatch]
	resumed           atomic.Bool
	over              atomic.Bool

	due, loadFrom, rate float64
	load                []Load

	looks, looksInRow int
	lookedAt          uint64 // the count of submissions at the latest look
}

// Engine runs one command at a time. The zero value is free.
type Engine struct{ busy bool }

// Over reports whether the command has ended.
func (c *Command) Over() bool { return c.over.Load() }

// Paced reports whether the command has been executed in slices, and so in step with the timeline.
func (c *Command) Paced() bool { return c.paced }

func (c *Command) isReady() bool {
	c.ready = c.ready || c.unmet == 0 && (c.Ready == nil || c.Ready())
	return c.ready
}

// unconditional reports whether only its own lane can hold the command up.
func (c *Command) unconditional() bool { return c.ready || c.Ready == nil && c.unmet == 0 }

// End ends a command that is in no lane, but only stands for something that others are After.
func (t *Timeline) End(c *Command) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.Start, c.End = t.stamp(), t.stamp()
	t.noteProgram()
	t.announce(c)
	t.settle()
}

// waker is a channel with room for one message.
type waker chan struct{}

func (w waker) wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}
