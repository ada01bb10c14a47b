package policy

import "slices"

// Placement chooses where the workgroups of one dispatch run. Each die starts its own in order of their numbers.
// With any but RoundRobin, sampled timing times every instruction.
type Placement interface {
	// Die returns the die of a workgroup. It must give the same answer each time.
	Die(group uint64) int

	// Processor returns an index into room, which has how many more workgroups each processor of the die can hold.
	// One at least has room. A processor is a compute unit, or on RDNA a pair of them.
	Processor(die int, group uint64, room []int) int
}

// Grid is what a Placement is made for. Workgroups are numbered with x fastest.
type Grid struct {
	First, End uint64 // the workgroups to place
	Dies       int
}

// RoundRobin is the default Placement, which deals workgroups out to the dies, and there to the processors, in turn.
const RoundRobin = "round-robin"

// Placements has the values of command.placement.
var Placements = &Registry[func(Grid) Placement]{byName: map[string]func(Grid) Placement{
	RoundRobin: func(g Grid) Placement { return newRoundRobin(g) },
	"chunked":  func(g Grid) Placement { return chunked{newRoundRobin(g), g} },
	"packed":   func(g Grid) Placement { return packed{newRoundRobin(g)} },
}}

// roundRobin has, for each die, the processor to try first.
type roundRobin []int

func newRoundRobin(g Grid) roundRobin { return make(roundRobin, g.Dies) }

func (r roundRobin) Die(group uint64) int { return int(group % uint64(len(r))) }

func (r roundRobin) Processor(die int, _ uint64, room []int) int {
	at := r[die]
	for room[at] == 0 {
		at = (at + 1) % len(room)
	}
	r[die] = (at + 1) % len(room)
	return at
}

// chunked gives each die one run of consecutive workgroups, so that neighbours share an L2.
type chunked struct {
	roundRobin
	grid Grid
}

func (c chunked) Die(group uint64) int {
	dies := uint64(c.grid.Dies)
	return int((group - c.grid.First) / ((c.grid.End - c.grid.First + dies - 1) / dies))
}

// packed fills each processor before it uses the next.
type packed struct{ roundRobin }

func (packed) Processor(_ int, _ uint64, room []int) int {
	return slices.IndexFunc(room, func(groups int) bool { return groups > 0 })
}
