package model

import (
	"context"
	"math"

	"github.com/wavejit/wavejit/timing/internal/fluid"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/survey"
)

// What lies outside the loops of a thinned miniature, such as the storing of a GEMM's tile, weighs far more than it does
// in the dispatch. If the fluid model errs there, the error must not be multiplied by the length of the loops.

// lesson is what the fluid model is fitted to: some tasks, and the cycles that they take.
type lesson struct {
	tasks  []fluid.Task
	cycles float64
	doubt  float64 // a part of the cycles, which longer loops would remove
}

// unthin returns what a miniature would have shown with whole loops, on a machine of its size.
func (t *trial) unthin(ctx context.Context, mini *miniature, run *sim.Result, small fluid.Machine) (lesson, error) {
	asDealt := t.asDealt(mini, run)
	thin := lesson{tasks: t.tasksOf(mini, asDealt), cycles: float64(run.Cycles)}
	if mini.part == 1 {
		return thin, nil
	}
	whole := miniature{groups: mini.groups, share: mini.share, signatures: make([]survey.Signature, len(mini.groups))}
	for i, group := range mini.groups {
		whole.signatures[i] = t.Signatures[group]
	}
	short := t.newMiniature(mini.groups, mini.processors, mini.share, mini.part/growth)
	short.warm = mini.warm
	tasks := t.tasksOf(&whole, asDealt)
	fluidShort, fluidThin, fluidWhole := small.Run(t.tasksOf(short, asDealt), nil), small.Run(thin.tasks, nil), small.Run(tasks, nil)

	const hardlyLonger, nearlyAll, explained = 1.2, 0.8, 0.05
	added, inLoops := fluidWhole-fluidThin, max(0, fluidThin-fluidShort)*growth/(growth-1)
	if fluidWhole < hardlyLonger*fluidThin || inLoops > nearlyAll*fluidThin && math.Abs(thin.cycles/fluidThin-1) < explained {
		return thin, nil
	}
	least, most, err := t.slope(ctx, short, thin.cycles, inLoops)
	cycles := thin.cycles + (least+most)/2*added
	return lesson{tasks, cycles, (most - least) / 2 * added / cycles}, err
}

// slope bounds the simulated cycles for each that the fluid model spends in loops, which is inLoops in a miniature
// that took so many cycles. A shorter one tells what grows with the loops, unless they hide behind the rest.
func (t *trial) slope(ctx context.Context, short *miniature, cycles, inLoops float64) (least, most float64, err error) {
	const visible, mostlyLoops, mostHidden = 0.2, 0.6, 0.24
	if inLoops < visible*cycles {
		return 1, 1 + mostHidden, nil
	}
	run, err := t.run(ctx, short)
	if err != nil {
		return 0, 0, err
	}
	steepest := cycles / inLoops
	measured := steepest * (1 - float64(run.Cycles)/cycles) * growth / (growth - 1)
	if measured*inLoops/growth > mostlyLoops*float64(run.Cycles) {
		return min(measured, steepest), min(measured, steepest), nil
	}
	least = min(max(1, measured), steepest)
	return least, min(least+mostHidden, steepest), nil
}
