package timeline

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loading(seconds float64, shares ...float64) Cost {
	cost := Cost{Seconds: seconds}
	for kind, share := range shares {
		cost.Loads = append(cost.Loads, Load{Resource{Kind: int32(kind)}, share})
	}
	return cost
}

// kernel tells its cost only once it has been executed.
func kernel(cost Cost) *Command {
	c := &Command{Kernel: true}
	c.Run = func() {
		runtime.Gosched()
		c.Cost = cost
	}
	return c
}

func never() bool { return false }

// sideBySide returns when each of some kernels ends that start together. Their seconds are so many that time
// cannot follow the host's clock meanwhile.
func sideBySide(costs ...Cost) (ends []float64) {
	t := New(true, nil)
	var commands []*Command
	for _, cost := range costs {
		commands = append(commands, kernel(cost))
		t.NewLane().Submit(commands[len(commands)-1])
	}
	t.Drain(never)
	for _, c := range commands {
		ends = append(ends, c.End)
	}
	return ends
}

func TestWhatKernelsLoseToEachOther(t *testing.T) {
	urgent, late := loading(1000, 1), loading(2000, 1)
	urgent.Priority, late.Latency = 1, 1000
	for name, c := range map[string]struct {
		costs []Cost
		ends  []float64
	}{
		"full ones add up":                  {[]Cost{loading(1000, 1), loading(3000, 1)}, []float64{2000, 4000}},
		"small ones overlap":                {[]Cost{loading(1000, 0.5), loading(3000, 0.5)}, []float64{1000, 3000}},
		"different resources overlap":       {[]Cost{loading(1000, 1, 0), loading(1000, 0, 1)}, []float64{1000, 1000}},
		"a small one gets all that it asks": {[]Cost{loading(1000, 0.1), loading(1000, 1), loading(1000, 1)}, []float64{1000, 2100, 2100}},
		"a latency loads nothing":           {[]Cost{late, loading(1000, 1)}, []float64{2000, 1000}},
		"a priority goes first":             {[]Cost{loading(1000, 1), urgent}, []float64{2000, 1000 / (1 - leftForLower)}},
	} {
		assert.InDeltaSlice(t, c.ends, sideBySide(c.costs...), 1e-6, name)
	}
}

func TestWorkAddedAfterAWaitSharesWithWhatIsStillRunning(t *testing.T) {
	timeline := New(true, nil)
	long, brief, late := kernel(loading(3000, 1)), kernel(loading(1000)), kernel(loading(500, 1))
	timeline.NewLane().Submit(long)
	timeline.NewLane().Do(t.Context(), brief)
	assert.False(t, long.Over())
	timeline.NewLane().Do(t.Context(), late)
	timeline.Await(long.Over)
	assert.Equal(t, []float64{1000, 2000, 3500}, []float64{late.Start, late.End, long.End})
}

func TestATimeoutIsSimulatedTime(t *testing.T) {
	timeline := New(true, nil)
	c := kernel(loading(3000))
	timeline.NewLane().Submit(c)
	assert.True(t, timeline.RunFor(2000, c.Over))
	assert.False(t, timeline.RunFor(2000, c.Over))
	assert.Equal(t, 3000.0, timeline.Now())
}

func TestTimePassesForAProgramThatWaitsUnseen(t *testing.T) {
	called, c := make(chan struct{}), kernel(loading(1e-3))
	c.Done = func() { close(called) }
	New(true, nil).NewLane().Submit(c)
	<-called
	assert.Equal(t, 1e-3, c.End)
}

const resources = 3

func randomCommands(seed uint64) (commands []*Command) {
	random, timeline := rand.New(rand.NewPCG(seed, 0)), New(true, nil)
	lanes := []*Lane{timeline.NewLane(), timeline.NewLane(), timeline.NewLane(), timeline.NewLane()}
	for range 60 {
		cost := loading(1000*(1+9*random.Float64()), random.Float64(), random.Float64(), random.Float64()/4)
		cost.Priority = random.IntN(3)
		c := kernel(cost)
		if len(commands) > 0 && random.IntN(4) == 0 {
			c.After = []*Command{commands[random.IntN(len(commands))]}
		}
		lanes[random.IntN(len(lanes))].Submit(c)
		if commands = append(commands, c); random.IntN(15) == 0 {
			timeline.Await(commands[random.IntN(len(commands))].Over)
		}
	}
	timeline.Drain(never)
	return commands
}

func TestRandomWorkRepeatsAndKeepsWithinEveryPeak(t *testing.T) {
	for seed := range uint64(20) {
		commands, again := randomCommands(seed), randomCommands(seed)
		for i, first := range commands {
			require.Equal(t, [2]float64{first.Start, first.End}, [2]float64{again[i].Start, again[i].End}, "seed %d", seed)
			require.GreaterOrEqual(t, first.End-first.Start, first.Cost.Seconds-1e-6)
			for _, last := range commands {
				var busy [resources]float64
				for _, c := range commands {
					for kind := 0; kind < resources && c.Start >= first.Start && c.End <= last.End; kind++ {
						busy[kind] += c.Cost.Seconds * c.Cost.Loads[kind].Share
					}
				}
				if most := max(busy[0], busy[1], busy[2]); most > max(0, last.End-first.Start)+1e-3 {
					t.Fatalf("seed %d: a resource is busy for %g from %g to %g", seed, most, first.Start, last.End)
				}
			}
		}
	}
}
