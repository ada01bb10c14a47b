package timing

import (
	"cmp"
	"slices"
)

func (s *Stalls) parts() []*uint64 {
	return []*uint64{
		&s.Launch, &s.Issue, &s.VectorBusy, &s.ScalarBusy, &s.MatrixBusy, &s.Dependency, &s.LDS,
		&s.ScalarMemory, &s.MemoryBusy, &s.Memory, &s.Barrier, &s.Fetch, &s.Idle, &s.Power,
	}
}

func (s *Stalls) total() (cycles float64) {
	for _, part := range s.parts() {
		cycles += float64(*part)
	}
	return cycles
}

func (a *Analysis) counts() []*uint64 {
	m := &a.Memory
	counts := append(a.Stalls.parts(), &a.DetailedInstructions, &a.BankConflicts,
		&m.DRAMReadBytes, &m.DRAMWriteBytes, &m.HostBytes, &m.PeerBytes, &m.TLBMisses, &m.PageWalks,
		&m.RowMisses, &m.Handovers, &m.Prefetches, &m.L1DataBytes, &a.Flops)
	for _, c := range m.caches() {
		counts = append(counts, &c.Bytes, &c.Hits, &c.Misses)
	}
	return counts
}

func (t *Traffic) caches() []*Cache {
	return []*Cache{&t.ICache, &t.SCache, &t.L1, &t.GL1, &t.L2, &t.L3}
}

func (a *Analysis) rates() []*float64 {
	u := &a.Utilization
	return []*float64{
		&a.IPC, &a.AchievedWaves, &a.ClockMHz,
		&u.Vector, &u.Scalar, &u.Matrix, &u.LDS, &u.L1, &u.L2, &u.L3, &u.DRAM, &u.Link, &u.Dispatcher,
	}
}

// Append adds the analysis of workgroups that ran after those of a. The bottleneck becomes that
// of the longer of the two.
func (a *Analysis) Append(later *Analysis) {
	before, after := a.Stalls.total(), later.Stalls.total()
	if after > before {
		a.Bottleneck = later.Bottleneck
	}
	a.Joules += later.Joules
	rates, counts := later.rates(), later.counts()
	for i, rate := range a.rates() {
		*rate = (*rate*before + *rates[i]*after) / (before + after) // rounding would freeze a long sum
	}
	for i, count := range a.counts() {
		*count += *counts[i]
	}
	for _, c := range a.Memory.caches() {
		c.HitRate = thousandths(float64(c.Hits) / float64(max(c.Hits+c.Misses, 1)))
	}
	for _, in := range later.Code {
		at, found := slices.BinarySearchFunc(a.Code, in, byOffset)
		if !found {
			a.Code = slices.Insert(a.Code, at, in)
			continue
		}
		a.Code[at].Count += in.Count
		a.Code[at].StallCycles += in.StallCycles
	}
}

func byOffset(a, b InstructionTime) int { return cmp.Compare(a.Offset, b.Offset) }
