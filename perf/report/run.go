package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

// How much a page shows, so that it opens at once however long the run was.
const (
	listedKernels   = 200
	analysedKernels = 20
	listedLines     = 3000 // of each kernel's code
	colors          = 10   // the last is grey, for all the rest
)

// run is a record, summed by kernel.
type run struct {
	Name, GPU string
	runtime.Cost
	Dispatches   uint64
	Timed        bool
	Failures     []string
	Findings     []*finding
	MoreFindings int
	Timeline     *timeline
	Roofline     *chart // nil if no kernel has floating-point work

	kernels []*kernel // the costliest first
}

// kernel is the sum of a kernel's dispatches.
type kernel struct {
	Name string
	runtime.Cost
	Dispatches uint64
	Low, High  uint64  // the sums of the intervals
	Share      float64 // of the run's time, or of its instructions if it was not timed
	Color      int
	*timing.Analysis

	symbol   string
	analysed float64 // the seconds of the dispatches that have an analysis
	longest  uint64  // the cycles of the dispatch whose bottleneck is shown
}

func sumByKernel(record *runtime.Result) (kernels []*kernel, bySymbol map[string]*kernel) {
	bySymbol = map[string]*kernel{}
	for i := range record.Dispatches {
		d := &record.Dispatches[i]
		k := bySymbol[d.Kernel]
		if k == nil {
			k = &kernel{Name: loader.Demangle(d.Kernel), symbol: d.Kernel}
			kernels, bySymbol[d.Kernel] = append(kernels, k), k
		}
		k.add(d)
	}
	slices.SortStableFunc(kernels, func(a, b *kernel) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(b.Instructions, a.Instructions))
	})
	return kernels, bySymbol
}

func (k *kernel) add(d *runtime.Dispatch) {
	k.Add(d.Cost)
	k.Dispatches++
	k.Low, k.High = k.Low+cmp.Or(d.CyclesLow, d.Cycles), k.High+cmp.Or(d.CyclesHigh, d.Cycles)
	if d.Analysis == nil {
		return
	}
	if k.analysed += d.Seconds; k.Analysis == nil {
		k.Analysis = new(*d.Analysis)
		k.Code = slices.Clone(k.Code)
	} else {
		bottleneck := k.Bottleneck
		k.Append(d.Analysis)
		k.Bottleneck = bottleneck
	}
	if d.Cycles > k.longest {
		k.longest, k.Bottleneck = d.Cycles, d.Bottleneck
	}
}

