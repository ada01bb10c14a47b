package model

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/survey"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// miniature is a few processors, and the workgroups that they are given.
type miniature struct {
	processors int
	share      float64 // of the GPU's bandwidth
	warm       bool    // it has the code and the arguments from the start

	part float64 // of the iterations of their loops

	groups     []int
	tapes      [][]tape.Wave
	signatures []survey.Signature // of the tapes
}

// choose takes the workgroups that a few processors would get. To stay near the budget it leaves out whole
// rounds of them, and then iterations of their loops.
func (t *trial) choose(budget float64) *miniature {
	groups, all, resident := len(t.Signatures), min(t.machine.Processors, len(t.Signatures)), t.machine.Resident
	due := float64(groups) / float64(all)
	perGroup := float64(t.Instructions()) / float64(groups)
	const fewestRounds, mostRounds = 2, 6
	least := min(1+t.step, all)
	const enoughIfThinned = 2 // processors: the budget is then better spent on longer loops
	if onEach := perGroup * min(due, float64(fewestRounds*resident)); budget < enoughIfThinned*onEach/growth {
		least = min(least, enoughIfThinned)
	}
	rounds := min(max(fewestRounds, int(budget/perGroup)/(least*resident)), mostRounds*(1+t.step))
	leftOut := max(0, int(due)/resident-rounds) * resident
	processors := min(max(least, int(budget/perGroup/(due-float64(leftOut)))), all)

	chosen := t.groupsOn(processors, leftOut == 0)
	share := float64(len(chosen)) / float64(groups)
	if leftOut > 0 { // the first round is as the dispatcher deals it, and the others are an even sample
		count := int(math.Ceil(float64(processors) * due))
		share, count = float64(count)/float64(groups), count-leftOut*processors
		chosen = chosen[:min(len(chosen), processors*resident, count)]
		first, rest := min(groups-1, all*resident), count-len(chosen)
		for i := range rest {
			_, within := math.Modf(float64(i+t.step+1) * math.Phi)
			chosen = append(chosen, first+int((float64(i)+within)/float64(rest)*float64(groups-first)))
		}
	}
	m := t.newMiniature(chosen, processors, share, t.partOf(chosen, budget))
	m.warm = m.part < 1 // cold caches would weigh too much
	return m
}

// partOf returns how far some workgroups must be thinned for a budget, though their longest wave stays long
// enough to settle.
func (t *trial) partOf(groups []int, budget float64) float64 {
	const shortestWave, hardlyLess = 400, 0.7
	var all, longest float64
	for _, group := range groups {
		for _, w := range t.Tapes[t.withTapes(group)] {
			all, longest = all+float64(w.Instructions), max(longest, float64(w.Instructions))
		}
	}
	if part := max(budget/all, shortestWave*float64(1+t.step)/longest); part < hardlyLess {
		return part
	}
	return 1
}

