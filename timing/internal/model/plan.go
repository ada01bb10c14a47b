package model

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/timing/internal/memory"
)

// DefaultTarget is the half-width for which the budgets below are set. They grow as the inverse
// square of a narrower one.
const DefaultTarget = 0.02

// The budgets, in instructions.
const (
	sampledShare = 0.006   // of all that run
	firstCredit  = 100_000 // before any has
	launchCredit = 10      // for each dispatch
	sampleCost   = 1000    // of setting a sample up
	mostDebt     = 300_000
	tinyDispatch = 60_000 // is recorded whole even on credit, if it has few workgroups

	// Past longRun, credit comes ever more slowly, down to leastPace of the usual.
	longRun   = 1e9
	leastPace = 0.2

	worthRestoring = 200_000 // a whole recording that costs more pays for refilling the real caches

	// A recording ends at shortSample if its workgroups are more than sampledShare of the
	// dispatch, and otherwise at longSample.
	shortSample = 200_000
	longSample  = 4_000_000
)

const (
	smallWaves     = 1024 // a dispatch of no more is first tried whole
	fewGroups      = 16
	warmingWaves   = 1 << 16
	mostProcessors = 8
	mostRounds     = 5  // of resident workgroups in a miniature
	talliedRounds  = 16 // beyond which a tail is too short to matter
)

// Sample follows one dispatch through fast-forward.
type Sample struct {
	device       *Device
	work         Dispatch
	beforeRegion bool
	cached       bool // its code

	arguments []*memory.Buffer
	argsHash  uint64
	profile   *profile // what is known of such dispatches, if anything
	reuse     bool     // nothing is recorded

	miniature
	records map[uint64]*recording // by workgroup number
	numbers []uint64              // their keys, in order
	whole   atomic.Bool           // every workgroup has one, and none has been cut

	mu      sync.Mutex
	tally   tally
	lengths []int64   // the weight of each workgroup, if there are few
	longest straggler // otherwise, the heaviest of the long ones
}

type straggler struct {
	number uint64
	weight int64
}

// miniature is the processors that a sample runs on, and the workgroups that it gives them.
type miniature struct {
	processors int
	chosen     []uint64
	due        int     // the workgroups that those processors would get, which may be more
	share      float64 // of the GPU
	resident   int     // workgroups on a processor
	ahead      float64 // the part of all workgroups whose processors have fewer, and so run faster
}

func (d *Device) effort() float64 { return DefaultTarget * DefaultTarget / (d.target * d.target) }

// earn credits a dispatch of that many instructions. The errors of a long run's many samples cancel,
// so it needs a smaller share.
func (d *Device) earn(instructions float64) {
	d.ran += instructions
	pace := max(leastPace, longRun/max(d.ran, longRun))
	d.credit += d.effort() * pace * (sampledShare*instructions + launchCredit)
}

// exhaustive reports whether the target is so narrow that a sample would be most of a dispatch.
func (d *Device) exhaustive() bool { return sampledShare*d.effort() >= 0.5 }

// Sample decides which workgroups of a dispatch to record.
func (d *Device) Sample(work *Dispatch, beforeRegion bool) *Sample {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(work)
	s := &Sample{device: d, work: *work, beforeRegion: beforeRegion, cached: d.codeCached(work.Kernel)}
	s.findArguments()
	if s.profile, s.reuse = s.recall(); s.reuse && !beforeRegion {
		return s
	}
	s.reuse = false

	groups := work.groups()
	perGroup := 0.0 // unknown
	if p := s.nearest(); p != nil {
		perGroup = p.costPerGroup
	}
	s.miniature = s.chooseMiniature(perGroup)
	room := float64(longSample)
	if float64(len(s.chosen)) > 1.5*sampledShare*d.effort()*float64(groups) {
		room = shortSample * max(1, d.effort())
	}
	s.records = make(map[uint64]*recording, len(s.chosen))
	if budget := s.wholeBudget(perGroup); budget > 0 {
		s.whole.Store(true)
		all := make([]recording, groups)
		for i := range all {
			all[i] = recording{room: int64(budget) / int64(groups), spare: true}
			s.records[work.First+uint64(i)] = &all[i]
		}
		room = max(room, budget*float64(len(s.chosen))/float64(groups))
	}
	for _, number := range s.chosen {
		s.records[number] = &recording{room: int64(room) / int64(len(s.chosen))}
	}
	s.numbers = slices.Sorted(maps.Keys(s.records))
	if groups <= uint64(talliedRounds*s.resident*d.gpu.Processors()) {
		s.lengths = make([]int64, groups)
	}
	return s
}

// wholeBudget returns the instructions to spend on recording every workgroup, or zero.
func (s *Sample) wholeBudget(perGroup float64) float64 {
	d, groups := s.device, float64(s.work.groups())
	waves := groups * float64(s.work.Needs.Waves())
	switch {
	case s.beforeRegion && waves <= warmingWaves && perGroup*groups <= longSample:
		return longSample
	case d.exhaustive() && waves <= warmingWaves:
		return 4 * longSample
	case groups <= fewGroups && d.credit < tinyDispatch && d.credit > -mostDebt*d.effort(): // one is no sample of them
		return tinyDispatch
	case perGroup == 0 && waves <= smallWaves*d.effort() && d.credit > 0:
		return min(d.credit, longSample)
	case s.profile != nil && perGroup*groups > shortSample*d.effort(): // it would be one sample among others
		return 0
	case perGroup > 0 && waves <= warmingWaves && perGroup*groups <= min(d.credit/2, longSample):
		return min(d.credit, 2*longSample)
	}
	return 0
}

// chooseMiniature takes workgroups at even steps, as the dispatcher would give them to a few processors.
func (s *Sample) chooseMiniature(perGroup float64) miniature {
	d, groups := s.device, float64(s.work.groups())
	all := float64(d.gpu.Processors())
	c := miniature{resident: d.gpu.Occupancy(s.work.Needs).Groups}
	dies := float64(d.gpu.ActiveDies())
	busiest := int(math.Ceil(math.Ceil(groups/dies) / math.Floor(all/dies)))

	if lighter := all*float64(busiest) - groups; busiest <= c.resident {
		c.ahead = min(lighter, all) * float64(busiest-1) / groups
	}
	each := busiest
	if most := mostRounds * c.resident; each > most+c.resident { // leave out whole rounds
		each = most + (each-1)%c.resident + 1
	}
	wanted := sampledShare * d.effort() * groups
	if perGroup > 0 {
		wanted = max(wanted, min(d.credit/4, shortSample)/perGroup)
	}
	most := min(groups, all, mostProcessors*max(1, d.effort()))
	c.processors = int(max(1, min(wanted/float64(each), most)))

	c.due = int(math.Round(float64(c.processors) * max(1, groups/all)))
	c.due = min(max(c.due, c.processors*(busiest-1)+1), int(groups))
	c.share = float64(c.due) / groups
	count := c.due - (busiest-each)*c.processors

	// The golden ratio keeps the steps from falling in with the rows of a grid, or with the last sample.
	c.chosen = make([]uint64, count)
	phase := 0.5
	if s.profile != nil {
		phase += float64(s.profile.samples*count) * math.Phi
	}
	for i := range c.chosen {
		low, high := uint64(float64(i)*groups/float64(count)), uint64(float64(i+1)*groups/float64(count))
		_, within := math.Modf(phase + float64(i)*math.Phi)
		c.chosen[i] = s.work.First + low + uint64(within*float64(high-low))
	}
	return c
}
