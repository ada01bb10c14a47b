package memory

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
		o.earned[i] += rates[i] * float64(lines)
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

// Expect tells a miniature how long a late line takes, until it has had a miss of its own.
func (s *System) Expect(p *Prices, o *Outcomes) {
	below := int64(p.belowL2(o))
	for level, latency := range [levels]int64{s.latency.l2, below, s.latency.dram} {
		s.standIns[level].missed.setReady(latency)
	}
}

// lookUp is c.touch, unless the request has Odds.
func (s *System) lookUp(c *cache, level Outcome, at int64, r *Request) (e *entry, hit bool) {
	if r.Odds == nil {
		return c.touch(r.Line, at)
	}
	in := &s.standIns[level]
	e, hit = &in.hit, !r.Odds.spend(MissedGL1+level)
	ready := at
	switch {
	case r.Kind == Write:
	case !hit:
		e, in.missedAt = &in.missed, at
	case r.Odds.spend(LateGL1 + level):
		ready += in.missed.since(in.missedAt)
	}
	e.stamp = dirtyBit
	if r.Kind >= Write && r.Odds.spend(DirtiedL2+level-levelL2) {
		e.stamp = 0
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
	start := s.lineLocks[spread(r.Line, uint32(len(s.lineLocks)))].book(max(s.start, s.earliest(now)), all)
	s.drained = max(s.drained, start+all>>tickBits)
	return max(at, start)
}

// Drained returns when the compute units that a miniature stands for are done with the lines that they crowd.
func (s *System) Drained() int64 { return s.drained }
