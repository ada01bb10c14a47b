package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A short loop is recorded for several iterations, behind guards that it goes on. Values then stay in host
// registers from one to the next, and the iterations share their guards and their bounds checks. The last few
// fail those guards, and get versions of their own.

const (
	unrolledLength = 128 // the most instructions
	maxIterations  = 8
)

// mayUnroll reports whether the trace may still become several iterations of a loop.
func (s *recording) mayUnroll() bool {
	// An iteration with gathers or products is long enough as it is.
	simple := len(s.Trace().Segments) == 1 && s.plan.Shapeless == 0 && s.products == 0
	return simple && s.mode == s.startMode && s.Bold && s.History != nil && !s.Stepped && !s.Starts && s.payloads == nil
}

// mayRepeat reports whether pc is the start of the trace, and there is room for another iteration.
func (s *recording) mayRepeat(pc uint64) bool {
	iterations := s.repeats + 1
	length := s.result.Length / iterations * (iterations + 1)
	return pc == s.start.inst().PC && s.mayUnroll() && iterations < maxIterations && length <= min(unrolledLength, s.Length)
}

// repeat begins another iteration.
func (s *recording) repeat() *point {
	s.repeats++
	return s.Graph.at(s.start.inst().PC)
}

// decline notes that a later wave may give a better trace.
func (s *recording) decline() { s.result.Declined = append(s.result.Declined, s.result.Length) }

// Whether a divergent loop goes on depends on its vectors, so no guard can tell. While it has had no effect, it
// can bet instead: it holds back its results until it has seen that it won, and else retreats.

// betOnLanes reports whether the trace now assumes that the late scalar loses is zero. It does not unless the
// recorded wave has won.
func (s *recording) betOnLanes(loses node, won bool) bool {
	short := s.repeats > 0 || s.result.Length <= unrolledLength/2
	if s.Careful || !short || !s.mayUnroll() || !s.MayRetreat() || !s.Graph.isLoopHead(s.start) {
		return false
	}
	if !won {
		s.decline()
		return false
	}
	exit := s.retreatTo(s.start.inst().PC)
	s.Retreat(loses, exit)
	s.result.Retreat = exit.Link
	return true
}

// betOnGoingOn is betOnLanes for a branch on EXEC, of which it assumes that some lane is active.
func (s *recording) betOnGoingOn(in *interp.Inst) bool {
	next := nextPC(in)
	if in.Op == isa.SCbranchExecnz {
		next = targetPC(in)
	} else if in.Op != isa.SCbranchExecz {
		return false
	}
	exec := s.exec()
	return (next > in.PC || s.mayRepeat(next)) && s.betOnLanes(s.TestInt(ir.Eq, exec, 0), s.wave.Exec()&exec.Ones() != 0)
}
