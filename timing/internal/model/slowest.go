package model

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/fluid"
	"github.com/wavejit/wavejit/timing/internal/sim"
)

// A dispatch ends with the slowest of all its processors, and a miniature has only a few.

// slowest returns the cycles that this is likely to add to a dispatch of so many, and their doubt.
func (t *trial) slowest(run *sim.Result, small fluid.Machine, tasks []fluid.Task, cycles float64) (more, doubt float64) {
	if t.oneRound() {
		beyond := cycles * t.beyondSlowest(run, small, tasks)
		return beyond / 2, beyond / 2
	}
	if wave := t.extraWave(run); wave > 0 {
		const likely = 0.7
		return likely * wave, (1 - likely) * wave
	}
	group := t.extraGroup(run)
	return group / 2, group / 2
}

// extraGroup returns what one more workgroup would add to a busy processor. Those of a last round that does not
// fill the GPU crowd onto the processors that come free first.
func (t *trial) extraGroup(run *sim.Result) float64 {
	groups := len(t.Signatures)
	last := groups % t.Slots
	if last == 0 || 4*last > 3*t.Slots {
		return 0
	}
	var sum, squares float64
	for group := groups - last; group < groups; group++ {
		cycles := float64(slices.Max(t.Signatures[group].Units[:]))
		sum, squares = sum+cycles, squares+cycles*cycles
	}
	usual := slices.Max(t.total.units[:]) / float64(groups)
	likely := squares / max(sum, 1) // the mean by their cycles, since a long one is likelier to end last
	return min(likely, 2*usual) * slices.Max(run.Busy[:sim.Dispatcher])
}

// beyondSlowest returns the part by which the slowest of all processors is likely to outlast the slowest of a
// miniature's. That follows from how far those stray from the fluid model, and from how many end about last.
func (t *trial) beyondSlowest(run *sim.Result, small fluid.Machine, tasks []fluid.Task) float64 {
	spans := make([]fluid.Span, len(tasks))
	small.Run(tasks, spans)
	few, all := endsOf(spans, small.Processors), endsOf(t.spans, t.machine.Processors)
	var sum, squares float64
	for i, end := range few {
		stray := math.Log(float64(max(1, run.Ends[i])) / max(1, end))
		sum, squares = sum+stray, squares+stray*stray
	}
	n := float64(len(few))
	deviation := math.Sqrt(max(0, squares-sum*sum/n) / max(1, n-1))
	expectedMost := func(ends []float64) float64 { // in deviations, of those that could be last
		last, rivals := slices.Max(ends), 0.0
		for _, end := range ends {
			if end >= last*(1-2*deviation) {
				rivals++
			}
		}
		return math.Sqrt(2 * math.Log(max(1, rivals)))
	}
	return deviation * max(0, expectedMost(all)-expectedMost(few))
}

// extraWave returns what one more long wave would add to a busy SIMD. Where a few workgroups last for much of the
// dispatch, their waves are placed among short ones that come and go, and on some processor they lie unevenly.
func (t *trial) extraWave(run *sim.Result) float64 {
	group := t.Longest[t.classes[len(t.classes)-1]]
	g, span := &t.Signatures[group], t.spans[group]
	if 2*float64(span.End-span.Start) < t.span || 2*t.total.length > float64(g.Length())*float64(len(t.Signatures)) {
		return 0
	}
	wave := float64(slices.Max(g.Units[:sim.LDSUnit])) * float64(t.device.gpu.ProcessorSIMDs()) / float64(t.Waves)
	return wave * slices.Max(run.Busy[:sim.LDSUnit])
}

func endsOf(spans []fluid.Span, processors int) []float64 {
	ends := make([]float64, processors)
	for _, span := range spans {
		ends[span.Processor] = max(ends[span.Processor], float64(span.End))
	}
	return ends
}
