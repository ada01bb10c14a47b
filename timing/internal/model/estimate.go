package model

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/trace"
)

// The parts of the interval, as fractions of the estimate. docs/accuracy.md shows how well they hold.
const (
	sliceDoubt    = 0.04 // a slice is not the whole GPU
	guessDoubt    = 0.3  // times the share of waiting that rests on guessed cache contents
	scalingDoubt  = 0.15 // times the logarithm of a factor that only counts support
	unseenDoubt   = 0.5  // times the share of work in code that the sample never ran
	strangerDoubt = 0.1  // the sample is of a dispatch with other buffers or another size
)

// Finish returns the estimate once every workgroup has run.
func (s *Sample) Finish(ctx context.Context) (e Estimate, err error) {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(&s.work)
	d.credit += d.effort() * (sampledShare*float64(s.tally.instructions) + launchCredit)
	if s.reuse {
		e, d.stale = s.reused(), true
		d.history.Record(e.uses)
		return e, nil
	}

	for _, rec := range s.records {
		s.whole = s.whole && !rec.cut
	}
	if s.whole {
		s.takeAll()
	}
	recorded, cost := make([][]trace.Wave, len(s.chosen)), float64(sampleCost)
	for i, number := range s.chosen {
		recorded[i] = s.records[number].waves
		for _, w := range recorded[i] {
			cost += float64(w.Instructions) + float64(len(w.Data))/2
		}
	}
	d.credit -= cost
	job := sim.Job{Code: s.work.Kernel.code, Kernel: s.work.Needs, CodeCached: s.cached, Recorded: recorded}
	if s.whole && (!d.stale || s.beforeRegion || d.exhaustive()) {
		e, err = d.runWhole(ctx, &s.work, job)
	} else {
		e, err = s.runSlice(ctx, job)
		d.stale = true
	}
	if err == nil {
		s.learn(e, cost, len(s.chosen))
		d.history.Record(e.uses)
	}
	return e, err
}

// takeAll widens the slice to the whole dispatch.
func (s *Sample) takeAll() {
	groups := s.work.groups()
	s.processors, s.due, s.share = int(min(groups, uint64(s.device.gpu.Processors()))), int(groups), 1
	s.chosen = make([]uint64, groups)
	for i := range s.chosen {
		s.chosen[i] = s.work.First + uint64(i)
	}
}

func (s *Sample) runSlice(ctx context.Context, job sim.Job) (Estimate, error) {
	d := s.device
	weights := make([]int64, len(job.Recorded))
	census := memory.NewCensus(d.space)
	var sampled int64
	for i, waves := range job.Recorded {
		weights[i] = s.survey(census, waves)
		sampled += weights[i]
	}
	fraction := min(1, float64(sampled)/float64(max(s.tally.weight, 1)))
	uses := census.Uses(fraction, d.gpu.ActiveDies())

	machine := sim.NewMachine(d.gpu, memory.Shape{Processors: s.processors, Dies: 1, Share: s.share}, d.space)
	guess := census.Guess(d.gpu, d.history, uses, s.share)
	machine.Memory.Guess = guess
	job.End = uint64(len(job.Recorded))
	run, err := machine.Run(ctx, job)
	e := Estimate{Cycles: float64(run.Cycles), Run: run, Simulated: run.Instructions, Scale: 1 / fraction, uses: uses}
	if err != nil {
		return e, err
	}

	mix, unseen := s.mix(run, sampled)
	balance, imbalance := s.balance(run, weights)
	e.Cycles = (e.Cycles + s.leftOut(run)) * balance * mix

	var waveCycles int64
	for _, cycles := range run.WaveCycles {
		waveCycles += cycles
	}
	waiting := float64(run.WaveCycles[sim.MemoryWait]+run.WaveCycles[sim.MemoryBusy]) / float64(max(waveCycles, 1))
	doubt := 0.0
	for _, part := range []float64{
		sliceDoubt * math.Sqrt(max(0.1, 1-fraction)),
		guessDoubt * waiting * guess.Guessed / max(guess.Lookups, 1),
		scalingDoubt * math.Log(mix), scalingDoubt * imbalance, unseenDoubt * unseen,
		s.samplingDoubt(run, weights) * math.Sqrt(1-fraction),
	} {
		doubt = math.Hypot(doubt, part)
	}
	e.Margin = e.Cycles * doubt
	return e, nil
}

// survey adds the accesses of a workgroup to the census, and returns its weight.
func (s *Sample) survey(census *memory.Census, waves []trace.Wave) (weight int64) {
	space := s.device.space
	census.NextGroup()
	var b *memory.Buffer
	for _, w := range waves {
		data := w.Data
		for _, block := range w.Blocks {
			for j := range block.Ops {
				op := &block.Ops[j]
				if weight += weightOf(op.Cost); !op.Accesses {
					continue
				}
				n := trace.Header(data[0]).Lines()
				for _, word := range data[1:][:n] {
					if line := trace.Line(word); !line.Scratch() {
						if b == nil || !b.Holds(line.Addr(), 1) {
							b = space.Find(line.Addr())
						}
						census.Add(b, line.Addr(), op.Writes || op.Atomic)
					}
				}
				data = data[1+n:]
			}
		}
	}
	return weight
}

