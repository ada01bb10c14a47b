package survey

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Signature is what a workgroup asks of the GPU, as far as that is known without simulation.
type Signature struct {
	// Path is the cycles of its longest wave when that is alone, but for Trips waits for memory.
	Path, Trips float32

	Units        [sim.Dispatcher]float32 // the cycles for which it keeps each unit of a processor busy
	Lines        float32                 // that its accesses touch, after coalescing
	Atomics      float32                 // the cycles for which they hold their lines
	Instructions float32
}

// tripCycles is a usual wait for memory.
const tripCycles = 400

// Length is a rough time for the workgroup alone.
func (s *Signature) Length() float32 { return max(s.Path+tripCycles*s.Trips, slices.Max(s.Units[:])) }

// Class is shared by workgroups that are within a small factor in length and in lines.
type Class struct{ Length, Lines int16 }

// Class returns that of the workgroup.
func (s *Signature) Class() Class {
	const mantissaBits = 23
	return Class{int16(math.Float32bits(s.Length()) >> (mantissaBits - 1)), int16(math.Float32bits(s.Lines+1) >> mantissaBits)}
}

// Visit is a line of an access.
type Visit struct {
	At     float32 // how far along its workgroup's Length
	Line   uint32  // in its region
	Group  uint32  // from the first of the survey
	Site   uint16
	Region uint16
	Kind   memory.Kind
	Wave   uint8
	Gather bool
}

// sums is the tape of a wave, or as much of it as has been digested.
type sums struct {
	path, trips, lines, atomics, instructions int64
	units                                     [sim.Dispatcher]int64
}

func (s *sums) length() int64 { return s.path + tripCycles*s.trips }

// digester sums tapes up. If it has a Survey it also finds the regions of their lines.
type digester struct {
	tape.Index
	survey *Survey
	every  bool // make a Visit of each line, not only of those that are watched

	prices  *memory.Prices
	sites   []site
	reaches reaches
	held    *Held
	rank    int // of the visits that it is making

	counted, tooLate int64 // lines, of all sites
}

type site struct {
	latest Reach
	lines  amounts
}

// holdUnit is the parts of a cycle in which holds are summed, so that their order does not matter.
const holdUnit = 64

// digest adds t to s. visit has the group and the wave of those that it appends to visits.
func (d *digester) digest(t *tape.Wave, s *sums, visit Visit, visits []Visit) []Visit {
	data, lineCycles := t.Data, d.GPU.L1.LineCycles
	for _, id := range t.Blocks {
		b := d.Block(id)
		for _, op := range b.Accesses {
			h := tape.Header(data[0])
			lines := data[1:][:h.Lines()]
			data = data[1+len(lines):]
			s.units[sim.LDSUnit] += h.LDSCycles()
			s.path += h.LDSCycles()
			if op.Class == cost.VectorMemory {
				busy := max(h.Beats(), int64(float64(len(lines))*lineCycles))
				s.units[sim.L1Unit], s.path, s.lines = s.units[sim.L1Unit]+busy, s.path+busy, s.lines+int64(len(lines))
			}
			for i := 0; op.Atomic && i < len(lines); i++ {
				s.atomics += int64(holdUnit * d.prices.Hold(memory.Atomic, tape.Line(lines[i]).Rounds()))
			}
			if d.survey != nil && len(lines) > 0 {
				visit.At, visit.Site, visit.Kind, visit.Gather = float32(s.length()), uint16(op.Site), sim.KindOf(op), h.Gather()
				visits = d.follow(lines, t.Scratch, visit, visits)
			}
		}
		for unit, cycles := range b.Units {
			s.units[unit] += int64(cycles)
		}
		s.path, s.trips, s.instructions = s.path+int64(b.Path), s.trips+int64(b.Trips), s.instructions+int64(len(b.Ops))
	}
	return visits
}

// follow notes where the lines of an access lie.
func (d *digester) follow(lines []uint64, scratch uint64, visit Visit, visits []Visit) []Visit {
	s := d.survey
	if more := int(visit.Site) + 1 - len(d.sites); more > 0 {
		d.sites = append(d.sites, make([]site, more)...)
	}
	place, hasRoom := &d.sites[visit.Site], d.every || len(visits) < s.mostVisits
	var hold int64
	if visit.Kind != memory.Read {
		hold = int64(holdUnit * d.prices.Hold(visit.Kind, 1))
	}
	for _, word := range lines {
		line, r := tape.Line(word), place.latest.Region
		addr := line.Addr()
		if line.Scratch() {
			slot := uint64(visit.Group)%uint64(s.Slots)*uint64(s.Waves) + uint64(visit.Wave)
			r, addr = s.scratch, (addr+slot*scratch)%s.scratch.End
		} else if r == nil || addr < r.Start || addr >= r.End {
			r = s.regionOf(addr)
			d.reaches.add(place.latest)
			place.latest = Reach{Site: visit.Site, Region: r, First: math.MaxUint32}
		}
		index := uint32((addr - r.Start) >> s.lineShift)
		if !line.Scratch() {
			place.latest.First, place.latest.Last = min(place.latest.First, index), max(place.latest.Last, index)
		}
		if r.Home == memory.Fresh {
			continue
		}
		if visit.Kind == memory.Atomic {
			hold = int64(holdUnit * d.prices.Hold(memory.Atomic, line.Rounds()))
		}
		if hold > 0 {
			d.held[r.Bucket(index)] += hold
		}
		if hasRoom {
			place.lines[d.rank]++
			if d.every || memory.Watched(index) {
				visit.Line, visit.Region = index, r.index
				visits = append(visits, visit)
			}
		} else {
			d.tooLate++
		}
		d.counted++
	}
	return visits
}

func (d *digester) sign(waves []sums) Signature {
	var all sums
	longest := &waves[0]
	for i := range waves {
		w := &waves[i]
		if w.length() > longest.length() {
			longest = w
		}
		for unit, cycles := range w.units {
			all.units[unit] += cycles
		}
		all.lines, all.atomics, all.instructions = all.lines+w.lines, all.atomics+w.atomics, all.instructions+w.instructions
	}
	s := Signature{
		Path: float32(longest.path), Trips: float32(longest.trips), Lines: float32(all.lines),
		Atomics: float32(all.atomics) / holdUnit, Instructions: float32(all.instructions),
	}
	simds, pooled := d.GPU.ProcessorSIMDs(), d.GPU.CU.Pooled
	for unit, count := range [sim.Dispatcher]int{simds, simds, simds, pooled, pooled} {
		s.Units[unit] = float32(all.units[unit]) / float32(count)
	}
	return s
}

// Sign returns the signature of a workgroup's tapes.
func Sign(code *tape.Code, prices *memory.Prices, tapes []tape.Wave) Signature {
	d, waves := digester{Index: tape.Index{Code: code}, prices: prices}, make([]sums, len(tapes))
	for i := range tapes {
		d.digest(&tapes[i], &waves[i], Visit{}, nil)
	}
	return d.sign(waves)
}
