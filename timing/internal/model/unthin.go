package model

import (
	"context"

	"github.com/wavejit/wavejit/timing/internal/fluid"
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

// unthin returns what a miniature would have shown with whole loops, on a machine of its size. A shorter run
// tells what grows with the loops from what does not.
func (t *trial) unthin(ctx context.Context, mini *miniature, small fluid.Machine, thin lesson) (lesson, error) {
	const explained, hardlyLess = 1.05, 0.95
	fluidLong := small.Run(thin.tasks, nil)
	if mini.part == 1 || thin.cycles < explained*fluidLong {
		return thin, nil
	}
	short := t.newMiniature(mini.groups, mini.processors, mini.share, mini.part/growth)
	short.warm = mini.warm
	run, err := t.run(ctx, short)
	if err != nil {
		return thin, err
	}
	fluidShort := small.Run(t.tasksOf(short, t.asDealt(short, run)), nil)
	if fluidShort > hardlyLess*fluidLong {
		return thin, nil
	}

	// The slope is the simulated cycles for each of the fluid model's. Short loops can hide behind the rest,
	// so that it seems less than it is.
	const mostlyLoops, mostHidden = 0.6, 0.24
	steepest := thin.cycles / fluidLong
	slope := min(max(1, (thin.cycles-float64(run.Cycles))/(fluidLong-fluidShort)), steepest)
	var hidden float64
	if inShortLoops := slope * (fluidLong - fluidShort) / (growth - 1); inShortLoops < mostlyLoops*float64(run.Cycles) {
		hidden = min(steepest-slope, mostHidden)
	}

	whole := miniature{groups: mini.groups, share: mini.share, signatures: make([]survey.Signature, len(mini.groups))}
	for i, group := range mini.groups {
		whole.signatures[i] = t.Signatures[group]
	}
	tasks := t.tasksOf(&whole, 1)
	added := small.Run(tasks, nil) - fluidLong
	cycles := thin.cycles + (slope+hidden/2)*added
	return lesson{tasks, cycles, max(0, hidden/2*added/cycles)}, nil
}
