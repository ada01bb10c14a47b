package model

import (
	"context"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/fluid"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/survey"
)

// trial is the miniatures of one dispatch. Each is the detailed model on a few processors. The fluid model is
// fitted to it, and then schedules every workgroup.
type trial struct {
	*Sample
	*measurement
	step      int // counts them
	simulated uint64

	lines   lineCosts
	alone   []line // by class: the simulated time of a workgroup that is alone, from that of its sketch
	startup float64

	isEven bool // one die can stand for all
	die    int
}

type line struct{ slope, offset float64 }

func (l line) at(x float64) float64 { return max(l.slope*x+l.offset, x/4) }

func (s *Sample) newTrial(m *measurement) *trial {
	t := &trial{Sample: s, measurement: m, lines: s.device.priceLines(m)}
	t.die, t.isEven = m.typicalDie()
	return t
}

// sketch returns the task of a workgroup, or of its thinned tapes, if they have that signature.
func (t *trial) sketch(group int, g *survey.Signature) fluid.Task {
	each, lines := t.lines.of(group), float64(g.Lines)
	task := fluid.Task{Local: max(float64(slices.Max(g.Units[:])), lines*each.local), Shared: lines * each.shared, Trips: max(1, float64(g.Trips))}
	task.Alone = max(float64(g.Path)+float64(g.Trips)*each.latency, task.Local)
	if 2*t.total.atomics > t.hottest {
		task.Lock = t.hottest * float64(g.Atomics) / t.total.atomics
	} else if lines > 0 {
		task.Lock = t.hottest * lines / t.total.lines
	}
	return task
}

func (t *trial) task(group int, g *survey.Signature) fluid.Task {
	task := t.sketch(group, g)
	task.Alone = t.alone[t.classOf[group]].at(task.Alone)
	return task
}

// forecast is what one miniature says of the dispatch.
type forecast struct {
	cycles, doubt float64
	ofThinning    float64     // more doubt, which longer loops would remove
	luck          float64     // more doubt, which no larger miniature would remove
	run           *sim.Result // scaled to the dispatch
	instructions  uint64      // of the miniature
}

func (t *trial) forecast(ctx context.Context, budget float64) (forecast, error) {
	if err := t.timeAlone(ctx, budget); err != nil {
		return forecast{}, err
	}
	mini := t.choose(budget)
	run, err := t.run(ctx, mini)
	if err != nil {
		return forecast{}, err
	}

	sampled := make([]bool, len(t.classes))
	for _, group := range mini.groups {
		sampled[t.classOf[group]] = true
	}
	whole := t.machine
	whole.Startup = t.startup
	small := whole
	small.Processors, small.Dies = mini.processors, 1
	if mini.warm {
		small.Startup = 0
	}
	small.Interval /= min(float64(len(mini.groups)), mini.share*float64(whole.Dies))
	seen, err := t.unthin(ctx, mini, run, small)
	if err != nil {
		return forecast{}, err
	}

	// The miniature does not say whether the fluid model errs in what workgroups need, or in how they delay each
	// other. Where that matters for the whole dispatch, the two explanations give different times. The second also has
	// some processors ahead of others.
	const mostLead = 0.1
	var cycles [2]float64
	for i, knob := range [...]func(*fluid.Machine) *float64{
		func(m *fluid.Machine) *float64 { return &m.Demand },
		func(m *fluid.Machine) *float64 { return &m.Crowding },
	} {
		small, whole := small, whole
		residue := fit(knob(&small), seen.cycles, func() float64 { return small.Run(seen.tasks, nil) })
		*knob(&whole) = *knob(&small)
		if !t.oneRound() {
			whole.Lead = float64(i) * mostLead
		}
		cycles[i] = residue * t.schedule(whole, func(group int) fluid.Task {
			task := t.task(group, &t.Signatures[group])
			if !sampled[t.classOf[group]] { // the residue says nothing of the classes that the miniature lacks
				task.Alone /= residue
			}
			return task
		})
	}
	f := forecast{cycles: (cycles[0] + cycles[1]) / 2, doubt: math.Abs(cycles[0] - cycles[1]), instructions: run.Instructions}

	// A contended line also has its share of all others in its channel, where the models take turns instead.
	load := t.device.prices.Load(&t.whole)
	crowded := max(0, slices.Max(load[:])+t.hottest-f.cycles)
	f.cycles, f.doubt = f.cycles+crowded, math.Hypot(f.doubt, crowded/2)
	more, doubt := t.slowest(run, small, seen.tasks, f.cycles)
	const nearlySaturated = 0.75
	lasting := min(1, max(0, 1-slices.Max(load[:])/f.cycles)/(1-nearlySaturated)) // while memory is saturated, a late processor catches up
	f.cycles, f.doubt = f.cycles+lasting*more, math.Hypot(f.doubt, lasting*doubt)
	f.run, f.ofThinning = t.scale(run, mini, f.cycles), seen.doubt*f.cycles
	busy := max(slices.Max(f.run.Busy[:]), slices.Max(load[:])/f.cycles)
	f.luck = t.luck(f.cycles) * max(0, 1-busy)
	return f, nil
}

