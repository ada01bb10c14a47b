package jit

import (
	"slices"
	"time"

	"github.com/wavejit/wavejit/internal/stopwatch"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/lower"
)

// counts is what has run since the last Flush, beyond what the frame's counters hold.
type counts struct {
	interpreted []*visit
	others      []interp.Stretch

	spent                 interp.HostTime
	serving, interpreting stopwatch.Watch
}

func (e *engine) countInterpreted(v *visit, insts []interp.Inst) {
	switch s := &v.interpreted; {
	case s.Count == 0:
		*s, e.interpreted = interp.Stretch{Insts: insts, Count: 1}, append(e.interpreted, v)
	case len(s.Insts) == len(insts):
		s.Count++
	default:
		e.others = append(e.others, *s)
		*s = interp.Stretch{Insts: insts, Count: 1}
	}
}

// countPartial counts what ran before a fault.
func (e *engine) countPartial(insts []interp.Inst) {
	if len(insts) > 0 {
		e.others = append(e.others, interp.Stretch{Insts: insts, Count: 1})
	}
}

func (e *engine) Flush(s *interp.Stream) {
	e.rememberHits()
	e.takeCounters()
	for _, v := range e.interpreted {
		e.others = append(e.others, v.interpreted)
		v.interpreted.Count = 0
	}
	s.SendCounts(e.others, &e.spent)
	e.interpreted, e.others, e.spent = e.interpreted[:0], e.others[:0], interp.HostTime{}
}

// uncountRest follows a fault in an access. Its segment was counted whole as it began.
func (e *engine) uncountRest(c *frame.Callee) {
	at := slices.IndexFunc(e.counters, func(counter lower.Counter) bool { return counter.Offset == c.Counter })
	if c.Whole != nil || at < 0 {
		return
	}
	*e.word(c.Counter)--
	left := c.Before
	for _, insts := range e.counters[at].Stretches {
		ran := insts[:min(left, len(insts))]
		e.countPartial(ran)
		left -= len(ran)
	}
}

// countCall adds the time of a call from generated code.
func (e *engine) countCall(in *interp.Inst, spent time.Duration) {
	if in != nil && !in.Accesses() {
		e.spent.Interpreting += spent
	} else {
		e.spent.SlowAccesses += spent
	}
	if in != nil {
		e.spent.Blame(in.Mnemonic(), spent)
	}
}

// takeCounters moves the counts out of the frame.
func (e *engine) takeCounters() {
	for _, c := range e.counters {
		if count := e.word(c.Offset); *count != 0 {
			for _, insts := range c.Stretches {
				e.others = append(e.others, interp.Stretch{Insts: insts, Count: *count, Compiled: !c.Interpreted})
			}
			*count = 0
		}
	}
}
