// Package fluid schedules all the workgroups of a dispatch, without their instructions. Each advances
// evenly, as fast as it would alone until a resource is saturated. Those that need it then wait for it.
package fluid

import "math"

// Task is what a workgroup needs, in cycles.
type Task struct {
	Alone  float64 // with the GPU to itself
	Local  float64 // of the busiest unit of its processor
	Shared float64 // of the busiest level of memory
	Lock   float64 // of the most contended line

	Trips float64 // how often it waits for memory, and so stands in its queue
}

func (t *Task) add(other Task) {
	*t = Task{t.Alone + other.Alone, t.Local + other.Local, t.Shared + other.Shared, t.Lock + other.Lock, t.Trips + other.Trips}
}

// Span is where and when a workgroup runs.
type Span struct {
	Start, End float32
	Processor  int32
}

// Machine places workgroups as the detailed model does.
type Machine struct {
	Processors, Dies, Resident int
	FirstDie                   int
	Interval                   float64 // between a die's placements
	Startup                    float64 // what cold caches add to the workgroups that start first

	// Two ways to account for the delays that workgroups cause each other short of saturation.
	Demand   float64 // a part that is added to what they need of each resource
	Crowding float64 // a part that is added to their time alone, on a full processor

	// Lead is the most that a processor gets ahead in the first round, as a part of that. Those that are ahead
	// take the next workgroups, and if there are few, more than their share.
	Lead float64
}

// resident is one task, or several of a die that run one after another.
type resident struct {
	Task
	left, time   float64 // the part that remains; the cycles that all of it takes at its present pace
	start        float64
	first, count int
}

// agent is a processor, or a die's dispatcher.
type agent struct {
	id int

	tasks []resident
	since float64 // when they were last advanced
	wait  float64 // for each cycle of the processor's unit that a task needs

	dispatches         bool
	next, cursor, room int
	free               float64
}

type run struct {
	*Machine
	tasks []Task
	spans []Span
	now   float64

	calendar                calendar
	processors, dispatchers []agent
	sharedWait, lockWait    float64 // for each trip; for each cycle of the lock
}

// Run returns when the last task ends. It fills spans, unless that is nil.
func (m *Machine) Run(tasks []Task, spans []Span) float64 {
	agents := make([]agent, m.Processors+m.Dies)
	r := &run{Machine: m, tasks: tasks, spans: spans, processors: agents[:m.Processors], dispatchers: agents[m.Processors:]}
	r.calendar = newCalendar(len(agents))
	for i := range agents {
		agents[i].id = i
	}
	each := min(m.Resident, len(tasks)/m.Processors+1)
	residents := make([]resident, m.Processors*each)
	for i := range r.processors {
		r.processors[i].tasks = residents[i*each:][:0:each]
	}
	for die := range r.dispatchers {
		d := &r.dispatchers[die]
		d.dispatches, d.cursor, d.next = true, die, (die+m.Dies-m.FirstDie%m.Dies)%m.Dies
		d.room = (m.Processors - die + m.Dies - 1) / m.Dies * m.Resident
		r.wake(d)
	}

	var all Task
	for _, t := range tasks {
		all.add(t)
	}
	// The waits that all processors share are reviewed at intervals, and more often at first.
	const reviews = 48
	least := (1 + m.Demand) * max(all.Shared, all.Lock)
	review := never
	if least > 0 {
		review = m.Interval * float64(m.Processors) / float64(m.Dies)
	}
	for next := r.calendar.first(); next.due != never; next = r.calendar.first() {
		r.now = min(next.due, review)
		switch a := &agents[next.agent]; {
		case review < next.due:
			r.share()
			review += max(1, min(r.now/2, max(least, r.now)/reviews))
		case a.dispatches:
			r.place(a)
		default:
			r.retire(a)
		}
	}
	return max(r.now, least)
}

func (r *run) wake(d *agent) {
	if d.room == 0 || d.next >= len(r.tasks) {
		r.calendar.set(d.id, never)
	} else {
		r.calendar.set(d.id, max(d.free, r.now)+r.Interval)
	}
}

