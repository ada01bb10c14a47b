//go:build linux

package hsa

import (
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const ticksPerSecond = 1e9

// moment is a simulated time in seconds that threads share. It only moves forward.
type moment struct{ bits atomic.Uint64 }

func (m *moment) get() float64 { return math.Float64frombits(m.bits.Load()) }

func (m *moment) advance(to float64) {
	for old := m.bits.Load(); math.Float64frombits(old) < to; old = m.bits.Load() {
		if m.bits.CompareAndSwap(old, math.Float64bits(to)) {
			return
		}
	}
}

// clock gives the program's timestamps. The host's own work takes no simulated time, so the host
// is always at the end of the latest command that it has seen finish. With timing off, timestamps
// are the host's real time.
type clock struct {
	simulated bool
	host      moment
	began     time.Time
	// firstTick is CLOCK_MONOTONIC at the start: HIP takes a timestamp of zero for a missing one.
	firstTick uint64
}

func (c *clock) init(simulated bool) {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	c.simulated, c.began, c.firstTick = simulated, time.Now(), uint64(now.Nano())
}

func (c *clock) hostNow() float64 { return c.now(c.host.get()) }

// now returns the time to report for a timeline that has reached a simulated time.
func (c *clock) now(timeline float64) float64 {
	if c.simulated {
		return timeline
	}
	return time.Since(c.began).Seconds()
}

func (c *clock) ticks(seconds float64) uint64 {
	return c.firstTick + uint64(math.Round(seconds*ticksPerSecond))
}

func (r *Runtime) dispatchTime(agent, handle uint64, out ptr[[2]uint64]) status {
	if r.gpu(agent) == nil {
		return errInvalidAgent
	}
	return r.commandTime(handle, out)
}

func (r *Runtime) commandTime(handle uint64, out ptr[[2]uint64]) status {
	s := r.signal(handle)
	if s == nil {
		return errInvalidSignal
	}
	return out.set([2]uint64{s.shared.start.Load(), s.shared.end.Load()})
}

func (r *Runtime) convertTick(agent, tick uint64, out ptr[uint64]) status {
	if r.gpu(agent) == nil {
		return errInvalidAgent
	}
	return out.set(tick) // every agent counts the system's ticks
}
