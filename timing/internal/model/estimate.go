package model

import (
	"context"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/survey"
)

// The budgets, in instructions.
const (
	smallDispatch = 150_000 // is replayed whole, for about the cost of two miniatures
	leastBudget   = 16_000  // of the first miniature
	firstShare    = 0.0005  // of the dispatch, if that is more
	mostFirst     = 200_000
	growth        = 3 // from each miniature to the next
	mostBudget    = 20_000_000
	mostShare     = 0.025 // of the dispatch, if that is more
)

// Miniatures of any size share errors that comparing them cannot show. These parts of the interval cover
// them, and are fitted to generated programs: see docs/accuracy.md.
const (
	leastDoubt  = 0.025 // of the time
	sharedDoubt = 0.015 // more, if its waves only wait for memory
	tripDoubt   = 0.4   // of one trip to DRAM
)

// tolerance returns the doubt that a dispatch of so many cycles may have.
func (s *Sample) tolerance(cycles float64) float64 {
	gpu := s.device.gpu
	return s.device.target * (cycles + gpu.Cycles(gpu.Command.LaunchNS))
}

// estimate passes the dispatch through the shadow, and reports whether it also went through the whole GPU.
func (s *Sample) estimate(ctx context.Context) (e Estimate, whole bool, err error) {
	m := s.device.measure(&s.past, s.recording, usual)
	bounds := s.bounds(m, &m.whole)
	if e, found := s.reuse(bounds); found {
		return e, false, nil
	}
	instructions, narrow := float64(s.Instructions()), false
	if instructions > smallDispatch || !m.Complete {
		e, narrow, err = s.narrow(ctx, m)
	}
	if whole = !narrow && m.Complete; whole && err == nil {
		const linesEach = 8 // that may be retraced for an instruction
		job := s.device.prepareWhole(&s.work, s.code, int64(min(linesEach*instructions, mostRetraced)))
		job.Recorded, job.Buffers = m.Tapes, s.buffersOfTapes()
		spent := e.Simulated
		var run *sim.Result
		run, err = s.device.whole.Replay(ctx, job)
		e = exactly(run).widen(leastDoubt * float64(run.Cycles)) // waves that are due together may go in another order
		e.Simulated += spent
	}
	if err == nil {
		s.learn(bounds, e)
	}
	return e, whole, err
}

// narrow runs ever larger miniatures until the interval is narrow enough, and reports whether it became so
// while they still cost much less than the whole dispatch.
func (s *Sample) narrow(ctx context.Context, m *measurement) (e Estimate, narrow bool, err error) {
	instructions, t := float64(s.Instructions()), s.newTrial(m)
	budget := min(max(leastBudget, firstShare*instructions), mostFirst)
	ceiling := min(max(mostBudget, mostShare*instructions), instructions)
	previous, ofCaches := math.NaN(), s.tryCaches(m)
	var saved, ofDrift, unexplained float64
	for ; ; t.step++ {
		forecast, err := t.forecast(ctx, budget)
		if err == nil && t.step == 1 {
			saved, ofDrift, err = t.drift(ctx, budget, forecast.cycles)
		}
		if err != nil {
			return e, false, err
		}
		cycles, run := forecast.cycles, forecast.run
		var waveCycles int64
		for _, part := range run.WaveCycles {
			waveCycles += part
		}
		waiting := float64(run.WaveCycles[sim.MemoryWait]+run.WaveCycles[sim.MemoryBusy]) / float64(max(waveCycles, 1))
		common := math.Hypot(cycles*(leastDoubt+(sharedDoubt+m.unwatched())*waiting), tripDoubt*s.device.prices.Miss())
		common = math.Hypot(common, max(ofCaches(cycles), forecast.luck, ofDrift*cycles))
		own := math.Hypot(forecast.doubt, max(math.Abs(cycles-previous), forecast.ofThinning))
		doubt := math.Hypot(common, own)
		likely := cycles * (1 - saved)
		e = Estimate{Cycles: likely, Low: likely, High: likely, Run: run, Simulated: t.simulated}.widen(doubt)

		const lessened = 0.8
		stuck := forecast.doubt > lessened*unexplained // larger miniatures leave as much open
		unexplained = forecast.doubt
		budget, previous = max(budget, float64(forecast.instructions))*growth, cycles
		switch tolerance := s.tolerance(likely); {
		case m.Complete && common > tolerance:
			return e, false, nil
		case t.step == 0:
		case doubt <= tolerance:
			return e, true, nil
		case stuck && forecast.doubt > 2*max(tolerance, forecast.ofThinning),
			stuck && m.Complete && t.step > 2 && math.Hypot(common, forecast.doubt) > tolerance:
			return e, false, nil
		case m.Complete && 2*budget > instructions, common > tolerance && own < common, budget > ceiling:
			return e, false, nil
		}
	}
}

// tryCaches returns the doubt, for a dispatch of some cycles, about what its caches keep. They may lose a line
// or not by the exact order and placement of workgroups, or by which lines happen to share a set.
func (s *Sample) tryCaches(m *measurement) func(cycles float64) float64 {
	const rare, lost, kept = 0.02, 0.4, 0.25
	measured, losing, keeping := s.bounds(m, &m.whole), m.whole.Losing(lost), m.whole.Keeping(kept)
	pairs := [][2][]float64{{measured, s.bounds(m, &losing)}, {measured, s.bounds(m, &keeping)}}
	sharesGL1 := m.all[memory.LeftL1] - m.all[memory.ReachedL2]
	if often := rare * m.all[memory.LeftL1]; m.all[memory.Refetched] > often || sharesGL1 > often && !m.oneRound() {
		const fewRounds = 4
		guesses := []order{shaken, usual} // the usual order comes last, to leave the shadow as it was
		if len(m.Signatures) <= fewRounds*m.Slots {
			guesses = []order{inStep, shaken, usual}
		}
		var bounds [][]float64
		for _, guess := range guesses {
			bounds = append(bounds, s.bounds(m, &s.device.measure(&s.past, s.recording, guess).whole))
		}
		for _, other := range bounds[:len(bounds)-1] {
			pairs = append(pairs, [2][]float64{other, bounds[len(bounds)-1]})
		}
	}
	return func(cycles float64) (doubt float64) {
		for _, pair := range pairs {
			for i, one := range pair[0] {
				other := pair[1][i]
				doubt = max(doubt, math.Abs(one-other)*min(1, max(one, other)/cycles))
			}
		}
		return doubt
	}
}

// buffersOfTapes returns the buffers of this dispatch, at the addresses that they have in the tapes.
func (s *Sample) buffersOfTapes() (buffers []*memory.Buffer) {
	for i, r := range s.past.regions {
		switch {
		case r.Home == memory.Fresh:
			buffers = slices.Insert(buffers, 0, s.device.space.Adopt(r.Range, r.Home)) // it may lie within another
		case r.Start != 0 && (i < survey.FewRegions || r.Argument < len(s.arguments)):
			buffers = append(buffers, s.past.buffers[i].At(r.Start))
		}
	}
	return buffers
}
