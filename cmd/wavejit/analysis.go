package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

// analysis sums up the timing of dispatches.
type analysis struct {
	sum         *timing.Analysis
	bottlenecks map[string]uint64 // cycles
	regions     map[int]bool      // those that matched
	launches    map[string]int    // by kernel
}

func (a *analysis) add(d runtime.Dispatch) {
	if a.launches == nil {
		a.launches = map[string]int{}
	}
	if !d.Blit {
		a.launches[d.Kernel]++
	}
	if d.Analysis == nil {
		return
	}
	brief := *d.Analysis
	brief.Code = nil
	if a.sum == nil {
		a.sum, a.bottlenecks, a.regions = &brief, map[string]uint64{}, map[int]bool{}
	} else {
		a.sum.Append(&brief)
	}
	a.bottlenecks[d.Bottleneck] += d.Cycles
	for _, region := range d.Regions {
		a.regions[region] = true
	}
}

func (s *summary) printAnalysis(w io.Writer) {
	sum := s.analysis.sum
	if sum == nil {
		return
	}
	var worst string
	for _, words := range slices.Sorted(maps.Keys(s.analysis.bottlenecks)) {
		if s.analysis.bottlenecks[words] > s.analysis.bottlenecks[worst] {
			worst = words
		}
	}
	if cycles := s.analysis.bottlenecks[worst]; cycles < s.Cycles {
		worst += fmt.Sprintf(" (for %.0f%% of the cycles)", 100*float64(cycles)/float64(s.Cycles))
	}
	printRow(w, "bottleneck", "%s", worst)

	var levels []string
	for i, c := range []timing.Cache{sum.Memory.L1, sum.Memory.GL1, sum.Memory.L2, sum.Memory.L3} {
		if c.Bytes > 0 {
			levels = append(levels, fmt.Sprintf("%s %.0f%%", []string{"L1", "GL1", "L2", "L3"}[i], 100*c.HitRate))
		}
	}
	printRow(w, "in detail", "%.3g%% of the instructions; IPC %.1f, %.1f waves a SIMD; hits %s",
		100*float64(sum.DetailedInstructions)/float64(s.Instructions), sum.IPC, sum.AchievedWaves, strings.Join(levels, ", "))
}

// printMissedRegions names each region of interest that matched nothing, and what did run.
func (s *summary) printMissedRegions(w io.Writer, regions []string) {
	const shown = 10
	var ran []string
	for _, name := range slices.Sorted(maps.Keys(s.analysis.launches)) {
		ran = append(ran, fmt.Sprintf("%.70s (%s)", loader.Demangle(name), plural(s.analysis.launches[name], "dispatch", "dispatches")))
	}
	if len(ran) > shown {
		ran = append(ran[:shown], fmt.Sprintf("and %d more", len(ran)-shown))
	}
	if len(ran) == 0 {
		ran = []string{"none"}
	}
	for i, region := range regions {
		if !s.analysis.regions[i] {
			printRow(w, "warning", "--roi %s matched nothing; the kernels that ran: %s", region, strings.Join(ran, ", "))
		}
	}
}
