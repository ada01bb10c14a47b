package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/units"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
)

// summary adds up dispatches for people to read. Its size does not grow with their number.
type summary struct {
	tally
	low, high   uint64  // the sums of the dispatches' intervals
	first, last float64 // the earliest simulated start, and the latest end
	timings     []string
	kernels     map[string]*tally
	analysis    analysis
	findings    findings
	slowOpcodes slowOpcodes
	unfinished  unfinished
}

type tally struct {
	runtime.Cost
	dispatches int
	waves      uint64
}

func (t *tally) add(d runtime.Dispatch) {
	t.Add(d.Cost)
	t.dispatches++
	t.waves += d.Waves
}

func (s *summary) add(d runtime.Dispatch) {
	s.tally.add(d)
	if at := d.StartSeconds; at != nil {
		if s.last == 0 {
			s.first = *at
		}
		s.first, s.last = min(s.first, *at), max(s.last, *at+d.Seconds)
	}
	s.analysis.add(d)
	s.slowOpcodes.add(d)
	s.unfinished.add(d)
	s.findings.add(d, s.dispatches)
	s.low, s.high = s.low+cmp.Or(d.CyclesLow, d.Cycles), s.high+cmp.Or(d.CyclesHigh, d.Cycles)
	if d.Cycles > 0 && !slices.Contains(s.timings, d.Timing) {
		s.timings = append(s.timings, d.Timing)
	}
	if s.kernels == nil {
		s.kernels = map[string]*tally{}
	}
	if s.kernels[d.Kernel] == nil {
		s.kernels[d.Kernel] = &tally{}
	}
	s.kernels[d.Kernel].add(d)
}

// print takes the options in force, with their defaults filled in.
func (s *summary) print(w io.Writer, name, gpu, target string, options runtime.Options) {
	fmt.Fprintf(w, "%s on %s (%s): %s, %s\n", printable(name), printable(gpu), target,
		plural(s.dispatches, "dispatch", "dispatches"), plural(s.waves, "wave", "waves"))
	defer s.printMissedRegions(w, options.ROI)
	s.unfinished.print(w)
	if s.Instructions == 0 {
		return
	}
	printRow(w, "instructions", "%d wave instructions in %s, %.1f million a second on %s",
		s.Instructions, duration(s.HostSeconds), float64(s.Instructions)/s.HostSeconds/1e6, plural(options.Threads, "thread", "threads"))
	if options.Engine == "jit" {
		share := float64(s.JITInstructions*1000/s.Instructions) / 10 // rounded down, so that 100% means all
		printRow(w, "engine", "JIT for %s: %.1f%% of the instructions ran as host code", options.Host, share)
	} else {
		printRow(w, "engine", "interpreter: none of the instructions ran as host code")
	}
	s.printHostTime(w)
	if s.Cycles > 0 {
		method := strings.Join(s.timings, " and ")
		if s.low != s.high {
			method += grouped.Sprintf("; %d to %d", s.low, s.high)
		}
		printRow(w, "GPU time", "%d cycles, %s (%s)", s.Cycles, duration(s.Seconds-s.SharedSeconds), method)
		if s.SharedSeconds > 0 {
			printRow(w, "sharing", "the dispatches lost %s more to other queues, and took %s from first to last", duration(s.SharedSeconds), duration(s.last-s.first))
		}
		s.printAnalysis(w)
	}
	if options.Check {
		printRow(w, "check", "%s in %s", plural(len(s.findings.folded), "error", "errors"), checked(&options))
	}
	if len(s.kernels) > 1 {
		s.printKernels(w)
	}
}

// printKernels ranks the costliest kernels by cycles, or by instructions when there are none.
func (s *summary) printKernels(w io.Writer) {
	const shown, nameWidth = 5, 70
	weight := func(t *tally) uint64 {
		if s.Cycles > 0 {
			return t.Cycles
		}
		return t.Instructions
	}
	names := slices.SortedFunc(maps.Keys(s.kernels), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(s.kernels[b]), weight(s.kernels[a])), strings.Compare(a, b))
	})
	label := "kernels"
	for _, name := range names[:min(len(names), shown)] {
		t := s.kernels[name]
		printRow(w, label, "%5.1f%%  %s, %s", 100*float64(weight(t))/float64(weight(&s.tally)),
			fmt.Sprintf("%.*s", nameWidth, loader.Demangle(name)), plural(t.dispatches, "dispatch", "dispatches"))
		label = ""
	}
	if len(names) > shown {
		printRow(w, "", "and %d more", len(names)-shown)
	}
}

var (
	grouped  = units.Grouped
	duration = units.Duration
)

func printRow(w io.Writer, label, format string, args ...any) {
	fmt.Fprintf(w, "  %-14s%s\n", label, printable(grouped.Sprintf(format, args...)))
}

func plural[T int | uint64](n T, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return grouped.Sprintf("%d %s", n, many)
}
