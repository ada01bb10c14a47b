package jit

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

func (e *engine) Step(w *interp.Wave, fuel int64, ordered bool) error {
	g := w.Group
	if err := e.prepare(g, true); err != nil {
		return err
	}
	before := g.Summary.Instructions
	ran := func() int64 { return int64(g.Summary.Instructions + e.header.Instructions - before) }
	link := e.linkTo(e.placeOf(w)) // which may move the frame
	forgetShapes(w)
	e.waves[0], e.linedUp = w, true
	e.header.Turns[0], e.header.Turns[1] = frame.Turn{Wave: addressOf(w), Link: link}, frame.Turn{Link: frame.Wrap}
	e.header.Wrap = e.stubs.Leave

	var err error
	for stop := false; !stop && err == nil && w.Status == interp.Running; {
		var v *visit
		if v, err = e.stepGenerated(w); v == nil {
			break
		}
		switch looped := e.header.Fuel < 0; {
		case looped:
			stop = ran() >= fuel
		case e.bufferIsFull():
			e.sendEvents(g, nil)
		default:
			var held bool
			held, looped, err = e.stepMiss(v, w, ordered && ran() == 0)
			stop = held || looped && ran() >= fuel
		}
	}
	e.age(ran())
	e.endRun(g, w.Status == interp.Ended && g.Done())
	return err
}

// stepGenerated runs generated code with no fuel, so that it leaves at the first jump that may loop.
// It returns where w then stands, or nil if w has stopped.
func (e *engine) stepGenerated(w *interp.Wave) (*visit, error) {
	e.header.Fuel = 0
	if err := e.runGenerated(0); err != nil {
		return nil, err
	}
	link := e.header.Exit
	switch {
	case w.Status == interp.Ended:
		return nil, nil
	case e.turn() > 0:
		w.PC, w.Status = e.visit(e.header.Turns[0].Link).pc, interp.AtBarrier
		return nil, nil
	case link == frame.Dynamic:
		link = e.linkTo(e.placeOf(w))
	}
	v := e.visit(link)
	w.PC, e.header.Turns[0].Link = v.pc, link
	return v, nil
}

// stepMiss is miss, unless w is held before an Ordered instruction. It also reports a jump that may loop.
func (e *engine) stepMiss(v *visit, w *interp.Wave, ordered bool) (held, looped bool, err error) {
	insts, err := e.blockAt(v, w)
	if err != nil || insts[0].Ordered() && !ordered {
		return true, false, err
	}
	link, last, err := e.miss(v, w)
	e.header.Turns[0].Link = link
	return false, last != nil && last.MayLoop(w.PC), err
}
