package timing

import (
	"math"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
)

// The models count cycles of the description's clock. What a dispatch does in them then gives its power, as if it
// ran over and over. Above the limit the shaders' clock falls, and their voltage with it, while memory keeps its own.

// load is what a dispatch asks of the GPU at the description's clock.
type load struct {
	seconds        float64
	shaders, other float64 // joules

	// The parts of its time for which the busiest resource is busy, of those that follow the shaders' clock and
	// of those that do not.
	clocked, unclocked float64
}

func (m *Model) loadOf(run *sim.Result, usage memory.Usage, execution, launch float64) load {
	const pico = 1e-12
	gpu, busy, lines := m.gpu.spec, &run.Busy, &run.Memory
	p, bytes := &gpu.Power, float64(gpu.L1.Line)
	perUnit := p.UnitPJ + p.LDSPJ*busy[sim.LDSUnit] + p.L1PJ*busy[sim.L1Unit] +
		float64(gpu.CU.SIMDs)*(p.VectorPJ*run.Effort*busy[sim.VectorUnit]+p.MatrixPJ*busy[sim.MatrixUnit])
	running := execution / (execution + launch)
	return load{
		seconds: m.gpu.Seconds(1) * (execution + launch),
		shaders: pico * (perUnit*execution*float64(run.Processors*gpu.CU.Pooled) + p.L2PJ*bytes*float64(lines.L2.Accesses)),
		other:   pico * bytes * (p.L3PJ*float64(lines.L3.Accesses) + p.DRAMPJ*float64(lines.DRAMReads+lines.DRAMWrites)),
		clocked: running * min(1, max(busy[sim.VectorUnit], busy[sim.ScalarUnit], busy[sim.MatrixUnit], busy[sim.LDSUnit],
			busy[sim.L1Unit], busy[sim.Dispatcher], usage.L2)),
		unclocked: 1 - running + running*min(1, max(usage.L3, usage.DRAM, usage.Link, usage.Walks)),
	}
}

// stretch returns how many times longer the dispatch takes at a part of the clock.
func (l *load) stretch(clock float64) float64 {
	return max(l.clocked/clock, l.unclocked+(1-l.unclocked)/clock)
}

// joules returns its energy there. Each cycle costs in proportion to the clock, which is what the fall in voltage comes to.
func (l *load) joules(clock, idleWatts float64) float64 {
	return idleWatts*l.seconds*l.stretch(clock) + l.shaders*clock + l.other
}

// sustainedClock returns the part of the description's clock at which the dispatch runs.
func (m *Model) sustainedClock(l *load) float64 {
	const lowest, steps = 0.4, 12
	p := &m.gpu.spec.Power
	fits := func(clock float64) bool { return l.joules(clock, p.IdleW) <= p.LimitW*l.seconds*l.stretch(clock) }
	if p.LimitW == 0 || fits(1) {
		return 1
	}
	low, high := lowest, 1.0
	for range steps {
		if middle := (low + high) / 2; fits(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return 1 - (1-low)*l.seconds/(l.seconds+p.ResponseNS/1e9)
}

// throttle adds to r the time that the power limit costs, with the clock and the energy.
func (m *Model) throttle(r *Result, l load) {
	clock, a := m.sustainedClock(&l), r.Analysis
	stretch := l.stretch(clock)
	stretched := func(cycles uint64) uint64 { return uint64(math.Round(float64(cycles) * stretch)) }
	a.Stalls.Power = stretched(r.Cycles) - r.Cycles
	r.Cycles, r.Low, r.High = stretched(r.Cycles), stretched(r.Low), stretched(r.High)
	a.IPC = thousandths(a.IPC / stretch)
	a.ClockMHz = math.Round(clock * float64(m.gpu.spec.ClockMHz))
	a.Joules = l.joules(clock, m.gpu.spec.Power.IdleW)
}
