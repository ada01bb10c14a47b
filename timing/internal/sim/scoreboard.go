package sim

import (
	"math/bits"

	"github.com/wavejit/wavejit/timing/internal/tape"
)

// scoreboard is the latest results of a wave that linger.
type scoreboard struct {
	last    int64 // when all are there
	made    uint8 // counts them
	own     uint8 // how many of them the current block made
	ready   [tape.Window]int64
	results [tape.Window]tape.Results
}

func (s *scoreboard) produce(op *tape.Op, ready int64) {
	s.ready[s.made%tape.Window], s.results[s.made%tape.Window] = ready, op.Results
	s.last, s.made, s.own = max(s.last, ready), s.made+1, min(s.own+1, tape.Window)
}

// operandsReady returns when, from t on, op has its sources. It knows those of its own block, and looks for the others.
func (w *wave) operandsReady(op *tape.Op, t int64) int64 {
	for needs := op.Needs; needs != 0; needs &= needs - 1 {
		t = max(t, w.ready[(w.made-1-uint8(bits.TrailingZeros8(needs)))%tape.Window])
	}
	for back := w.own; back < tape.Window && w.carried > t; back++ {
		if at := (w.made - 1 - back) % tape.Window; w.ready[at] > t && op.Reads(w.results[at]) {
			t = w.ready[at]
		}
	}
	return t
}
