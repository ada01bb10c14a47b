package model

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// profile is what samples have shown of dispatches that are alike: the same shape, on buffers of
// the same sizes that the caches hold as much of.
type profile struct {
	needs     spec.Kernel
	groups    uint64
	cached    bool
	arguments []*memory.Buffer
	warmth    []memory.Volume // by use
	argsHash  uint64

	latest       Estimate
	weight       int64     // of that dispatch
	cycles       []float64 // of the latest samples, each scaled to that weight
	cost         float64   // of the latest sample, in instructions
	costPerGroup float64

	samples     int
	reuses, gap int  // since the latest sample, and until the next
	moved       bool // a dispatch has run other instructions than the sample did
}

const (
	mostProfiles = 32
	keptSamples  = 16
	longestGap   = 256
	sameWarmth   = 0.25
	sameWeight   = 0.03
)

// findArguments takes every word of the arguments that points into an allocation for a pointer.
func (s *Sample) findArguments() {
	const lowestPointer = 1 << 20
	s.argsHash = uint64(crc32.ChecksumIEEE(s.work.Args))
	for rest := s.work.Args; len(rest) >= 8; rest = rest[8:] {
		if addr := binary.LittleEndian.Uint64(rest); addr >= lowestPointer {
			if r, home := s.work.Locate(addr); r.Holds(addr, 1) && home != memory.Fresh {
				s.arguments = append(s.arguments, s.device.space.Adopt(r, home, addr))
			}
		}
	}
}

// usesOf returns the uses of p's dispatch, moved to the buffers of this one.
func (s *Sample) usesOf(p *profile) []memory.Use {
	uses := slices.Clone(p.latest.uses)
	scale := float64(s.work.groups()) / float64(p.groups)
	for i := range uses {
		use := &uses[i]
		if at := slices.Index(p.arguments, use.Buffer); at >= 0 && at < len(s.arguments) {
			moved := s.arguments[at]
			use.Low, use.High = use.Low-use.Buffer.Start+moved.Start, use.High-use.Buffer.Start+moved.Start
			use.Buffer = moved
		}
		for level, lines := range use.Lines {
			use.Lines[level] = min(lines*scale, s.device.space.Lines(use.Buffer))
		}
	}
	return uses
}

func (s *Sample) alike(p *profile) bool {
	sameBuffer := func(a, b *memory.Buffer) bool { return a.Home == b.Home && a.End-a.Start == b.End-b.Start }
	if p.groups != s.work.groups() || p.needs != s.work.Needs || p.cached != s.cached ||
		!slices.EqualFunc(p.arguments, s.arguments, sameBuffer) {
		return false
	}
	for i, warmth := range s.device.history.Warmth(s.usesOf(p)) {
		for level, chance := range warmth {
			if math.Abs(chance-p.warmth[i][level]) > sameWarmth {
				return false
			}
		}
	}
	return true
}

// nearest returns the kernel's profile whose size is closest to this dispatch's, if it has any.
func (s *Sample) nearest() *profile {
	if s.profile != nil || len(s.work.Kernel.profiles) == 0 {
		return s.profile
	}
	return slices.MinFunc(s.work.Kernel.profiles, func(a, b *profile) int { return int(1e6 * (s.distance(a) - s.distance(b))) })
}

// distance is the logarithm of the ratio of two dispatches' waves.
func (s *Sample) distance(p *profile) float64 {
	waves := func(groups uint64, needs spec.Kernel) float64 { return float64(groups) * float64(needs.Waves()) }
	return math.Abs(math.Log(waves(s.work.groups(), s.work.Needs) / waves(p.groups, p.needs)))
}

