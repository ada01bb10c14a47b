package sim

// A barrier completes once every wave that has not ended has signalled it, or waits at it.

func (r *Run) signalBarrier(w *wave) {
	if !w.signalled {
		w.signalled = true
		w.group.arrived++
		r.releaseBarrier(w.group)
	}
}

// awaitBarrier returns when w can go on, or -1 if that is left to releaseBarrier.
func (r *Run) awaitBarrier(w *wave) int64 {
	if w.passed {
		w.passed = false
		return r.stall(&w.ops[0], BarrierWait, r.now, w.group.opens)
	}
	w.since = r.now
	w.group.barrier.push(w)
	r.signalBarrier(w)
	return -1
}

func (r *Run) leaveBarrier(w *wave) {
	g := w.group
	if g.running--; w.signalled {
		g.arrived--
	}
	w.signalled = false
	r.releaseBarrier(g)
}

func (r *Run) releaseBarrier(g *group) {
	if g.arrived < g.running {
		return
	}
	g.arrived, g.opens = 0, r.now+int64(r.gpu.CU.BarrierCycles)
	for i := range g.waves {
		g.waves[i].signalled, g.waves[i].passed = false, true
	}
	for g.barrier.head != nil {
		w := g.barrier.pop()
		op := &w.ops[0]
		t := r.stall(op, BarrierWait, w.since, g.opens)
		w.passed = false
		r.schedule(w, r.occupy(Issuing, t, r.issueCycles))
		r.advance(w)
	}
}
