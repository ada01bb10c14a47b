//go:build linux

package hsa

import (
	"math"

	"golang.org/x/sys/unix"
)

const ticksPerSecond = 1e9

// ticks returns the timestamp for a time on the timeline.
func (r *Runtime) ticks(seconds float64) uint64 {
	return r.firstTick + uint64(math.Round(seconds*ticksPerSecond))
}

// monotonicTicks returns what the timeline's zero is to show: HIP takes a timestamp of zero for a missing one.
func monotonicTicks() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return uint64(now.Nano())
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
