package jit

import "github.com/wavejit/wavejit/interp"

// counts is what has run since the last Drain, beyond what the frame's counters hold.
type counts struct {
	interpreted []*visit
	others      []interp.Stretch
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

func (e *engine) Drain(visit func(interp.Stretch)) {
	e.rememberHits()
	e.drainCounters(visit)
	for _, v := range e.interpreted {
		visit(v.interpreted)
		v.interpreted.Count = 0
	}
	for _, s := range e.others {
		visit(s)
	}
	e.interpreted, e.others = e.interpreted[:0], nil
}

func (e *engine) drainCounters(visit func(interp.Stretch)) {
	for _, c := range e.counters {
		if count := e.word(c.Offset); *count != 0 {
			for _, insts := range c.Stretches {
				visit(interp.Stretch{Insts: insts, Count: *count, Compiled: true})
			}
			*count = 0
		}
	}
}

// retire keeps the counts of a frame that is about to be dropped.
func (e *engine) retire() {
	e.drainCounters(func(s interp.Stretch) { e.others = append(e.others, s) })
}
