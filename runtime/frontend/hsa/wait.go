//go:build linux

package hsa

import (
	"math"
	"slices"
	"time"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

// relation is hsa_signal_condition_t.
type relation uint32

const (
	equal relation = iota
	notEqual
	less
	notLess
)

// A signal's value can change unannounced, so sleepers look at it now and then: often if the
// program has its address, and otherwise ever less often.
const (
	exposedPoll = 500 * time.Microsecond
	firstPoll   = 20 * time.Millisecond
	longestPoll = 2 * time.Second
)

const forever = time.Duration(math.MaxInt64)

// condition is something to wait for.
type condition struct {
	signal      *signal
	relation    relation
	value, mask int64
}

// finished is the condition that the commands which s counts are done.
func finished(s *signal) condition { return condition{signal: s, relation: equal, mask: -1} }

func (c *condition) test() (value int64, met bool) {
	value = c.signal.shared.value.Load()
	switch masked := value & c.mask; c.relation {
	case equal:
		return value, masked == c.value
	case notEqual:
		return value, masked != c.value
	case less:
		return value, masked < c.value
	default:
		return value, masked >= c.value
	}
}

// awaitAny returns the index and the value of a condition that is met, or -1 if the host's time runs out
// first. With eager it polls a while before it sleeps.
func (r *Runtime) awaitAny(conditions []condition, timeout time.Duration, eager bool) (index int, value int64) {
	check := func() bool {
		for index = range conditions {
			var met bool
			if value, met = conditions[index].test(); met {
				return true
			}
		}
		index = -1
		return false
	}
	if check() || timeout == 0 {
		return index, value
	}
	began := time.Now()
	if eager && spin.Until(func() bool { return check() || time.Since(began) >= timeout }) {
		return index, value
	}

	w, poll, longest := make(waker, 1), firstPoll, longestPoll
	r.signals.sleepers.Store(w, nil)
	defer r.signals.sleepers.Delete(w)
	for _, c := range conditions {
		c.signal.watch(w)
		defer c.signal.unwatch(w)
		if c.signal.exposed.Load() {
			poll, longest = exposedPoll, exposedPoll
		}
	}
	timer := time.NewTimer(poll)
	defer timer.Stop()
	for ; !check() && time.Since(began) < timeout; poll = min(2*poll, longest) {
		timer.Reset(min(poll, timeout-time.Since(began)))
		select {
		case <-w:
		case <-timer.C:
		}
	}
	return index, value
}

// anyMet reports whether a wait is over, or whether another process could end it at any time.
func anyMet(conditions []condition) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool { return c.isMet() || c.signal.ipc })
}

func (c condition) isMet() bool {
	_, met := c.test()
	return met
}

// look comes before the program reads a signal.
func (r *Runtime) look(s *signal) {
	if s.pending.Load() > 0 {
		r.yields.expect(s)
		r.sys.Timeline.Look(s.latest.Load(), r.host.InQuery())
	}
}

// hostWait is awaitAny for the program, whose timeout is in ticks and whose hint is an hsa_wait_state_t.
func (r *Runtime) hostWait(conditions []condition, ticks, hint uint64, from caller) (index int, value int64) {
	const active = 1
	const endless, brief = 1 << 60, ticksPerSecond / 1000
	check := func() (index int, value int64) { return r.awaitAny(conditions, 0, false) }
	if index, value = check(); index >= 0 {
		return index, value
	}
	if ticks == 0 {
		for _, c := range conditions {
			r.look(c.signal)
		}
		return check()
	}
	// When a longer wait of HIP's runs out, it only waits again.
	if ticks >= endless || ticks >= brief && thisProgram().hipCode.Holds(uint64(from), 1) {
		defer r.sys.Stalls.Host.Wait(func() bool { return anyMet(conditions) })()
	}
	// Only a wait for a command lets time pass: HIP has a thread that waits for kernels' calls all along.
	needsNoTime := func() bool {
		return slices.ContainsFunc(conditions, condition.isMet) ||
			!slices.ContainsFunc(conditions, func(c condition) bool { return c.signal.pending.Load() > 0 })
	}
	r.yields.expect(conditions[0].signal)
	if ticks < endless && !needsNoTime() && r.sys.Timeline.RunFor(float64(ticks)/ticksPerSecond, needsNoTime) {
		return check()
	}
	wait := func() {
		index, value = r.awaitAny(conditions, time.Duration(min(ticks, uint64(forever))), uint32(hint) == active)
	}
	defer r.sys.Timeline.Want(needsNoTime)()
	if needsNoTime() {
		r.sys.Timeline.Outside(wait)
	} else {
		wait()
	}
	return index, value
}

func (r *Runtime) signalWait(s *signal, a *Args) int64 {
	_, value := r.hostWait([]condition{{s, relation(a[1]), int64(a[2]), -1}}, a[3], a[4], a.caller())
	return value
}

func (r *Runtime) signalWaitAny(a *Args) uint64 {
	count := uint64(uint32(a[0]))
	relations, values := ptr[relation](a[2]).slice(count), ptr[int64](a[3]).slice(count)
	var conditions []condition
	var places []int
	for i, handle := range ptr[uint64](a[1]).slice(count) {
		if s := r.signal(handle); s != nil {
			conditions, places = append(conditions, condition{s, relations[i], values[i], -1}), append(places, i)
		}
	}
	if len(conditions) > 0 {
		if index, value := r.hostWait(conditions, a[4], a[5], a.caller()); index >= 0 {
			ptr[int64](a[6]).set(value)
			return uint64(places[index])
		}
	}
	return math.MaxUint32
}
