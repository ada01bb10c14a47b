//go:build linux

package hsa

import (
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
)

// command is a packet or a copy, on the timeline.
type command struct {
	timeline.Command
	runtime    *Runtime
	completion *signal // may be nil

	conditions []condition
	anyOne     bool // of those is enough
	met        int  // how many of them have been, in order
	unwatch    []func()
}

// prepare comes once the completion and the conditions are set, just before the command is submitted.
func (c *command) prepare(r *Runtime) {
	if c.runtime = r; c.completion != nil {
		c.completion.latest.Store(&c.Command)
		c.completion.pending.Add(1)
	}
	for _, condition := range c.conditions {
		s := condition.signal
		s.awaited.Add(1)
		if c.Foreign = c.Foreign || s.ipc; s.exposed.Load() {
			c.Polled = true
			c.unwatch = append(c.unwatch, r.sys.Stalls.Host.Watch(uint64(uintptr(unsafe.Pointer(&s.shared.value)))))
		}
	}
}

func (c *command) conditionsMet() bool {
	if c.anyOne {
		return slices.ContainsFunc(c.conditions, condition.isMet)
	}
	for c.met < len(c.conditions) && c.conditions[c.met].isMet() {
		c.met++
	}
	return c.met == len(c.conditions)
}

// complete decrements the completion signal, unless the command has been dropped.
func (c *command) complete() {
	for _, condition := range c.conditions {
		condition.signal.awaited.Add(-1)
	}
	for _, unwatch := range c.unwatch {
		unwatch()
	}
	s := c.completion
	if s == nil {
		return
	}
	if !c.Dropped {
		s.shared.start.Store(c.runtime.ticks(c.Start))
		s.shared.end.Store(c.runtime.ticks(c.End))
		s.shared.value.Add(-1)
	}
	s.pending.Add(-1)
	s.announce()
}