// recall returns the profile of dispatches like this one, and whether to rely on what is known.
func (s *Sample) recall() (p *profile, reuse bool) {
	d, k := s.device, s.work.Kernel
	at := slices.IndexFunc(k.profiles, s.alike)
	if at < 0 {
		const nearEnough = 0.25
		near := s.nearest()
		return nil, near != nil && d.credit < -mostDebt*d.effort() && s.distance(near) < nearEnough
	}
	p = k.profiles[at]
	copy(k.profiles[1:], k.profiles[:at])
	k.profiles[0] = p
	if p.moved {
		return p, d.credit < -mostDebt*d.effort()
	}
	due := p.reuses >= p.gap || p.argsHash != s.argsHash && p.gap < longestGap/8
	return p, !due || d.credit < p.cost
}

// learn adds a fresh estimate to the dispatch's profile.
func (s *Sample) learn(e Estimate, cost float64, recorded int) {
	k, p := s.work.Kernel, s.profile
	if p == nil {
		p = &profile{needs: s.work.Needs, groups: s.work.groups(), cached: s.cached}
		k.profiles = slices.Insert(k.profiles[:min(len(k.profiles), mostProfiles-1)], 0, p)
	}
	ratio := float64(s.tally.weight) / float64(max(p.weight, 1))
	for i := range p.cycles {
		p.cycles[i] *= ratio
	}
	if math.Abs(ratio-1) > 10*sameWeight {
		p.cycles = nil
	}
	if p.expects(e.Cycles, s.device.target) {
		p.gap = min(2*p.gap+1, longestGap)
	} else {
		p.gap /= 2
	}
	p.cycles = append(p.cycles[max(0, len(p.cycles)+1-keptSamples):], e.Cycles)
	p.latest, p.weight, p.cost, p.costPerGroup = e, s.tally.weight, cost, (cost-sampleCost)/float64(recorded)
	p.arguments, p.argsHash, p.warmth = s.arguments, s.argsHash, s.device.history.Warmth(e.uses)
	p.samples, p.reuses, p.moved = p.samples+1, 0, false
}

// expects reports whether a new sample agrees with the others: to within the target, or to within
// their own scatter once there are enough of them to fix their mean.
func (p *profile) expects(cycles, target float64) bool {
	mean, spread := meanAndSpread(p.cycles)
	tolerance := target * cycles
	if n := len(p.cycles); n >= keptSamples/2 && 2*spread/math.Sqrt(float64(n)) <= tolerance {
		tolerance = max(tolerance, 3*spread)
	}
	return math.Abs(cycles-mean) <= tolerance
}

// reused scales what is known of other dispatches by the exact counts of this one.
func (s *Sample) reused() Estimate {
	p := s.nearest()
	e := p.latest
	e.uses, e.Simulated = s.usesOf(p), 0
	work := float64(max(s.tally.weight, 1)) / float64(max(p.weight, 1))
	size := float64(s.work.groups()) / float64(p.groups)
	span := func(weight int64, groups uint64) float64 {
		gpu := s.device.gpu
		return evenSpan(e.law.at(float64(weight)/float64(groups)), float64(groups), gpu.Processors(), gpu.Occupancy(p.needs).Groups)
	}
	ratio := 1.0
	if work != 1 || size != 1 {
		ratio = span(s.tally.weight, s.work.groups()) / span(p.weight, p.groups)
	}
	mean, spread := meanAndSpread(p.cycles)
	doubt := math.Hypot(e.Margin/e.Cycles, math.Pow(max(work/size, size/work), reuseDoubt)-1+scalingDoubt*s.distance(p))
	if s.profile == nil {
		doubt = math.Hypot(doubt, strangerDoubt)
	}
	e.Cycles, e.Scale = mean*ratio, e.Scale*work
	e.Margin = e.Cycles * math.Hypot(doubt, 2*spread/mean)
	p.reuses++
	p.moved = p.moved || s.profile != nil && math.Abs(work-1) > sameWeight
	return e
}

// meanAndSpread returns the mean and the standard deviation.
func meanAndSpread[T int64 | float64](values []T) (mean, spread float64) {
	n := float64(len(values))
	for _, v := range values {
		mean += float64(v) / n
	}
	for _, v := range values {
		spread += (float64(v) - mean) * (float64(v) - mean) / max(n-1, 1)
	}
	return mean, math.Sqrt(spread)
}
