package model

import (
	"context"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
)

// Workgroups that read the same lines move in a convoy while they wait for nothing but memory: the first misses,
// and the others wait with it. The shadow counts on that. Those that also queue for their processor drift apart,
// by an amount that no miniature can show. Nor can it show that each waits for the slowest of several leaders,
// which decides a dispatch of one round.

// drift returns the part of a forecast that this is likely to save, and the doubt of that part.
func (t *trial) drift(ctx context.Context, budget, cycles float64) (saved, doubt float64, err error) {
	// Of the time that workgroups are resident, the part that they would need alone.
	const inConvoy, adrift = 0.85, 0.7
	const likelySaved, spread, spreadInOneRound, negligible = 0.6, 0.5, 0.75, 0.03
	var alone float64
	for group := range t.Signatures {
		alone += t.task(group, &t.Signatures[group]).Alone
	}
	alone /= cycles * float64(min(len(t.Signatures), t.Slots))
	drifting := min(1, max(0, inConvoy-alone)/(inConvoy-adrift))
	prompt, prices := t.whole.Prompt(), t.device.prices
	if drifting == 0 && !t.oneRound() || prices.Latency(&prompt) > (1-negligible)*prices.Latency(&t.whole) {
		return 0, 0, nil
	}
	apart := t.newTrial(t.prompt())
	apart.step = t.step
	f, err := apart.forecast(ctx, budget)
	t.simulated += apart.simulated
	late := max(0, 1-f.cycles/cycles)
	if doubt = spread * drifting * late; t.oneRound() {
		doubt = spreadInOneRound * late
	}
	return likelySaved * drifting * late, doubt, err
}

// prompt returns the measurement with no line late.
func (m *measurement) prompt() *measurement {
	each := func(sites []memory.Outcomes) []memory.Outcomes {
		sites = slices.Clone(sites)
		for i := range sites {
			sites[i] = sites[i].Prompt()
		}
		return sites
	}
	p := *m
	p.all, p.whole, p.strata = m.all.Prompt(), m.whole.Prompt(), nil
	p.sites, p.ofClasses = each(m.sites), each(m.ofClasses)
	for i := range m.strata {
		p.strata = append(p.strata, stratum{m.strata[i].all.Prompt(), each(m.strata[i].sites)})
	}
	return &p
}