func newRun(path string, record *runtime.Result) *run {
	const listedFailures = 10
	r := &run{Name: path, GPU: record.GPU, Dispatches: uint64(len(record.Dispatches))}
	for _, d := range record.Dispatches {
		if r.Add(d.Cost); d.Error != "" && len(r.Failures) < listedFailures {
			r.Failures = append(r.Failures, fmt.Sprintf("Dispatch %d: %s", d.Index, d.Error))
		}
	}
	r.Findings, r.MoreFindings = foldFindings(record.Dispatches)
	r.Timed = r.Seconds > 0
	var bySymbol map[string]*kernel
	r.kernels, bySymbol = sumByKernel(record)
	for i, k := range r.kernels {
		k.Color, k.Share = min(i, colors-1), ratio(float64(k.Instructions), float64(r.Instructions))
		if r.Timed {
			k.Share = k.Seconds / r.Seconds
		}
	}
	r.Timeline, r.Roofline = newTimeline(record.Dispatches, bySymbol), roofline(r.Analysed())
	return r
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// Kernels returns those that the ranking shows.
func (r *run) Kernels() []*kernel { return r.kernels[:min(len(r.kernels), listedKernels)] }

// Unlisted counts the others.
func (r *run) Unlisted() int { return len(r.kernels) - len(r.Kernels()) }

// Analysed returns the kernels whose stalls, traffic and code are shown.
func (r *run) Analysed() []*kernel {
	analysed := slices.DeleteFunc(slices.Clone(r.kernels), func(k *kernel) bool { return k.Analysis == nil })
	return analysed[:min(len(analysed), analysedKernels)]
}

// HasCode reports whether any of them was timed in detail.
func (r *run) HasCode() bool {
	return slices.ContainsFunc(r.Analysed(), func(k *kernel) bool { return len(k.Code) > 0 })
}

// stall is a part of a kernel's cycles.
type stall struct {
	Name  string
	Share float64
}

// StallShares groups the record's reasons into few enough to tell apart by colour.
func (k *kernel) StallShares() []stall {
	s := k.Stalls
	shares := []stall{
		{"vector memory", float64(s.Memory + s.MemoryBusy)},
		{"vector unit busy", float64(s.VectorBusy)},
		{"issuing", float64(s.Issue)},
		{"LDS", float64(s.LDS)},
		{"dependency", float64(s.Dependency)},
		{"barrier", float64(s.Barrier)},
		{"matrix unit busy", float64(s.MatrixBusy)},
		{"scalar unit and memory", float64(s.ScalarBusy + s.ScalarMemory)},
		{"fetch and idle", float64(s.Fetch + s.Idle)},
		{"launch and power limit", float64(s.Launch + s.Power)},
	}
	var total float64
	for _, part := range shares {
		total += part.Share
	}
	for i := range shares {
		shares[i].Share = ratio(shares[i].Share, total)
	}
	return shares
}

// Caches lists the levels that vector memory goes through.
func (k *kernel) Caches() []timing.Cache {
	return []timing.Cache{k.Memory.L1, k.Memory.GL1, k.Memory.L2, k.Memory.L3}
}

// comparison is what changed from one run to another.
type comparison struct {
	Before, After *run
	Rows          []change
}

type change struct {
	Name          string
	Before, After *kernel // empty where a run lacks the kernel
}

func compare(before, after *run) *comparison {
	rows := map[string]*change{}
	row := func(k *kernel) *change {
		if rows[k.symbol] == nil {
			rows[k.symbol] = &change{k.Name, &kernel{}, &kernel{}}
		}
		return rows[k.symbol]
	}
	whole := change{"all kernels", &kernel{Cost: before.Cost}, &kernel{Cost: after.Cost}}
	for _, k := range before.kernels {
		row(k).Before = k
		whole.Before.Low, whole.Before.High = whole.Before.Low+k.Low, whole.Before.High+k.High
	}
	for _, k := range after.kernels {
		row(k).After = k
		whole.After.Low, whole.After.High = whole.After.Low+k.Low, whole.After.High+k.High
	}
	c := &comparison{Before: before, After: after}
	for _, row := range rows {
		c.Rows = append(c.Rows, *row)
	}
	moved := func(c change) float64 { return math.Abs(c.After.Seconds - c.Before.Seconds) }
	slices.SortFunc(c.Rows, func(a, b change) int { return cmp.Or(cmp.Compare(moved(b), moved(a)), strings.Compare(a.Name, b.Name)) })
	c.Rows = slices.Insert(c.Rows[:min(len(c.Rows), listedKernels)], 0, whole)
	return c
}

func (k *kernel) interval() (low, high float64) {
	perCycle := ratio(k.Seconds, float64(k.Cycles))
	return float64(k.Low) * perCycle, float64(k.High) * perCycle
}

// Time words the change in time, and says when the intervals leave it in doubt.
func (c change) Time() string {
	text := relative(c.Before.Seconds, c.After.Seconds)
	beforeLow, beforeHigh := c.Before.interval()
	afterLow, afterHigh := c.After.interval()
	if text != "" && c.Before.Seconds != c.After.Seconds && afterLow <= beforeHigh && beforeLow <= afterHigh {
		text += " (within the intervals)"
	}
	return text
}

// Work words the change in instructions.
func (c change) Work() string {
	return relative(float64(c.Before.Instructions), float64(c.After.Instructions))
}

func relative(before, after float64) string {
	if before == 0 || after == 0 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(after/before-1))
}
