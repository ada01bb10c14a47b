package memory

import "math"

// A miniature shares resources with compute units that are not simulated, and so cannot tell from its own
// requests what the caches below L1 hold. A Shadow has measured that.

// Odds deals the measured outcomes out to the lines of one instruction. Each line that it touches earns
// a part of every outcome, and those that get past L1 spend what has been earned. So the totals are right
// whatever L1 lets through.
type Odds struct {
	earned [drawn]float64
	due    [drawn]bool // to all the lines of this access, which lie together
	gather bool

	walks, walked float64 // the chance of a walk after a miss in the first TLB; the sum of those chances
}

// NewOdds returns those of an instruction with some rates. If any of its lines waits for a walk, the first
// does, as it would on every compute unit.
func NewOdds(rates *Outcomes) (o Odds) {
	if rates[Walked] > 0 {
		o.walked = 0.5
	}
	return o
}

// Earn precedes an access with so many lines. rates has the outcomes of one line.
func (o *Odds) Earn(rates *Outcomes, lines int, gather bool) {
	for i := range drawn {
		rate := rates[i]
		if i == MissedL3 { // not those of the lines that it evicts from L2, which fetch nothing
			rate = rates[ReadDRAM]
		}
		o.earned[i] += rate * float64(lines)
		o.due[i] = 2*o.earned[i] >= float64(lines)
	}
	o.gather, o.walks = gather, rates[Walked]/max(rates[Translated], 1e-9)
}

func (o *Odds) spend(outcome Outcome) bool {
	if o.gather && o.earned[outcome] < 0.5 || !o.gather && !o.due[outcome] {
		return false
	}
	o.earned[outcome]--
	return true
}

func (o *Odds) walk() bool {
	if o.walked += o.walks; o.walked < 0.5 {
		return false
	}
	o.walked--
	return true
}

// standIn takes the place of a level's tags.
type standIn struct {
	hit, missed entry
	missedAt    int64
}

// Expect tells a miniature how long a late line takes, until it has had a miss of its own. It also slows each
// shared level by what the miniature's one pipe cannot show: uneven slices, channels and banks.
func (s *System) Expect(p *Prices, o *Outcomes) {
	below := int64(p.belowL2(o))
	for level, latency := range [levels]int64{s.latency.l2, below, s.latency.dram} {
		s.standIns[level].missed.setReady(latency)
	}
	even := *o
	even[SharedSlice], even[SharedChannel], even[OpenedRow], even[NewPages] = 0, 0, 0, o[Walked]
	load, evenLoad := p.Load(o), p.Load(&even)
	for level, services := range [len(load)][]*int64{
		loadL2: {&s.service.l2}, loadL3: {&s.service.l3, &s.service.handover},
		loadDRAM: {&s.service.dramRead, &s.service.dramWrite}, loadWalks: {&s.service.walk},
	} {
		for i := 0; i < len(services) && evenLoad[level] > 0; i++ {
			s.dealt[level] = load[level] / evenLoad[level]
			*services[i] = int64(float64(*services[i]) * s.dealt[level])
		}
	}
	if misses := &s.dies[0].banks[0].misses; s.dealt[loadL2] > 1 {
		misses.done = misses.done[:int(math.Ceil(float64(len(misses.done))/s.dealt[loadL2]))]
	}
}

// lookUp is c.touch, unless the request has Odds.
func (s *System) lookUp(c *cache, level Outcome, at int64, r *Request) (e *entry, hit bool) {
	if r.Odds == nil {
		return c.touch(r.Line, at)
	}
	in := &s.standIns[level]
	e, hit = &in.hit, level == levelL3 && r.Kind == Write || !r.Odds.spend(MissedGL1+level)
	ready := at
	switch {
	case r.Kind == Write:
	case !hit:
		e, in.missedAt = &in.missed, at
	case r.Odds.spend(LateGL1 + level):
		ready += in.missed.since(in.missedAt)
	}
	e.setReady(ready)
	return e, hit
}

// earliest returns the cycle from which a request made now may use bandwidth. A miniature may catch up on
// what it left unused, which other compute units would have taken, and would now leave to it. All
// start in step, so at first that is little.
func (s *System) earliest(now int64) int64 {
	const inStep, apart, drifting = 200, 10_000, 200_000 // cycles
	if !s.miniature {
		return now
	}
	age := min(now-s.start, drifting)
	return now - max(inStep, apart*age/drifting*age/drifting)
}

// crowd holds a contended line for all the requests that r stands for, and returns when r has had its turn.
func (s *System) crowd(now, at int64, r *Request) int64 {
	all := ticks(r.Crowd)
	start := s.lockOf(r.Line).book(max(s.start, s.earliest(now)), all)
	s.drained = max(s.drained, start+all>>tickBits)
	return max(at, start)
}

// Drained returns when the compute units that a miniature stands for are done with the lines that they crowd.
func (s *System) Drained() int64 { return s.drained }
