package sim

import (
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/timing/internal/tape"
)

// dispatcher places the workgroups of one die. Workgroup i belongs to die i % dies.
type dispatcher struct {
	event     wave
	die       int
	nextGroup uint64
	cursor    int // the processor to try first
	room      int // for workgroups
	limit     int // of workgroups on a processor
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
	for die := range r.dispatchers {
		d := &r.dispatchers[die]
		*d = dispatcher{
			die: die, cursor: die, limit: limit, free: float64(r.now),
			room:      (len(r.processors) - die + dies - 1) / dies * limit,
			nextGroup: r.First + (uint64(die+dies)-r.First%uint64(dies))%uint64(dies),
		}
		d.event = wave{state: dispatching, dispatcher: d}
		r.wake(d)
	}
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

// dispatch places a workgroup on the next processor of the die that has room.
func (r *Run) dispatch(d *dispatcher) {
	var p *processor
	for p == nil || p.groups == d.limit {
		p = &r.processors[d.cursor]
		if d.cursor += len(r.dispatchers); d.cursor >= len(r.processors) {
			d.cursor = d.die
		}
	}
	p.groups++
	p.used = true
	d.room--
	g := &group{}
	if n := len(r.spareGroups); n > 0 {
		g, r.spareGroups = r.spareGroups[n-1], r.spareGroups[:n-1]
	}
	g.index, g.processor = d.nextGroup, p
	d.nextGroup += uint64(len(r.dispatchers))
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
		r.schedule(w, r.now)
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
	if d.room++; d.waiting {
		r.wake(d)
	}
}
