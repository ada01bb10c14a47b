package policy

// Scheduler chooses which wave gets a unit of one SIMD: its vector, its scalar or its matrix unit.
type Scheduler interface {
	// Pick returns an index into ready. That has the waves of the highest s_setprio that wait for the unit, in the
	// order in which they came to it.
	Pick(ready []Wave) int
}

// Wave is one that is ready to issue.
type Wave struct {
	Slot    int    // its place in the SIMD
	Group   uint64 // its workgroup's number
	Started int64  // the cycle in which that was placed
}

// Arrival is the default Scheduler, which serves waves in the order in which they come. Until a wave sets its
// priority, it also lets each issue a few instructions in a row.
const Arrival = "arrival"

// Schedulers has the values of cu.scheduler.
var Schedulers = &Registry[func() Scheduler]{byName: map[string]func() Scheduler{
	Arrival:  func() Scheduler { return arrival{} },
	"oldest": func() Scheduler { return oldest{} },
	"greedy": func() Scheduler { return &greedy{} },
}}

type arrival struct{}

func (arrival) Pick([]Wave) int { return 0 }

// oldest prefers the wave that started first.
type oldest struct{}

func (oldest) Pick(ready []Wave) (best int) {
	for i, w := range ready {
		if b := ready[best]; w.Started < b.Started || w.Started == b.Started && w.Slot < b.Slot {
			best = i
		}
	}
	return best
}

// greedy keeps to one wave until that must wait, and then takes the oldest.
type greedy struct{ latest Wave }

func (g *greedy) Pick(ready []Wave) int {
	for i, w := range ready {
		if w == g.latest {
			return i
		}
	}
	best := oldest{}.Pick(ready)
	g.latest = ready[best]
	return best
}
