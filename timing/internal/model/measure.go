package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
)

// measurement is what the shadow made of the watched lines of a dispatch. They are counted for each
// instruction, in strata: by the class of their workgroup, and by the stretch of time.
type measurement struct {
	*recording
	stretches int
	strata    []stratum         // by class, and then by stretch
	ofClasses []memory.Outcomes // the sites of all stretches together: by class, and then by site

	sites []memory.Outcomes // the rates of each instruction, for one line
	bias  []float64         // for each instruction, its watched lines over what they should have been
	all   memory.Outcomes   // of the watched lines
	whole memory.Outcomes   // of the dispatch

	latencies []latencies // by wave
}

type latencies struct{ sum, count float32 }

type stratum struct {
	all   memory.Outcomes
	sites []memory.Outcomes
}

// enough is the watched lines from which the rates of a stratum are used, rather than wider ones.
const enough = 32

// order is a guess at when and where workgroups run.
type order int

const (
	usual  order = iota // as the fluid model has it
	shaken              // each wave a little late, and on any processor that could have come free
	inStep              // those of the first round all start at once, as it seems when they then queue for memory
)

// measure passes a dispatch through the shadow.
func (d *Device) measure(p *past, r *recording, guess order) *measurement {
	visits := p.visits
	switch guess {
	case shaken:
		visits = r.shaken(visits)
	case inStep:
		visits = r.inStep(visits)
	case usual:
	}
	const mostStretches, visitsEach = 8, 512
	m := &measurement{recording: r, stretches: min(max(1, len(visits)/visitsEach), mostStretches)}
	m.strata = make([]stratum, len(r.classes)*m.stretches)
	m.latencies = make([]latencies, len(r.Signatures)*r.Waves)
	shadow, pooled := d.updateShadow(), d.gpu.CU.Pooled
	shadow.BeginDispatch()
	for i := range visits {
		v := &visits[i]
		span, s := &r.spans[v.Group], m.stratumAt(int(v.Group), v.At)
		if s.sites == nil {
			s.sites = make([]memory.Outcomes, len(r.SiteLines))
		}
		processor := span.Processor
		if guess == shaken && int(v.Group) >= r.Slots { // any of its die could have come free first
			other := int(mix(uint64(v.Group), 0)>>33) % max(1, r.machine.Processors/p.dies)
			processor = int32(other*p.dies + p.dieOf(v))
		}
		latency := shadow.Measure(&memory.Touch{
			Request: p.request(v), Unit: int(processor)*pooled + int(v.Wave)%pooled,
			Group: v.Group, Site: uint32(v.Site), At: v.At, Began: span.Start,
		}, &s.sites[v.Site])
		if own := &m.latencies[int(v.Group)*r.Waves+int(v.Wave)]; v.Kind != memory.Write {
			own.sum, own.count = own.sum+float32(latency), own.count+1
		}
	}
	m.sumUp()
	return m
}

// stratumAt keeps all of a short workgroup in one stretch, since the times within it are rough.
func (m *measurement) stratumAt(group int, cycle float32) *stratum {
	first, last := m.stretchesOf(group)
	return &m.strata[int(m.classOf[group])*m.stretches+min(max(first, m.stretchAt(cycle)), last)]
}

func (m *measurement) stretchAt(cycle float32) int {
	return min(int(float64(cycle)/m.span*float64(m.stretches)), m.stretches-1)
}

// stretchesOf returns the first and the last that a workgroup counts in.
func (m *measurement) stretchesOf(group int) (first, last int) {
	span := &m.spans[group]
	if 2*float64(span.End-span.Start) < m.span {
		middle := m.stretchAt((span.Start + span.End) / 2)
		return middle, middle
	}
	return m.stretchAt(span.Start), m.stretchAt(span.End)
}

func (m *measurement) ofClass(class, site int) *memory.Outcomes {
	return &m.ofClasses[class*len(m.sites)+site]
}

