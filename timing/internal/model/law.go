package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/sim"
)

// law is what a sample says a workgroup of any weight needs, as straight lines through its mean.
type law struct {
	weight float64
	mean   need
	slope  need

	// residue is the dispatch's cost over what the lines give, because its mix of instructions
	// differs. unseen is the share of that cost in code that the sample never ran.
	residue, unseen float64
}

// need is the cycles that a workgroup takes when it has a processor to itself, and those for which
// it keeps the busiest resource from the others.
type need struct{ alone, demand float64 }

func (n need) load() float64 { return n.demand / n.alone }

func (l *law) at(weight float64) need {
	const least = 0.1 // of the mean: the lines must not reach zero
	along := func(mean, slope float64) float64 {
		return max(mean+slope*(weight-l.weight), least*mean*min(1, weight/l.weight), 1e-3)
	}
	return need{along(l.mean.alone, l.slope.alone), along(l.mean.demand, l.slope.demand)}
}

// busiest returns the use of the resource that was used most, and the instructions that use it.
func busiest(run *sim.Result) (use float64, class cost.Class) {
	local := slices.Max(run.Busy[:sim.Dispatcher])
	if placing := run.Busy[sim.Dispatcher]; placing > max(local, run.Usage.Most()) {
		return min(1, placing), cost.Classes // none
	}
	if shared := run.Usage.Most(); shared > local {
		return min(1, shared), cost.VectorMemory
	}
	classes := [sim.Dispatcher]cost.Class{cost.Vector, cost.Scalar, cost.Matrix, cost.LDS, cost.VectorMemory}
	return min(1, local), classes[slices.Index(run.Busy[:], local)]
}

// executed returns the exact count of every instruction of the dispatch, in order of address.
func (s *Sample) executed() []counted {
	byPC := map[uint64]counted{}
	for key, count := range s.tally.counts {
		insts := unsafe.Slice(key.first, key.length)
		for i := range insts {
			byPC[insts[i].PC] = counted{&insts[i], byPC[insts[i].PC].count + count}
		}
	}
	return slices.SortedFunc(maps.Values(byPC), func(a, b counted) int { return cmp.Compare(a.inst.PC, b.inst.PC) })
}

type counted struct {
	inst  *interp.Inst
	count uint64
}

// fit finds the law of a run of that many workgroups. Its slopes are those of the instructions whose
// counts differ between the sample and the dispatch: what a heavier workgroup runs more of.
func (s *Sample) fit(run *sim.Result, groups int) law {
	code, waves := s.work.Kernel.code, float64(s.work.Needs.Waves())
	use, class := busiest(run)
	var classWaits, classCounts [cost.Classes]float64
	type sum struct{ weight, alone, demand float64 }
	var sampled, all, varying sum
	var unseen float64

	executed := s.executed()
	stats := make([]sim.OpStats, len(executed))
	for i, e := range executed {
		if id, seen := code.ID(e.inst.PC); seen && int(id) < len(run.Ops) {
			stats[i] = run.Ops[id]
			class := code.Of(e.inst).Class
			classWaits[class] += float64(stats[i].Stall - stats[i].Incidental)
			classCounts[class] += float64(stats[i].Count)
		}
	}
	for i, e := range executed {
		c, seen := code.Of(e.inst), float64(stats[i].Count)
		each := sum{weight: float64(c.Weight()), alone: float64(c.Cycles)}
		if seen > 0 {
			each.alone += float64(stats[i].Stall-stats[i].Incidental) / seen
		} else {
			each.alone += classWaits[c.Class] / max(classCounts[c.Class], 1)
			unseen += each.alone * float64(e.count) / float64(s.work.groups())
		}
		if c.Class == class {
			each.demand = float64(c.Cycles)
		}
		add := func(to *sum, times float64) {
			*to = sum{to.weight + times*each.weight, to.alone + times*each.alone, to.demand + times*each.demand}
		}
		inSample, inAll := seen/float64(groups), float64(e.count)/float64(s.work.groups())
		add(&sampled, inSample)
		add(&all, inAll)
		add(&varying, math.Abs(inAll-inSample))
	}
	if varying.weight < 1e-3*sampled.weight {
		varying = sampled
	}

	cold := float64(run.FetchWait) / float64(groups)
	demand := use * float64(run.Cycles) * float64(run.Processors) / float64(groups)
	l := law{
		weight: max(sampled.weight, 1), unseen: unseen / max(all.alone, 1),
		mean: need{(sampled.alone + cold) / waves, demand},
		slope: need{
			varying.alone / max(varying.weight, 1e-9) / waves,
			varying.demand / max(varying.weight, 1e-9) * demand / max(sampled.demand, 1e-9),
		},
	}
	l.residue = (all.alone + cold) / waves / l.at(all.weight).alone
	return l
}
