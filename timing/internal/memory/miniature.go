package memory

// A miniature shares resources with compute units that are not simulated.

// earliest returns the cycle from which a request made now may use bandwidth. A miniature may catch up on
// what it left unused, which other compute units would have taken, and would now leave to it. All
// start in step, so at first that is little.
func (s *System) earliest(now int64) int64 {
	const inStep, apart, drifting = 200, 10_000, 200_000 // cycles
	if s.Guess == nil {
		return now
	}
	age := min(now-s.start, drifting)
	return now - max(inStep, apart*age/drifting*age/drifting)
}

// crowd books the service of all the requests for the same line that r stands for, on one of some
// pipes that each serve their own lines. Requests for other lines spread evenly, and the miniature's share
// of bandwidth covers them. It returns the cycle at which the service starts, and its ticks.
func (s *System) crowd(p *pipe, now int64, r *Request, service float64) (start, all int64) {
	all = int64(service * s.Guess.sharers(r))
	start = p.book(max(s.start, s.earliest(now)), all)
	s.drained = max(s.drained, start+all>>tickBits)
	return start, all
}

// Drained returns when the compute units that a miniature stands for are done with the lines that they crowd.
func (s *System) Drained() int64 { return s.drained }
