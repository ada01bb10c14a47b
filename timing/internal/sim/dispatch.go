package sim

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/tape"
	"github.com/wavejit/wavejit/timing/policy"
)

// dispatcher places the workgroups of one die.
type dispatcher struct {
	event     wave
	die       int
	nextGroup uint64
	room      int   // for workgroups
	rooms     []int // the same, by processor of the die
	free      float64
	waiting   bool // for room
}

// group is a resident workgroup.
type group struct {
	index     uint64
	processor *processor
	waves     []wave
	running   int   // waves that have not reached their end
	resident  int   // waves that have not retired
	barrier   queue // the waves that wait at it
	arrived   int   // those, and the waves that have signalled it
	started   int64
	opens     int64 // when waves could leave it after it last completed

	// Of a live run.
	slot  int // its name in a Need
	tapes []tape.Wave
}

func (r *Run) beginDispatchers() {
	if r.processors == nil {
		r.buildProcessors()
	}
	for i := range r.processors {
		r.processors[i].used, r.processors[i].nextSIMD = false, 0
	}
	dies, limit := r.shape.Dies, r.gpu.Occupancy(r.Kernel).Groups
	r.placement = policy.Placements.Find(r.gpu.Command.Placement)(policy.Grid{First: r.First, End: r.End, Dies: dies})
	for die := range r.dispatchers {
		d, processors := &r.dispatchers[die], (len(r.processors)-die+dies-1)/dies
		*d = dispatcher{
			die: die, free: float64(r.now), nextGroup: r.groupFor(die, r.First),
			room: processors * limit, rooms: slices.Repeat([]int{limit}, processors),
		}
		d.event = wave{state: dispatching, dispatcher: d}
		r.wake(d)
	}
}

// groupFor returns the first workgroup of a die from some number on, or the end.
func (r *Run) groupFor(die int, from uint64) uint64 {
	for ; from < r.End; from++ {
		if its := r.placement.Die(from); its == die {
			break
		} else if uint(its) >= uint(r.shape.Dies) {
			panic(fmt.Sprintf("the placement %T gave die %d of %d", r.placement, its, r.shape.Dies))
		}
	}
	return from
}

func (r *Run) buildProcessors() {
	r.processors = make([]processor, r.shape.Processors)
	r.dispatchers = make([]dispatcher, r.shape.Dies)
	pooled := r.gpu.CU.Pooled
	units := make([]computeUnit, len(r.processors)*pooled)
	for i := range units {
		units[i].Port = &r.Machine.Memory.Ports[i]
	}
	for i := range r.processors {
		simds := make([]simd, r.gpu.ProcessorSIMDs())
		for j := range simds {
			simds[j] = simd{unit: &units[i*pooled+j%pooled], index: j}
		}
		r.processors[i] = processor{index: i, simds: simds}
	}
}

// placementCycles is how long a dispatcher takes over a workgroup. That of a miniature also places the
// workgroups that the miniature leaves out.
func (r *Run) placementCycles() float64 {
	cycles := max(r.gpu.Command.GroupCycles, r.gpu.Command.WaveCycles*float64(r.wavesPerGroup))
	if r.shape.Share > 0 {
		cycles /= min(float64(r.End-r.First), r.shape.Share*float64(r.gpu.ActiveDies()))
	}
	return cycles
}

// Settled reports whether that many groups are all the resident ones, and no other can be placed. A
// group that has run ahead to its end stays resident until it has been timed.
func (r *Run) Settled(running int) bool {
	for i := range r.dispatchers {
		if d := &r.dispatchers[i]; d.room > 0 && d.nextGroup < r.End {
			return false
		}
	}
	for i := range r.processors {
		running -= r.processors[i].groups
	}
	return running == 0
}

// wake starts on the next workgroup, if there is one and room for it.
func (r *Run) wake(d *dispatcher) {
	if d.waiting = d.room == 0; d.waiting || d.nextGroup >= r.End {
		return
	}
	if d.free <= float64(r.now-1) {
		d.free = float64(r.now)
	}
	d.free += r.placementCycles()
	r.schedule(&d.event, max(r.now, int64(math.Ceil(d.free))))
}

// dispatch places a workgroup on a processor of the die that has room.
func (r *Run) dispatch(d *dispatcher) {
	at := r.placement.Processor(d.die, d.nextGroup, d.rooms)
	if uint(at) >= uint(len(d.rooms)) || d.rooms[at] == 0 {
		panic(fmt.Sprintf("the placement %T gave processor %d, with rooms of %v", r.placement, at, d.rooms))
	}
	p := &r.processors[at*len(r.dispatchers)+d.die]
	d.rooms[at]--
	p.groups++
	p.used = true
	d.room--
	g := &group{}
	if n := len(r.spareGroups); n > 0 {
		g, r.spareGroups = r.spareGroups[n-1], r.spareGroups[:n-1]
	}
	g.index, g.processor, g.started = d.nextGroup, p, r.now
	d.nextGroup = r.groupFor(d.die, d.nextGroup+1)
	if r.Recorded == nil {
		r.current, r.need = g, Need{Kind: Workgroup, Number: g.index}
		return
	}
	r.place(g, r.Recorded[g.index-r.First])
}

func (r *Run) dispatcherOf(p *processor) *dispatcher {
	return &r.dispatchers[p.index%len(r.dispatchers)]
}

// place gives the waves of g their slots, and lets its dispatcher go on.
func (r *Run) place(g *group, tapes []tape.Wave) {
	p := g.processor
	if cap(g.waves) < len(tapes) {
		g.waves = make([]wave, len(tapes))
	}
	g.waves, g.running, g.resident = g.waves[:len(tapes)], len(tapes), len(tapes)
	for i := range g.waves {
		s := p.emptiestSIMD()
		slot := bits.TrailingZeros64(^s.slots)
		s.slots |= 1 << slot
		w := &g.waves[i]
		w.reset(g, s, slot, &tapes[i])
		w.index = int32(i)
		r.schedule(w, r.occupy(Fetching, r.now, int64(r.gpu.Command.StartCycles)))
	}
	r.wake(r.dispatcherOf(p))
}

func (p *processor) emptiestSIMD() *simd {
	best := &p.simds[p.nextSIMD]
	for i := 1; i < len(p.simds); i++ {
		if s := &p.simds[(p.nextSIMD+i)%len(p.simds)]; bits.OnesCount64(s.slots) < bits.OnesCount64(best.slots) {
			best = s
		}
	}
	p.nextSIMD = (best.index + 1) % len(p.simds)
	return best
}

// retire frees the slot of a wave whose stores are done, and with the last wave its workgroup's.
func (r *Run) retire(w *wave) {
	g := w.group
	w.simd.slots &^= 1 << w.slot
	if g.resident--; g.resident > 0 {
		return
	}
	if r.Ends != nil {
		r.Ends[g.processor.index] = r.now - r.began
	}
	r.spareGroups = append(r.spareGroups, g)
	g.processor.groups--
	d := r.dispatcherOf(g.processor)
	d.rooms[g.processor.index/len(r.dispatchers)]++
	if d.room++; d.waiting {
		r.wake(d)
	}
}