// leftOut returns the cycles of the rounds of workgroups that the slice skipped, at the pace of
// its last ones.
func (s *Sample) leftOut(run *sim.Result) float64 {
	skipped := s.due - len(s.chosen)
	if skipped == 0 {
		return 0
	}
	round := s.resident * s.processors
	last := len(run.Placed) - 1
	span := (last - round) / round * round
	return float64(run.Placed[last]-run.Placed[last-span]) / float64(span) * float64(skipped)
}

// mix compares the dispatch's instructions with the sample's, at the costs that the sample showed.
// It returns how much dearer a unit of weight is in the dispatch, and the share of code never seen.
func (s *Sample) mix(run *sim.Result, sampled int64) (ratio, unseen float64) {
	const scale = 16 // costs are in sixteenths of a cycle
	code := s.work.Kernel.code
	var spent int64
	var classCycles, classCounts [cost.Classes]int64
	costs := make([]int64, len(run.Ops))
	for id, op := range code.Ops()[:len(run.Ops)] {
		if count := int64(run.Ops[id].Count); count > 0 {
			costs[id] = scale*int64(op.Cycles) + scale*run.Ops[id].Stall/count
			classCycles[op.Class] += scale * run.Ops[id].Stall
			classCounts[op.Class] += count
			spent += costs[id] * count
		}
	}
	var all, strange int64
	for key, count := range s.tally.counts {
		for i, insts := 0, unsafe.Slice(key.first, key.length); i < len(insts); i++ {
			if id, seen := code.ID(insts[i].PC); seen && int(id) < len(costs) && run.Ops[id].Count > 0 {
				all += costs[id] * int64(count)
				continue
			}
			c := code.Of(&insts[i])
			strange += (scale*int64(c.Cycles) + classCycles[c.Class]/max(classCounts[c.Class], 1)) * int64(count)
		}
	}
	if all += strange; all == 0 || spent == 0 {
		return 1, 0
	}
	return float64(all) / float64(s.tally.weight) / (float64(spent) / float64(sampled)), float64(strange) / float64(all)
}

// busiest returns the use of the resource that was used most.
func busiest(run *sim.Result) float64 {
	return min(1, max(slices.Max(run.Busy[:]), run.Usage.L2, run.Usage.L3, run.Usage.DRAM, run.Usage.Link))
}

// balance returns how much longer the dispatch takes than the slice would for its due workgroups,
// given the weight of every workgroup, and how much of that comes from uneven weights.
func (s *Sample) balance(run *sim.Result, weights []int64) (ratio, imbalance float64) {
	var sampled, waveCycles int64
	for _, weight := range weights {
		sampled += weight
	}
	for _, cycles := range run.WaveCycles {
		waveCycles += cycles
	}
	sampleMean := float64(max(sampled, 1)) / float64(len(weights))
	even := float64(s.tally.weight) / float64(s.work.groups()) / sampleMean

	// How many workgroups a processor can run at the speed of one.
	gpu := s.device.gpu
	contended := run.WaveCycles[sim.VectorBusy] + run.WaveCycles[sim.ScalarBusy] + run.WaveCycles[sim.MatrixBusy] + run.WaveCycles[sim.MemoryBusy]
	together := run.WavesPerSIMD * float64(gpu.ProcessorSIMDs()) / float64(s.work.Needs.Waves())
	machine := coarse{
		resident:   s.resident,
		saturation: max(1, together*(1-float64(contended)/float64(max(waveCycles, 1)))/max(busiest(run), 1e-3)),
	}

	due := make([]int64, min(s.due, len(weights)+talliedRounds*s.resident*s.processors))
	for i := range due {
		due[i] = weights[i%len(weights)]
	}
	slice := machine.makespan(due, s.processors, 1) * float64(s.due) / float64(len(due))
	if s.lengths != nil {
		ratio = machine.makespan(s.lengths, gpu.Processors(), gpu.ActiveDies()) / max(slice, 1)
	} else {
		before := float64(s.longest.number-min(s.longest.number, s.work.First)) / float64(s.work.groups())
		ratio = max(even, even*before+float64(s.longest.weight)/max(slice, 1))
	}
	return ratio, math.Abs(math.Log(max(ratio, 1e-9) / max(even, 1e-9)))
}

// samplingDoubt is twice the standard error of the time that a unit of weight takes.
func (s *Sample) samplingDoubt(run *sim.Result, weights []int64) float64 {
	if slices.Min(weights) == slices.Max(weights) && len(weights) > 1 {
		return 0
	}
	paces := make([]float64, len(weights))
	for i, weight := range weights {
		paces[i] = float64(run.Lifetimes[i]) / float64(max(weight, 1))
	}
	mean, spread := meanAndSpread(paces)
	return min(0.5, spread/max(mean, 1e-9)/math.Sqrt(float64(len(paces))))
}
