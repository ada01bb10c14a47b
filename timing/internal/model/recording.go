package model

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/fluid"
	"github.com/wavejit/wavejit/timing/internal/survey"
)

// recording is the survey of a dispatch, with a first guess at where and when each workgroup runs.
type recording struct {
	*survey.Survey
	machine fluid.Machine
	spans   []fluid.Span
	span    float64 // when the last ends

	classes []survey.Class
	classOf []uint16 // by workgroup

	total   signatureSum
	hottest float64 // the cycles for which the most contended line is held
	held    float64 // and all lines
}

type signatureSum struct {
	units                               [len(survey.Signature{}.Units)]float64
	path, trips, lines, atomics, length float64
}

// footprint is what a dispatch does to the caches.
type footprint struct {
	visits  []survey.Visit // in order of time, which is their At
	regions []*survey.Region
	hash    uint64

	firstDie, dies, groups int
	recording              *recording // nil once it has made room for others
}

func (f *footprint) dieOf(v *survey.Visit) int { return (f.firstDie + int(v.Group)) % f.dies }

// weight is about its size, in visits.
func (f *footprint) weight() int { return len(f.visits) + 64 }

func (d *Device) machine(work *Dispatch) fluid.Machine {
	gpu := d.gpu
	return fluid.Machine{
		Processors: gpu.Processors(), Dies: gpu.ActiveDies(), Resident: gpu.Occupancy(work.Needs).Groups,
		FirstDie: int(work.First % uint64(gpu.ActiveDies())),
		Interval: max(gpu.Command.GroupCycles, gpu.Command.WaveCycles*float64(work.Needs.Waves())),
	}
}

// newFootprint finishes a survey.
func newFootprint(s *survey.Survey, machine fluid.Machine) *footprint {
	visits := s.Finish()
	groups := len(s.Signatures)
	r := &recording{Survey: s, machine: machine, spans: make([]fluid.Span, groups), classOf: make([]uint16, groups)}
	r.classes = slices.SortedFunc(maps.Keys(s.Longest), compareClasses)
	tasks := make([]fluid.Task, groups)
	for i := range s.Signatures {
		g := &s.Signatures[i]
		class, _ := slices.BinarySearchFunc(r.classes, g.Class(), compareClasses)
		r.classOf[i], tasks[i] = uint16(class), fluid.Task{Alone: float64(g.Length()), Local: float64(slices.Max(g.Units[:]))}
		r.total.add(g)
	}
	r.span = machine.Run(tasks, r.spans)
	r.hottest, r.held = s.Held.MostAndSum()

	f := &footprint{
		visits: r.inOrderOfTime(visits), regions: s.Regions, recording: r,
		firstDie: machine.FirstDie, dies: machine.Dies, groups: groups,
	}
	for i := range f.visits {
		v := &f.visits[i]
		f.hash += mix(uint64(v.Line), uint64(v.Region)<<16|uint64(v.Kind)<<8|uint64(f.dieOf(v)))
	}
	return f
}

func compareClasses(a, b survey.Class) int {
	return cmp.Or(cmp.Compare(a.Length, b.Length), cmp.Compare(a.Lines, b.Lines))
}

func (t *signatureSum) add(g *survey.Signature) {
	for unit, cycles := range g.Units {
		t.units[unit] += float64(cycles)
	}
	t.path, t.trips, t.length = t.path+float64(g.Path), t.trips+float64(g.Trips), t.length+float64(g.Length())
	t.lines, t.atomics = t.lines+float64(g.Lines), t.atomics+float64(g.Atomics)
}

// inOrderOfTime uses visits up. Those that it returns have the cycle of the dispatch for their At.
func (r *recording) inOrderOfTime(visits []survey.Visit) []survey.Visit {
	for i := range visits {
		v := &visits[i]
		span := &r.spans[v.Group]
		v.At = span.Start + (span.End-span.Start)*v.At/r.Signatures[v.Group].Length()
	}
	return r.sort(visits)
}

// shaken returns visits that are in order of time as they might be instead, with each wave a little late.
func (r *recording) shaken(visits []survey.Visit) []survey.Visit {
	const mostDelay = 3000 // cycles: a few trips to memory
	visits = slices.Clone(visits)
	for i := range visits {
		v := &visits[i]
		span, luck := &r.spans[v.Group], float32(mix(uint64(v.Group), uint64(v.Wave))>>40)/(1<<24)
		v.At += luck * min(span.End-span.Start, mostDelay)
	}
	return r.sort(visits)
}

// inStep is like shaken, with the workgroups of the first round keeping pace with the last of them.
func (r *recording) inStep(visits []survey.Visit) []survey.Visit {
	visits = slices.Clone(visits)
	last := min(r.Slots, len(r.spans)) - 1
	pace := func(group int) float32 {
		return (r.spans[group].End - r.spans[group].Start) / r.Signatures[group].Length()
	}
	for i := range visits {
		if v, group := &visits[i], int(visits[i].Group); group <= last {
			v.At = (v.At - r.spans[group].Start) / pace(group) * pace(last)
		}
	}
	return r.sort(visits)
}

func (r *recording) sort(visits []survey.Visit) []survey.Visit {
	const mostBuckets = 1 << 16
	starts := make([]int32, min(len(visits), mostBuckets)+2)
	perCycle := float32(float64(len(starts)-2) / r.span)
	bucket := func(v *survey.Visit) int { return max(0, min(int(v.At*perCycle), len(starts)-2)) }
	for i := range visits {
		starts[bucket(&visits[i])+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	ordered := make([]survey.Visit, len(visits))
	for i := range visits {
		at := &starts[bucket(&visits[i])]
		ordered[*at] = visits[i]
		*at++
	}
	return ordered
}

func (r *recording) oneRound() bool {
	return len(r.Signatures) <= r.machine.Processors*r.machine.Resident
}

// typicalDie returns the die that ends last, if the grid is so large and even that it can stand for them all.
func (r *recording) typicalDie() (die int, found bool) {
	const manyRounds, even = 3, 0.02
	dies, longest := r.machine.Dies, &r.Signatures[r.Longest[r.classes[len(r.classes)-1]]]
	if dies == 1 || len(r.Signatures) < manyRounds*r.Slots || manyRounds*float64(longest.Length()) > r.span {
		return 0, false
	}
	sums, last := make([]signatureSum, dies), 0
	for group := range r.Signatures {
		sums[group%dies].add(&r.Signatures[group])
		if r.spans[group].End > r.spans[last].End {
			last = group
		}
	}
	differs := func(ofDie, all float64) bool { return math.Abs(ofDie*float64(dies)-all) > even*all }
	for _, sum := range sums {
		if differs(sum.length, r.total.length) || differs(sum.lines, r.total.lines) || differs(sum.atomics, r.total.atomics) {
			return 0, false
		}
	}
	return (r.machine.FirstDie + last) % dies, true
}
