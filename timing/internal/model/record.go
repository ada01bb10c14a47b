package model

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/trace"
)

// tally is the exact counts of a dispatch.
type tally struct {
	instructions uint64
	weight       int64
	counts       map[stretchKey]uint64 // only while recording
}

type stretchKey struct {
	first  *interp.Inst
	length int
}

// weightOf is a rough cost in cycles that needs no simulation. Whole numbers make sums independent
// of how an engine cuts the code into stretches.
func weightOf(c cost.Cost) int64 {
	const memoryWeight, localWeight = 100, 12
	switch c.Class {
	case cost.VectorMemory:
		return memoryWeight
	case cost.LDS, cost.CrossLane, cost.ScalarMemory, cost.Barrier, cost.Branch:
		return localWeight
	default:
		return int64(c.Cycles)
	}
}

// weigh returns the weight of one execution of insts. It is safe for concurrent use.
func (k *Kernel) weigh(insts []interp.Inst) int64 {
	k.weightsMu.RLock()
	key := stretchKey{&insts[0], len(insts)}
	weight, known := k.weights[key]
	k.weightsMu.RUnlock()
	if !known {
		for i := range insts {
			weight += weightOf(k.code.Of(&insts[i]))
		}
		k.weightsMu.Lock()
		k.weights[key] = weight
		k.weightsMu.Unlock()
	}
	return weight
}

// Add counts instructions that ran. Calls must not overlap.
func (s *Sample) Add(stretch interp.Stretch) {
	if len(stretch.Insts) == 0 {
		return
	}
	s.tally.instructions += stretch.Count * uint64(len(stretch.Insts))
	s.tally.weight += int64(stretch.Count) * s.work.Kernel.weigh(stretch.Insts)
	if !s.reuse {
		if s.tally.counts == nil {
			s.tally.counts = map[stretchKey]uint64{}
		}
		s.tally.counts[stretchKey{&stretch.Insts[0], len(stretch.Insts)}] += stretch.Count
	}
}

// Instructions returns how many have been added.
func (s *Sample) Instructions() uint64 { return s.tally.instructions }

// Wrap returns an engine that records the chosen workgroups, and leaves the rest to inner.
func (s *Sample) Wrap(inner interp.Engine, number func(id [3]uint32) uint64) interp.Engine {
	if s.reuse {
		return inner
	}
	r := &recorder{Sample: s, inner: inner, number: number, index: map[heldKey]int{}, unfinished: map[uint64]bool{}}
	r.holdStretch, r.tracer.Code = r.hold, s.work.Kernel.code
	return r
}

// recorder is the engine of one thread during a sampled dispatch.
type recorder struct {
	*Sample
	inner  interp.Engine
	number func([3]uint32) uint64
	tracer trace.Tracer

	unfinished  map[uint64]bool
	held        []heldStretch // until Drain
	index       map[heldKey]int
	guess       int // where in held the next stretch is likely to be
	weight      int64
	holdStretch func(interp.Stretch)
}

type heldKey struct {
	stretchKey
	compiled bool
}

type heldStretch struct {
	interp.Stretch
	weight int64
}

// recordedTurn keeps the waves of a recording level, so that one cut short ends in all of them alike.
const recordedTurn = 512

func (r *recorder) Run(g *interp.Group, fuel int64) (done bool, err error) {
	number := r.number(g.ID)
	rec := r.records[number]
	apart := r.lengths != nil || len(r.unfinished) > 0 && r.unfinished[number]
	if apart && r.lengths == nil {
		r.inner.Drain(r.holdStretch) // what other workgroups ran
	}
	r.weight = 0
	if rec != nil && rec.spare && !r.whole.Load() {
		rec.cut = true
	}
	if rec != nil && !rec.cut {
		done, err = r.record(g, rec, fuel)
	} else {
		done, err = r.inner.Run(g, fuel)
	}
	if apart {
		r.inner.Drain(r.holdStretch)
	}
	switch {
	case r.lengths != nil:
		r.lengths[number-r.work.First] += r.weight
	case apart || !done:
		r.noteLong(number, done)
	}
	return done, err
}

func (r *recorder) noteLong(number uint64, done bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.unfinished[number] {
		r.unfinished[number] = true
		return
	}
	if r.long == nil {
		r.long = map[uint64]int64{}
	}
	if r.long[number] += r.weight; done {
		if r.long[number] > r.longest.weight {
			r.longest = straggler{number, r.long[number]}
		}
		delete(r.long, number)
		delete(r.unfinished, number)
	}
}

// record runs g in the interpreter. A recording is cut after a fixed count of instructions, however
// they were spread over calls, so that it does not depend on the scheduler.
func (r *recorder) record(g *interp.Group, rec *recording, fuel int64) (done bool, err error) {
	if rec.waves == nil {
		if g.Workspace == nil {
			g.Workspace = &interp.Workspace{}
		}
		rec.waves = make([]trace.Wave, len(g.Waves))
		for i, w := range g.Waves {
			rec.waves[i].Reset(w)
		}
	}
	for fuel > 0 && !done && !rec.cut {
		progress := int64(0)
		for i, w := range g.Waves {
			if w.Status == interp.Sleeping {
				w.Status = interp.Running
			}
			t := &rec.waves[i]
			from := len(t.Blocks)
			used, err := r.tracer.Run(w, t, recordedTurn, false)
			for _, b := range t.Blocks[from:] {
				r.hold(interp.Stretch{Insts: b.Insts, Count: 1})
			}
			if err != nil {
				return false, err
			}
			if w.Status == interp.Sleeping {
				fuel = 0
			}
			progress += used
		}
		g.ReleaseBarrier()
		fuel, rec.room, done = fuel-max(progress, 1), rec.room-progress, g.Done()
		if rec.cut = !done && rec.room <= 0; rec.cut {
			r.whole.Store(false)
		}
	}
	return done, nil
}

func (r *recorder) hold(s interp.Stretch) {
	if len(s.Insts) == 0 {
		return
	}
	key, at := heldKey{stretchKey{&s.Insts[0], len(s.Insts)}, s.Compiled}, r.guess
	if at >= len(r.held) || key != r.held[at].key() {
		var found bool
		if at, found = r.index[key]; !found {
			at, r.index[key] = len(r.held), len(r.held)
			r.held = append(r.held, heldStretch{interp.Stretch{Insts: s.Insts, Compiled: s.Compiled}, r.work.Kernel.weigh(s.Insts)})
		}
	}
	r.held[at].Count += s.Count
	r.weight += int64(s.Count) * r.held[at].weight
	r.guess = (at + 1) % len(r.held)
}

func (h *heldStretch) key() heldKey {
	return heldKey{stretchKey{&h.Insts[0], len(h.Insts)}, h.Compiled}
}

func (r *recorder) Drain(visit func(interp.Stretch)) {
	for i := range r.held {
		if s := &r.held[i].Stretch; s.Count > 0 {
			visit(*s)
			s.Count = 0
		}
	}
	r.inner.Drain(visit)
}