// asDealt returns what a miniature's run asked of the busiest level, by the odds and by its own L1s, over what
// was expected.
func (t *trial) asDealt(mini *miniature, run *sim.Result) float64 {
	var shared float64
	for i, group := range mini.groups {
		shared += float64(mini.signatures[i].Lines) * t.lines.of(group).load[t.lines.busiest]
	}
	return t.device.prices.LoadOf(&run.Memory)[t.lines.busiest] / max(shared, 1e-9)
}

// tasksOf returns a miniature's workgroups for a fluid model of its size.
func (t *trial) tasksOf(mini *miniature, asDealt float64) []fluid.Task {
	tasks := make([]fluid.Task, len(mini.groups))
	for i, group := range mini.groups {
		task := t.task(group, &mini.signatures[i])
		task.Shared, task.Lock = task.Shared*asDealt/mini.share, task.Lock/mini.share
		tasks[i] = task
	}
	return tasks
}

// schedule returns the time of the dispatch in the fluid model.
func (t *trial) schedule(m fluid.Machine, taskOf func(group int) fluid.Task) float64 {
	first, step := 0, 1
	if t.isEven {
		first, step = (t.die+m.Dies-m.FirstDie)%m.Dies, m.Dies
		m.Processors, m.Dies, m.FirstDie = (m.Processors-t.die+m.Dies-1)/m.Dies, 1, 0
	}
	tasks := make([]fluid.Task, 0, len(t.Signatures)/step+1)
	for group := first; group < len(t.Signatures); group += step {
		task := taskOf(group)
		task.Shared, task.Lock = task.Shared*float64(step), task.Lock*float64(step)
		tasks = append(tasks, task)
	}
	return m.Run(tasks, nil)
}

// fit turns a knob until a time that grows with it is the one wanted, and returns the factor that is left. A
// knob that must turn far for a little is no explanation.
func fit(knob *float64, wanted float64, time func() float64) (residue float64) {
	const tolerance, steps, leverage, least = 0.003, 6, 4, -0.5
	residue = wanted / time()
	if math.Abs(residue-1) < tolerance {
		return residue
	}
	near, far := 0.0, max(least, leverage*(residue-1))
	*knob = far
	if atFar := wanted / time(); (atFar > 1) == (residue > 1) {
		*knob = 0
		return residue
	}
	*knob = max(residue-1, least)
	for step := 1; ; step++ {
		if residue = wanted / time(); math.Abs(residue-1) < tolerance || step == steps {
			return residue
		}
		if (residue > 1) == (far > 0) {
			near = *knob
		} else {
			far = *knob
		}
		if *knob = (1+*knob)*residue - 1; step > 2 || (*knob-near)*(far-*knob) <= 0 {
			*knob = (near + far) / 2
		}
	}
}

// scale turns the counts and the rates of a miniature's run into those of a dispatch of so many cycles.
func (t *trial) scale(run *sim.Result, mini *miniature, cycles float64) *sim.Result {
	r, times := *run, float64(t.Instructions())/float64(run.Instructions)
	r.Ops, r.Processors = nil, min(len(t.Signatures), t.machine.Processors)
	r.LDSCycles, r.LDSConflicts = int64(float64(r.LDSCycles)*times), int64(float64(r.LDSConflicts)*times)
	for reason := range r.WaveCycles {
		r.WaveCycles[reason] = int64(float64(r.WaveCycles[reason]) * times)
	}
	pace := times * float64(run.Cycles) * float64(run.Processors) / (cycles * float64(r.Processors))
	for unit := range sim.Dispatcher {
		r.Busy[unit] *= pace
	}
	r.Busy[sim.Dispatcher] = float64(len(t.Signatures)) * t.machine.Interval / float64(t.machine.Dies) / cycles
	r.WavesPerSIMD = min(r.WavesPerSIMD*pace, float64(t.machine.Resident*t.Waves)/float64(t.device.gpu.ProcessorSIMDs()))

	var lines float64
	for i := range mini.signatures {
		lines += float64(mini.signatures[i].Lines)
	}
	if lines > 0 {
		times = t.total.lines / lines
	}
	r.Memory = r.Memory.Scaled(times, &t.whole)
	return &r
}