// groupsOn returns, as they start, those of so many evenly spread processors. With withLast set, one of them is
// the processor that ends last.
func (t *trial) groupsOn(processors int, withLast bool) (groups []int) {
	var used []int32
	isUsed, last := make([]bool, t.machine.Processors), 0
	for group, span := range t.spans {
		if !isUsed[span.Processor] {
			used, isUsed[span.Processor] = append(used, span.Processor), true
		}
		if span.End > t.spans[last].End {
			last = group
		}
	}
	if t.oneRound() { // the miniature deals workgroups out in turn, so the fuller processors come first
		counts := make([]int, t.machine.Processors)
		for _, span := range t.spans {
			counts[span.Processor]++
		}
		slices.SortStableFunc(used, func(a, b int32) int { return cmp.Compare(counts[b], counts[a]) })
	}
	place := make([]int, t.machine.Processors) // in the miniature, from 1
	for i := range processors {
		place[used[(i*len(used)+t.step%2*len(used)/2)/processors]] = i + 1
	}
	if critical := t.spans[last].Processor; withLast && place[critical] == 0 {
		place[slices.Index(place, 1)], place[critical] = 0, 1
	}
	lists := make([][]int, processors)
	for group, span := range t.spans {
		if at := place[span.Processor]; at > 0 {
			lists[at-1] = append(lists[at-1], group)
		}
	}
	slices.SortStableFunc(lists, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	for turn := range lists[0] {
		for _, list := range lists {
			if turn < len(list) {
				groups = append(groups, list[turn])
			}
		}
	}
	return groups
}

func (t *trial) newMiniature(groups []int, processors int, share, part float64) *miniature {
	m := &miniature{processors: processors, share: share, part: part}
	code := tape.Index{Code: t.Code}
	for _, group := range groups {
		group = t.withTapes(group)
		tapes := t.Tapes[group]
		if part < 1 {
			tapes = slices.Clone(tapes)
			for i := range tapes {
				tapes[i] = tapes[i].Thin(&code, part)
			}
		}
		m.groups, m.tapes = append(m.groups, group), append(m.tapes, tapes)
		m.signatures = append(m.signatures, survey.Sign(t.Code, t.Prices, tapes))
	}
	return m
}

// withTapes returns the nearest workgroup of the same class whose tapes have been kept.
func (t *trial) withTapes(group int) int {
	for distance := 0; ; distance++ {
		for _, near := range [...]int{group - distance, group + distance} {
			if near >= 0 && near < len(t.Tapes) && t.Tapes[near] != nil && t.classOf[near] == t.classOf[group] {
				return near
			}
		}
	}
}

func (t *trial) run(ctx context.Context, m *miniature) (*sim.Result, error) {
	d := t.device
	machine := sim.NewMachine(d.gpu, memory.Shape{Processors: m.processors, Dies: 1, Share: m.share}, d.space)
	machine.Memory.Expect(d.prices, &t.whole)
	g := &guide{trial: t, mini: m, odds: make([]memory.Odds, len(t.Code.Sites()))}
	for site := 0; site < len(t.sites) && !m.warm; site++ {
		g.odds[site] = memory.NewOdds(&t.sites[site])
	}
	run, err := machine.Replay(ctx, sim.Job{
		Code: t.Code, Kernel: t.work.Needs, End: uint64(len(m.groups)), CodeCached: m.warm || t.code == inICache,
		Recorded: m.tapes, Buffers: t.buffersOfTapes(), Guide: g,
	})
	t.simulated += run.Instructions
	return run, err
}

// guide gives a miniature's requests the outcomes that were measured for the whole dispatch.
type guide struct {
	*trial
	mini        *miniature
	odds        []memory.Odds // by site
	fetch, hits memory.Odds
}

func (g *guide) Access(group uint64, progress float64, op *tape.Op, requests []memory.Request) {
	if requests[0].Buffer.Home == memory.Fresh {
		for i := 0; i < len(requests) && g.mini.warm; i++ {
			requests[i].Odds = &g.hits
		}
		return
	}
	odds, rates := &g.odds[op.Site], g.rates(g.mini.groups[group], progress, uint16(op.Site))
	odds.Earn(&rates, len(requests), requests[0].Gather)
	for i := range requests {
		r := &requests[i]
		if r.Odds = odds; r.Kind != memory.Read && g.mini.share < 1 {
			r.Crowd = g.crowd(r)
		}
	}
}

// crowd takes a line to be contended if the miniature's share of the dispatch comes to it several times.
func (g *guide) crowd(r *memory.Request) float64 {
	const several, aboveTheMean = 2, 4
	hold := g.Prices.Hold(r.Kind, r.Rounds)
	least := max(several*hold/g.mini.share, aboveTheMean*g.held/float64(len(g.Held)))
	if len(g.mini.groups) < several {
		least /= several
	}
	if g.hottest < least {
		return 0
	}
	at := slices.IndexFunc(g.past.buffers, func(b *memory.Buffer) bool { return b != nil && b.FirstLine == r.Buffer.FirstLine })
	if at < 0 || g.Held.Cycles(g.Regions[at].Bucket(r.Line-r.Buffer.FirstLine)) < least {
		return 0
	}
	return hold / g.mini.share
}

func (g *guide) Fetch(r *memory.Request) {
	if g.code == inDRAM { // the miniature's own tags will do
		return
	}
	var rates memory.Outcomes
	if rates[memory.MissedGL1] = 1; g.code == inL3 {
		rates[memory.MissedL2] = 1
	}
	g.fetch, r.Odds = memory.Odds{}, &g.fetch
	g.fetch.Earn(&rates, 1, false)
}
