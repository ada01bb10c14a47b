package fluid_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/timing/internal/fluid"
)

// Twelve processors hold four tasks each.
var machine = fluid.Machine{Processors: 12, Dies: 3, Resident: 4, Interval: 1}

func TestEqualTasksTakeAsLongAsTheirScarcestResource(t *testing.T) {
	const count = 4800
	for name, c := range map[string]struct {
		task fluid.Task
		want float64
	}{
		"slots":       {fluid.Task{Alone: 1000}, 1000 * count / 48},
		"processors":  {fluid.Task{Alone: 1000, Local: 500}, 500 * count / 12},
		"memory":      {fluid.Task{Alone: 1000, Shared: 100, Trips: 1}, 100 * count},
		"a lock":      {fluid.Task{Alone: 1000, Lock: 200}, 200 * count},
		"dispatchers": {fluid.Task{Alone: 2}, count / 3},
	} {
		assert.InEpsilon(t, c.want, machine.Run(slices.Repeat([]fluid.Task{c.task}, count), nil), 0.02, name)
	}
}

func TestAStragglerCountsFromWhenItStarts(t *testing.T) {
	for place, start := range map[int]float64{0: 0, 5 * 48: 5000, 479: 9000} {
		tasks, spans := slices.Repeat([]fluid.Task{{Alone: 1000}}, 480), make([]fluid.Span, 480)
		tasks[place].Alone = 50_000
		assert.InDelta(t, start+50_000, machine.Run(tasks, spans), 100)
		assert.InDelta(t, start, spans[place].Start, 100)
		assert.Equal(t, place%3, int(spans[place].Processor%3), "its die")
	}
}
