package timeline

import (
	"math"
	"slices"
)

// A kernel that is executed in slices may last as long as a clock says, and so cannot be slowed down to make
// room for another. Such kernels start only once their Room is free, as workgroups do.

// mayGoOn reports whether a command can have its next slice. Otherwise it waits for retryHeld.
func (t *Timeline) mayGoOn(c *Command) bool {
	const slack = 1e-9
	crowded := func(wanted Load) bool {
		share := wanted.Share
		for _, other := range t.running {
			at := slices.IndexFunc(other.Room, func(l Load) bool { return l.Resource == wanted.Resource })
			// One that is stuck may be waiting for this very kernel, and on hardware the two might just fit.
			if at >= 0 && other != c && !other.stuck && (other.hasRoom || other.heldUp && other.Cost.Priority > c.Cost.Priority) {
				share += other.Room[at].Share
			}
		}
		return share > 1+slack
	}
	c.hasRoom = c.hasRoom || !slices.ContainsFunc(c.Room, crowded)
	if c.heldUp = !c.hasRoom || c.Behind != nil && !c.Behind.Over(); c.heldUp {
		c.due, c.load, t.reshare = math.Inf(1), nil, true
	}
	return !c.heldUp
}

// retryHeld has the commands that are held up try again.
func (t *Timeline) retryHeld() {
	for _, c := range t.running {
		if c.heldUp {
			c.due = t.now
		}
	}
}

// LatestAhead returns the last command of the other lanes that has been executed all at once but has yet to end, and
// whose Note matches.
func (l *Lane) LatestAhead(matches func(note any) bool) (latest *Command) {
	t := l.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, other := range t.lanes {
		for _, c := range other.commands[:other.passed] {
			if other != l && c.Note != nil && (latest == nil || c.serial > latest.serial) && matches(c.Note) {
				latest = c
			}
		}
	}
	return latest
}
