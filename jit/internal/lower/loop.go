package lower

// A short loop is recorded for several iterations, behind guards that it goes on. Values then stay in host
// registers from one to the next, and the iterations share their guards and their bounds checks. The last few
// fail those guards, and get versions of their own.

const (
	unrolledLength = 128 // the most instructions
	maxIterations  = 8
)

// mayRepeat reports whether pc is the start of the trace, and there is room for another iteration.
func (s *recording) mayRepeat(pc uint64) bool {
	if pc != s.start || !s.Bold || s.History == nil || s.Stepped || s.Starts || s.payloads != nil {
		return false
	}
	iterations := s.repeats + 1
	length := s.result.Length / iterations * (iterations + 1)
	// An iteration with gathers or products is long enough as it is.
	simple := len(s.Trace().Segments) == 1 && s.plan.Declined == 0 && s.products == 0
	return simple && iterations < maxIterations && length <= min(unrolledLength, s.Length)
}

// repeat begins another iteration.
func (s *recording) repeat() *point {
	s.repeats++
	return s.Graph.at(s.start)
}
