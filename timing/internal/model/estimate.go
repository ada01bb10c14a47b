package model

import (
	"context"
	"math"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// The parts of the interval, as fractions of the estimate. docs/accuracy.md shows how well they hold.
const (
	miniatureDoubt = 0.05 // a miniature is not the whole GPU
	guessDoubt     = 0.3  // times the share of waiting that rests on guessed cache contents
	scalingDoubt   = 0.3  // times the logarithm of a factor that only counts support
	unseenDoubt    = 0.5  // times the share of work in code that the sample never ran
	tailDoubt      = 0.1  // times the share of the last round, which compute units reach at different times
	unevenDoubt    = 0.3  // times the standard error of the sample's weight
	reuseDoubt     = 0.5  // the power of the factor by which workgroups have grown or shrunk since the sample
	strangerDoubt  = 0.1  // the sample is of a dispatch with other buffers or another size
)

// Finish returns the estimate once every workgroup has run.
func (s *Sample) Finish(ctx context.Context) (e Estimate, err error) {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(&s.work)
	d.earn(float64(s.tally.instructions))
	if s.reuse {
		e, d.stale = s.reused(), true
		d.remember(s.work.Kernel, e)
		return e, nil
	}

	if s.whole.Load() {
		s.takeAll()
	}
	recorded, cost := make([][]tape.Wave, len(s.chosen)), float64(sampleCost)
	for i, number := range s.chosen {
		recorded[i] = s.records[number].finish()
		for _, w := range recorded[i] {
			cost += float64(w.Instructions) + float64(len(w.Data))/2
		}
	}
	d.credit -= cost
	job := sim.Job{Code: s.work.Kernel.code, Kernel: s.work.Needs, CodeCached: s.cached, Recorded: recorded}
	if s.whole.Load() && (!d.stale || cost > worthRestoring || s.beforeRegion || d.exhaustive()) {
		job = d.prepareWhole(&s.work, job)
		var run *sim.Result
		run, err = d.whole.Replay(ctx, job)
		e = d.wholeEstimate(&s.work, run)
		e.law = s.fit(e.Run, len(recorded))
	} else {
		e, err = s.runMiniature(ctx, job)
		d.stale = true
	}
	if err == nil {
		s.learn(e, cost, len(s.chosen))
		d.remember(s.work.Kernel, e)
	}
	return e, err
}

// takeAll widens the miniature to the whole dispatch.
func (s *Sample) takeAll() {
	groups := s.work.groups()
	s.processors, s.due, s.share = int(min(groups, uint64(s.device.gpu.Processors()))), int(groups), 1
	s.chosen = make([]uint64, groups)
	for i := range s.chosen {
		s.chosen[i] = s.work.First + uint64(i)
	}
}

func (s *Sample) runMiniature(ctx context.Context, job sim.Job) (Estimate, error) {
	d := s.device
	weights, longestWaves := make([]int64, len(job.Recorded)), make([]int64, len(job.Recorded))
	census := memory.NewCensus(d.space)
	job.Homes = make([]uint8, len(job.Recorded))
	var sampled int64
	for i, waves := range job.Recorded {
		job.Homes[i] = uint8(s.chosen[i] % uint64(d.gpu.ActiveDies()))
		weights[i], longestWaves[i] = s.survey(census, waves)
		sampled += weights[i]
	}
	fraction := min(1, float64(sampled)/float64(max(s.tally.weight, 1)))
	uses := census.Uses(fraction, d.gpu.ActiveDies())

	machine := sim.NewMachine(d.gpu, memory.Shape{Processors: s.processors, Dies: 1, Share: s.share}, d.space)
	guess := census.Guess(d.gpu, d.history, uses, s.share)
	guess.Ahead, machine.Memory.Guess = s.ahead, guess
	job.End = uint64(len(job.Recorded))
	run, err := machine.Replay(ctx, job)
	e := Estimate{Cycles: float64(run.Cycles), Run: run, Simulated: run.Instructions, Scale: 1 / fraction, uses: uses}
	if err != nil {
		return e, err
	}

	e.law = s.fit(run, len(weights))
	balance, imbalance := s.balance(e.law, run.Usage.Lock, weights, longestWaves)
	e.Cycles = (e.Cycles + s.leftOut(run)) * balance * e.law.residue
	tail := 0.0
	if round := s.resident * s.processors; s.due > round {
		tail = float64(round) / float64(s.due)
	}

	var waveCycles int64
	for _, cycles := range run.WaveCycles {
		waveCycles += cycles
	}
	waiting := float64(run.WaveCycles[sim.MemoryWait]+run.WaveCycles[sim.MemoryBusy]) / float64(max(waveCycles, 1))
	doubt := 0.0
	for _, part := range []float64{
		miniatureDoubt * math.Sqrt(max(0.1, 1-fraction)),
		guessDoubt * waiting * guess.Guessed / max(guess.Lookups, 1),
		scalingDoubt * math.Log(e.law.residue), scalingDoubt * imbalance, unseenDoubt * e.law.unseen,
		tailDoubt * tail, unevenDoubt * unevenness(weights) * math.Sqrt(1-fraction),
	} {
		doubt = math.Hypot(doubt, part)
	}
	e.Margin = e.Cycles * doubt
	return e, nil
}

// survey adds the accesses of a workgroup to the census, and returns its weight and that of its
// longest wave.
func (s *Sample) survey(census *memory.Census, waves []tape.Wave) (weight, longest int64) {
	space := s.device.space
	census.NextGroup()
	var b *memory.Buffer
	for _, w := range waves {
		data, before := w.Data, weight
		for _, block := range w.Blocks {
			for j := range block.Ops {
				op := &block.Ops[j]
				if weight += op.Weight(); !op.Accesses {
					continue
				}
				header := tape.Header(data[0])
				n := header.Lines()
				for _, word := range data[1:][:n] {
					if line := tape.Line(word); !line.Scratch() {
						if b == nil || !b.Holds(line.Addr(), 1) {
							b = space.Find(line.Addr())
						}
						census.Add(b, line.Addr(), op.Writes || op.Atomic, header.Gather())
					}
				}
				data = data[1+n:]
			}
		}
		longest = max(longest, weight-before)
	}
	return weight, longest
}

// leftOut returns the cycles of the rounds of workgroups that the miniature skipped, at the pace of
// its last ones.
func (s *Sample) leftOut(run *sim.Result) float64 {
	skipped := s.due - len(s.chosen)
	if skipped == 0 {
		return 0
	}
	round := s.resident * s.processors
	last := len(run.Placed) - 1
	span := (last - round) / round * round
	pace := float64(run.Placed[last]-run.Placed[last-span]) / float64(span)

	// Queues that are still filling make a short run's pace uncertain, but a saturated resource that
	// all compute units share leaves no gaps.
	const nearlySaturated = 1.12
	each := float64(run.Cycles) / float64(len(s.chosen))
	shared := each * max(run.Usage.Most(), run.Busy[sim.Dispatcher])
	if pace < nearlySaturated*shared {
		pace = shared
	}
	use, _ := busiest(run)
	return max(pace, each*use) * float64(skipped)
}

// balance returns how much longer the dispatch takes than the miniature would for its due workgroups,
// given the weight of every workgroup, and how much of that comes from uneven weights.
func (s *Sample) balance(l law, locked float64, weights, longestWaves []int64) (ratio, imbalance float64) {
	gpu, groups := s.device.gpu, float64(s.work.groups())
	span := func(weight float64) float64 { return evenSpan(l.at(weight), groups, gpu.Processors(), s.resident) }
	mean := float64(s.tally.weight) / groups
	even := span(mean) / span(l.weight)
	if s.lengths == nil {
		before := float64(s.longest.number-min(s.longest.number, s.work.First)) / groups
		ratio = max(even, even*before+l.at(float64(s.longest.weight)).alone/span(l.weight))
		return ratio, math.Log(ratio / even)
	}

	// A workgroup lasts as long as its longest wave.
	if !slices.ContainsFunc(s.chosen, func(number uint64) bool { return s.records[number].cut }) {
		waves := float64(s.work.Needs.Waves())
		l.slope.alone *= min(max(1, waves*spreadRatio(weights, longestWaves)), waves)
	}
	due := make([]int64, s.due)
	for i := range due {
		due[i] = weights[i%len(weights)]
	}
	ratio = makespan(&l, s.lengths, gpu.Processors(), gpu.ActiveDies(), s.resident) / makespan(&l, due, s.processors, 1, s.resident)
	imbalance = math.Abs(math.Log(ratio / even))

	// Those who queue for one line go faster as the others end, so it matters little who has the work.
	spread := min(ratio, l.at(mean).demand/l.at(l.weight).demand)
	const queueing, saturated = 0.6, 0.85
	return ratio + min(1, max(0, locked-queueing)/(saturated-queueing))*(spread-ratio), imbalance
}

// spreadRatio returns the standard deviation of y over that of x, or zero if there is too little to
// go by. As a slope it keeps the extremes of y, which least squares would flatten.
func spreadRatio(x, y []int64) float64 {
	const fewest = 4
	_, ofX := meanAndSpread(x)
	_, ofY := meanAndSpread(y)
	if len(x) < fewest || ofX == 0 {
		return 0
	}
	return ofY / ofX
}

// unevenness is the standard error of the sample's mean weight, relative to it.
func unevenness(weights []int64) float64 {
	mean, spread := meanAndSpread(weights)
	return spread / max(mean, 1) / math.Sqrt(float64(len(weights)))
}
