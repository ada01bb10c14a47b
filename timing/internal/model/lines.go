package model

import (
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
)

// lineCost is what a line of some workgroups costs, in cycles.
type lineCost struct {
	lines          float64     // how many they have
	latency, local float64     // it takes the first, and holds its processor's L1 for the second
	load           memory.Load // it holds each shared level
	shared         float64     // and the one that is the busiest while they run
}

// lineCosts has them by class, first stretch and last.
type lineCosts struct {
	*measurement
	costs   []lineCost
	busiest int // of the shared levels, over the whole dispatch
}

func (c *lineCosts) of(group int) *lineCost {
	first, last := c.stretchesOf(group)
	return &c.costs[(int(c.classOf[group])*c.stretches+first)*c.stretches+last]
}

// missCycles returns for how long the L1s of a processor are kept busy by so many misses.
func (d *Device) missCycles(misses, latency float64) float64 {
	l1 := &d.gpu.L1
	return misses * max(latency/float64(l1.Misses), float64(l1.Line)/float64(l1.FillBytes)) / float64(d.gpu.CU.Pooled)
}

func (d *Device) priceLines(m *measurement) lineCosts {
	whole, periods := d.prices.Load(&m.whole), m.stretches*m.stretches
	all := lineCosts{m, make([]lineCost, len(m.classes)*periods), busiestOf(&whole)}
	for group := range m.Signatures {
		all.of(group).lines += float64(m.Signatures[group].Lines)
	}
	var sum memory.Load
	for i := range all.costs {
		c := &all.costs[i]
		rates := m.ratesOver(i/periods, i%periods/m.stretches, i%m.stretches)
		c.latency, c.load = d.prices.Latency(&rates), d.prices.Load(&rates)
		c.local = d.missCycles(rates[memory.LeftL1], c.latency)
		for level, cycles := range c.load {
			sum[level] += c.lines * cycles
		}
	}
	during := make([]memory.Load, periods)
	for i := range all.costs {
		c := &all.costs[i]
		for level := range c.load { // the loads must add up to the dispatch's
			c.load[level] *= whole[level] / max(sum[level], 1e-9)
			during[i%periods][level] += c.lines * c.load[level]
		}
	}
	for i := range all.costs {
		all.costs[i].shared = all.costs[i].load[busiestOf(&during[i%periods])]
	}
	return all
}

func busiestOf(load *memory.Load) int { return slices.Index(load[:], slices.Max(load[:])) }