func (r *run) place(d *agent) {
	var p *agent
	for p == nil || len(p.tasks) == r.Resident {
		p = &r.processors[d.cursor]
		if d.cursor += r.Dies; d.cursor >= r.Processors {
			d.cursor %= r.Dies
		}
	}
	// Far from the end of a large grid, one place takes several workgroups in turn.
	const roundsAhead = 12
	slots := r.Processors * r.Resident
	t := resident{left: 1, start: r.now, first: d.next, count: 1}
	if d.next >= slots {
		t.count = max(1, (len(r.tasks)-d.next)/(roundsAhead*slots))
	} else {
		_, luck := math.Modf(float64(p.id) * math.Phi)
		t.Alone, t.left = r.Startup, 1-r.Lead*luck
	}
	for range t.count {
		t.add(r.tasks[d.next])
		d.next += r.Dies
	}
	t.Local, t.Shared, t.Lock = t.Local*(1+r.Demand), t.Shared*(1+r.Demand), t.Lock*(1+r.Demand)
	r.advance(p)
	p.tasks = append(p.tasks, t)
	r.plan(p)
	d.room, d.free = d.room-1, r.now+float64(t.count-1)*r.Interval
	r.wake(d)
}

func (r *run) retire(p *agent) {
	r.advance(p)
	first := 0
	for i := range p.tasks {
		if t, least := &p.tasks[i], &p.tasks[first]; t.left*t.time < least.left*least.time {
			first = i
		}
	}
	t := &p.tasks[first]
	for i := 0; i < t.count && r.spans != nil; i++ {
		each := (r.now - t.start) / float64(t.count)
		start := t.start + float64(i)*each
		r.spans[t.first+i*r.Dies] = Span{float32(start), float32(start + each), int32(p.id)}
	}
	p.tasks = append(p.tasks[:first], p.tasks[first+1:]...)
	r.plan(p)
	d := &r.dispatchers[p.id%r.Dies]
	if d.room++; d.room == 1 {
		r.wake(d)
	}
}

func (r *run) advance(p *agent) {
	if r.now == p.since {
		return
	}
	for i := range p.tasks {
		p.tasks[i].left -= (r.now - p.since) / p.tasks[i].time
	}
	p.since = r.now
}

// plan finds the pace of p's tasks, and when the first will end.
func (r *run) plan(p *agent) {
	const leastTime = 1e-3
	crowding := 1 + r.Crowding*float64(len(p.tasks)-1)/float64(r.Resident)
	for range mostSteps {
		var load use
		for i := range p.tasks {
			t := &p.tasks[i]
			t.time = leastTime + t.Alone*crowding + t.Local*p.wait + t.Trips*r.sharedWait + t.Lock*r.lockWait
			load.add(t.Local, t.Local, t.time)
		}
		if !load.settle(&p.wait) {
			break
		}
	}
	next := never
	for i := range p.tasks {
		if left := p.tasks[i].left * p.tasks[i].time; left < next {
			next = left
		}
	}
	r.calendar.set(p.id, r.now+max(0, next))
}

// share finds the waits at which memory and the lock are just saturated, or else not waited for.
func (r *run) share() {
	for range mostSteps {
		var shared, lock use
		for i := range r.processors {
			for j := range r.processors[i].tasks {
				t := &r.processors[i].tasks[j]
				shared.add(t.Shared, t.Trips, t.time)
				lock.add(t.Lock, t.Lock, t.time)
			}
		}
		if !shared.settle(&r.sharedWait) && !lock.settle(&r.lockWait) {
			return
		}
		for i := range r.processors {
			if p := &r.processors[i]; len(p.tasks) > 0 {
				r.advance(p)
				r.plan(p)
			}
		}
	}
}

// mostSteps bounds the search for a wait.
const mostSteps = 12

// use is the busy part of a resource, and how fast that falls as the wait for it grows.
type use struct{ busy, slope float64 }

func (u *use) add(need, waits, time float64) {
	rate := 1 / time
	u.busy += need * rate
	u.slope += need * waits * rate * rate
}

// settle takes a step of Newton's toward the wait that saturates the resource, on the reciprocal of its use,
// which is nearly linear. It reports whether one was needed.
func (u *use) settle(wait *float64) bool {
	const tolerance = 0.002
	if u.busy < 1+tolerance && (*wait == 0 || u.busy > 1-tolerance) {
		return false
	}
	if u.slope == 0 {
		moved := *wait != 0
		*wait = 0
		return moved
	}
	*wait = max(0, *wait+u.busy*(u.busy-1)/u.slope)
	return true
}