func (m *measurement) sumUp() {
	// Sites are numbered as threads meet them, and sums of floats depend on their order.
	ops := m.Code.Sites()
	var order []int
	var counted int64
	for site, lines := range m.SiteLines {
		if lines > 0 {
			order, counted = append(order, site), counted+lines
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ops[a].Inst.PC, ops[b].Inst.PC) })

	m.sites, m.bias = make([]memory.Outcomes, len(m.SiteLines)), make([]float64, len(m.SiteLines))
	m.ofClasses = make([]memory.Outcomes, len(m.classes)*len(m.sites))
	for i := range m.strata {
		s := &m.strata[i]
		for j := 0; j < len(order) && s.sites != nil; j++ {
			s.all.Add(&s.sites[order[j]], 1)
			m.sites[order[j]].Add(&s.sites[order[j]], 1)
			m.ofClass(i/m.stretches, order[j]).Add(&s.sites[order[j]], 1)
		}
		m.all.Add(&s.all, 1)
	}
	for site, lines := range m.SiteLines {
		if lines == 0 && m.all[memory.Touched] > 0 { // it may have run where there was no room to watch it
			m.sites[site] = m.all.Rates(1)
		}
	}
	for _, site := range order {
		// An instruction that keeps returning to a few lines has far more watched ones than its share, or far
		// fewer. Its misses are then a better guide than its rates.
		const deviations = 4
		lines, seen := float64(m.SiteLines[site]), &m.sites[site]
		expected := lines / memory.Thinning
		if m.bias[site] = 1; math.Abs(seen[memory.Touched]-expected) > deviations*math.Sqrt(expected) {
			m.bias[site] = seen[memory.Touched] / expected
		}
		if seen[memory.Touched] == 0 {
			*seen = m.all
		}
		*seen = seen.Rates(m.bias[site])
		m.whole.Add(seen, lines*float64(m.Lines)/float64(counted))
	}
}

// unwatched returns the part of the lines that came too late in their waves to be watched.
func (m *measurement) unwatched() float64 {
	return float64(m.TooLate) / float64(max(m.Lines, 1))
}

// luck returns by how much a wave could move the end of a dispatch of so many cycles, if its waits for memory were
// as long as those of its own watched lines, rather than those that it is given. Among many alike, only a
// slower wave matters. A class with too few lines for rates of its own may as well end sooner.
func (m *measurement) luck(cycles float64) (most float64) {
	const prior = 8 // lines: a wave with few says little
	type waits struct{ sum, count float64 }
	var all waits
	ofClass := make([]waits, len(m.classes))
	for wave, own := range m.latencies {
		for _, w := range [...]*waits{&all, &ofClass[m.classOf[wave/m.Waves]]} {
			w.sum, w.count = w.sum+float64(own.sum), w.count+float64(own.count)
		}
	}
	for wave, own := range m.latencies {
		if own.count == 0 {
			continue
		}
		group := wave / m.Waves
		given := ofClass[m.classOf[group]]
		isRare := given.count < enough
		if isRare {
			given = all
		}
		longer := (float64(own.sum) - float64(own.count)*given.sum/given.count) / float64(own.count+prior)
		if isRare {
			longer = math.Abs(longer)
		}
		slack := cycles * (1 - float64(m.spans[group].End)/m.span)
		most = max(most, longer*float64(m.Signatures[group].Trips)-slack)
	}
	return most
}

// rates returns those of a line that an instruction touches, when a workgroup has come that part of its way.
func (m *measurement) rates(group int, progress float64, site uint16) memory.Outcomes {
	if int(site) >= len(m.sites) {
		return memory.Outcomes{}
	}
	span := &m.spans[group]
	s := m.stratumAt(group, span.Start+float32(progress)*(span.End-span.Start))
	if s.sites != nil && s.sites[site][memory.Touched] >= enough {
		return s.sites[site].Rates(m.bias[site])
	}
	if seen := m.ofClass(int(m.classOf[group]), int(site)); seen[memory.Touched] >= enough {
		return seen.Rates(m.bias[site])
	}
	return m.sites[site]
}

// ratesOver returns those of any line of a class, in some stretches.
func (m *measurement) ratesOver(class, first, last int) memory.Outcomes {
	var sum memory.Outcomes
	for stretch := first; stretch <= last; stretch++ {
		sum.Add(&m.strata[class*m.stretches+stretch].all, 1)
	}
	if sum[memory.Touched] < enough {
		sum = m.whole
	}
	return sum.Rates(1)
}
