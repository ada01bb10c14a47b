package sim

import (
	"fmt"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/tape"
	"github.com/wavejit/wavejit/timing/policy"
)

// Booking serves waves in order of arrival. Under any other scheduler, or once a wave has raised its priority,
// they wait for a unit instead, and its arbiter picks one for each instruction.

// arbiter gives out one unit of a SIMD.
type arbiter struct {
	event     wave
	scheduler policy.Scheduler
	free      *int64
	waiting   []*wave
	active    bool // its event is due or under way
}

func (r *Run) arbiterOf(s *simd, class cost.Class) *arbiter {
	if s.arbiters[class] == nil {
		a := &arbiter{scheduler: policy.Schedulers.Find(r.gpu.CU.Scheduler)(), free: &s.free[class]}
		a.event, s.arbiters[class] = wave{state: arbitrating, arbiter: a}, a
	}
	return s.arbiters[class]
}

// contend reports whether w may issue op at t. If not, w has been set aside.
func (r *Run) contend(w *wave, op *tape.Op, t int64) bool {
	if w.state == picked {
		w.state = issuing
		return true
	}
	if t > r.now {
		r.schedule(w, t)
		return false
	}
	a := r.arbiterOf(w.simd, op.Class)
	if !a.active && *a.free <= t {
		return true
	}
	w.since, a.waiting = t, append(a.waiting, w)
	if !a.active {
		a.active = true
		r.schedule(&a.event, *a.free)
	}
	return false
}

// arbitrate lets one wave issue, if the unit is free.
func (r *Run) arbitrate(a *arbiter) {
	if *a.free <= r.now {
		w := r.pick(a)
		r.stall(&w.ops[0], Reason(w.ops[0].Class), w.since, r.now)
		w.state = picked
		r.step(w)
	}
	if a.active = len(a.waiting) > 0; a.active {
		r.schedule(&a.event, max(r.now, *a.free))
	}
}

func (r *Run) pick(a *arbiter) *wave {
	var top uint8
	for _, w := range a.waiting {
		top = max(top, w.priority)
	}
	r.candidates = r.candidates[:0]
	for _, w := range a.waiting {
		if w.priority == top {
			r.candidates = append(r.candidates, policy.Wave{Slot: int(w.slot), Group: w.group.index, Started: w.group.started})
		}
	}
	choice := a.scheduler.Pick(r.candidates)
	if uint(choice) >= uint(len(r.candidates)) {
		panic(fmt.Sprintf("the scheduler %T picked wave %d of %d", a.scheduler, choice, len(r.candidates)))
	}
	at := slices.IndexFunc(a.waiting, func(w *wave) bool { return int(w.slot) == r.candidates[choice].Slot })
	w := a.waiting[at]
	a.waiting = slices.Delete(a.waiting, at, at+1)
	return w
}
