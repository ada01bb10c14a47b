package timeline

import (
	"math"
	"slices"
)

// Cost is what a command takes when it has the GPUs to itself.
type Cost struct {
	Seconds float64
	// Latency is the first part of Seconds, in which it loads nothing.
	Latency float64
	Loads   []Load
	// Priority decides who goes short: a higher one is served first.
	Priority int
}

// Load is the part of a resource, from 0 to 1, that a command keeps busy.
type Load struct {
	Resource
	Share float64
}

// Resource is anything that commands share. Its fields mean nothing to the timeline.
type Resource struct{ Device, Kind int32 }

// leftForLower is the part of each resource that commands of a lower priority keep, so that none waits for ever.
const leftForLower = 1. / 64

// sharing divides the resources among the running commands. Each is taken to load them evenly from start to end, and
// so slows down as a whole when it goes short of one.
type sharing struct {
	used    map[Resource]float64
	growing map[Resource]float64
	claims  []claim
}

type claim struct {
	*Command
	largest float64 // of its shares
	speed   float64 // 1 is as fast as alone
	settled bool
}

// divide gives each command its rate from now on.
func (s *sharing) divide(running []*Command, now float64) {
	s.claims = s.claims[:0]
	for _, c := range running {
		if c.costed && len(c.load) > 0 && c.loadFrom <= now {
			s.claims = append(s.claims, claim{Command: c, speed: 1})
		}
	}
	if len(s.claims) > 1 {
		s.compete()
	}
	for _, c := range s.claims {
		if c.speed != c.rate {
			c.due, c.rate = now+(c.due-now)*c.rate/c.speed, c.speed
		}
	}
	clear(s.claims)
}

func (s *sharing) compete() {
	if s.used == nil {
		s.used, s.growing = map[Resource]float64{}, map[Resource]float64{}
	}
	clear(s.used)
	slices.SortStableFunc(s.claims, func(a, b claim) int { return b.Cost.Priority - a.Cost.Priority })
	for rest := s.claims; len(rest) > 0; {
		equals := 1
		for equals < len(rest) && rest[equals].Cost.Priority == rest[0].Cost.Priority {
			equals++
		}
		lower := rest[0].Cost.Priority - rest[len(rest)-1].Cost.Priority
		s.fill(rest[:equals], 1-float64(lower)*leftForLower)
		rest = rest[equals:]
	}
}

// fill speeds the claims up from a standstill, so that each has the same part of the resource that it loads most. One
// stops growing at its full speed, or when any of its resources has reached the capacity.
func (s *sharing) fill(claims []claim, capacity float64) {
	const slack = 1e-9
	for i := range claims {
		c := &claims[i]
		c.speed, c.largest = 0, slack
		for _, l := range c.load {
			c.largest = max(c.largest, l.Share)
		}
	}
	for left := len(claims); left > 0; {
		step := s.nextStep(claims, capacity)
		for r, growth := range s.growing {
			s.used[r] += step * growth
		}
		isFull := func(l Load) bool { return l.Share > 0 && s.used[l.Resource] >= capacity-slack }
		for i := range claims {
			if c := &claims[i]; !c.settled {
				if c.speed += step / c.largest; c.speed >= 1-slack {
					c.speed = 1
				}
				if c.settled = c.speed == 1 || slices.ContainsFunc(c.load, isFull); c.settled {
					left--
				}
			}
		}
	}
}

// nextStep returns by how much the claims' parts can grow until one of them is settled.
func (s *sharing) nextStep(claims []claim, capacity float64) float64 {
	step := math.Inf(1)
	clear(s.growing)
	for _, c := range claims {
		if c.settled {
			continue
		}
		step = min(step, (1-c.speed)*c.largest)
		for _, l := range c.load {
			s.growing[l.Resource] += l.Share / c.largest
		}
	}
	for r, growth := range s.growing {
		if growth > 0 {
			step = min(step, (capacity-s.used[r])/growth)
		}
	}
	return step
}
