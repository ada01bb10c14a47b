package timeline

import "time"

// Activity is what the GPUs are doing, as far as the program's clock cares.
type Activity int

// The activities.
const (
	Idle      Activity = iota
	Busy               // the emulator has work that it can get on with
	NeedsHost          // all its work waits for the program
)

// Clock is the one that the program sees, in seconds. Unlike the timeline it runs with the program's own work.
type Clock interface {
	Now() float64
	// Reach moves the clock forward to a time, unless it is past that.
	Reach(seconds float64)
	SetActivity(Activity)
	// Pinned reports whether a thread of the program's is in the emulator.
	Pinned() bool
	// Outside calls f, whose time is the program's own although the calling thread is in the emulator.
	Outside(f func())
}

// hostClock is for a program that sees the host's time.
type hostClock struct{ began time.Time }

func (c hostClock) Now() float64 { return time.Since(c.began).Seconds() }

func (hostClock) Reach(float64) {}

func (hostClock) SetActivity(Activity) {}

func (hostClock) Pinned() bool { return false }

func (hostClock) Outside(f func()) { f() }

// Outside calls f, whose time on the program's clock is the program's own: a callback, or a wait for
// something other than the GPU.
func (t *Timeline) Outside(f func()) { t.clock.Outside(f) }

// report tells the program's clock of a change of activity.
func (t *Timeline) report() {
	activity := Idle
	if t.deferred > 0 {
		activity = NeedsHost
	}
	for _, l := range t.lanes {
		if !l.blocked() && !l.commands[0].stuck {
			activity = Busy
			break
		}
		activity = NeedsHost
	}
	if activity != t.activity {
		t.activity = activity
		t.clock.SetActivity(activity)
	}
	if len(t.lanes) > 0 {
		t.startWatching()
	}
}
