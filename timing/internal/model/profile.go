package model

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// profile is the estimate of a dispatch, which serves for later ones of its kernel while their bounds match.
type profile struct {
	needs    spec.Kernel
	code     codePlace
	bounds   []float64
	estimate Estimate
}

// reuseDoubt is for what bounds leave out: the order of events, and which lines share a set or a channel.
const reuseDoubt = 0.01

// bounds returns the cycles that the dispatch would take if each thing in turn were all that held it back.
func (s *Sample) bounds(m *measurement, lines *memory.Outcomes) []float64 {
	groups, prices := len(m.Signatures), s.device.prices
	processors := float64(min(groups, m.machine.Processors))
	slots := float64(min(groups, m.machine.Processors*m.machine.Resident))
	load, latency := prices.Load(lines), prices.Latency(lines)
	longest := &m.Signatures[m.Longest[m.classes[len(m.classes)-1]]]
	bounds := []float64{
		m.span, m.hottest, (m.total.path + m.total.trips*latency) / slots, float64(longest.Path) + float64(longest.Trips)*latency,
		s.device.missCycles(lines[memory.LeftL1], latency) / processors,
		prices.Walk() * min(lines[memory.Walked]/processors, m.total.trips/slots),
	}
	fullest := math.Ceil(float64(groups) / processors) // the workgroups of the processor that gets most
	for _, cycles := range m.total.units {
		bounds = append(bounds, cycles/processors, cycles/float64(groups)*fullest)
	}
	return append(bounds, load[:]...)
}

// reuse returns the estimate of the kernel's nearest profile, if it is near enough.
func (s *Sample) reuse(bounds []float64) (e Estimate, found bool) {
	profiles := s.work.Kernel.profiles
	nearest, least := -1, math.Inf(1)
	for i, p := range profiles {
		if p.needs != s.work.Needs {
			continue
		}
		distance := 0.0
		if p.code != s.code { // at worst, every line of it came from DRAM in turn
			distance = math.Ceil(float64(s.work.Kernel.code.Bytes())/float64(s.device.gpu.L1.Line)+1) * s.device.prices.Miss()
		}
		for j, cycles := range bounds {
			distance = max(distance, math.Abs(cycles-p.bounds[j]))
		}
		if distance < least {
			nearest, least = i, distance
		}
	}
	if nearest < 0 {
		return e, false
	}
	p := profiles[nearest]
	e, e.Simulated = p.estimate, 0
	own, doubt, tolerance := e.High-e.Cycles, math.Hypot(least, reuseDoubt*e.Cycles), s.tolerance(e.Cycles)
	if 2*least > tolerance || own <= tolerance && math.Hypot(own, doubt) > tolerance {
		return e, false
	}
	copy(profiles[1:], profiles[:nearest])
	profiles[0] = p
	return e.widen(math.Hypot(own, doubt) - own), true
}

func (s *Sample) learn(bounds []float64, e Estimate) {
	const mostProfiles = 128
	k := s.work.Kernel
	k.profiles = slices.Insert(k.profiles[:min(len(k.profiles), mostProfiles-1)], 0, &profile{s.work.Needs, s.code, bounds, e})
}
