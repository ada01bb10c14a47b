package sim

// Worked returns the cycles so far for which each kind of unit would have been busy if the work had been spread
// over all of them, and how many workgroups are resident.
func (r *Run) Worked() (cycles [Dispatcher]float64, groups int) {
	simds, pooled := float64(r.gpu.ProcessorSIMDs()), float64(r.gpu.CU.Pooled)
	for unit, count := range [Dispatcher]float64{simds, simds, simds, pooled, pooled} {
		cycles[unit] = float64(r.busy[unit]) / (count * float64(len(r.processors)))
	}
	for i := range r.processors {
		groups += r.processors[i].groups
	}
	return cycles, groups
}

// Elapsed returns the cycles since the first placement.
func (r *Run) Elapsed() uint64 { return uint64(r.now - r.began) }

// Yield comes before another run may use the Machine, which then goes on from this one's time.
func (r *Run) Yield() { r.Clock = max(r.Clock, r.now) }
