//go:build rocm

// Package rocmtest runs seeded samples of the tests of AMD's libraries and of llama.cpp under
// `wavejit exec`, in the tree of Debian sid. `make test-rocm` runs it.
//
// To add a suite, write a test that calls onGPUs, chooses cases with spread, and gives them to run with
// a harness that knows the program's arguments and output. googleTest is one.
package rocmtest

import (
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the sample")
	size       = flag.Float64("size", 1, "multiplies the number of cases; 1 takes about five minutes on two cores")
	chosenGPUs = flag.String("gpus", "", "run only on these GPUs, with commas")
	onlyCases  = flag.String("cases", "", "run only the sampled cases that match this regular expression")
)

// packaged is a GPU for each target that Debian's libraries are built for: gfx906, gfx908, gfx90a, gfx1030
// and gfx1100.
var packaged = []string{"mi50", "mi100", "mi210", "rx6900xt", "rx7900xtx"}

// sample is the run of one suite on one GPU.
type sample struct {
	*testing.T
	gpu    string
	random *rand.Rand
	env    []string // added to the program's environment
	flags  []string // added to those of wavejit exec

	passed, failed, skipped, excused int
	cpuTime                          time.Duration // of the programs that it ran
}

var anySampleRan atomic.Bool

func TestMain(m *testing.M) {
	status := m.Run()
	if buildOnly := flag.Lookup("test.run").Value.String() == "^$"; status == 0 && !anySampleRan.Load() && !buildOnly {
		fmt.Println("FAIL: no suite has that name and runs on those GPUs")
		status = 1
	}
	os.Exit(status)
}

// onGPUs runs a suite on each GPU, side by side. It fails where no case passes.
func onGPUs(t *testing.T, gpus []string, suite func(*sample)) {
	t.Parallel()
	for _, gpu := range gpus {
		if *chosenGPUs != "" && !slices.Contains(strings.Split(*chosenGPUs, ","), gpu) {
			continue
		}
		t.Run(gpu, func(t *testing.T) {
			t.Parallel()
			stream := uint64(crc32.ChecksumIEEE([]byte(t.Name())))
			s := &sample{T: t, gpu: gpu, random: rand.New(rand.NewPCG(*seed, stream))}
			anySampleRan.Store(true)
			suite(s)
			t.Logf("%s, seed %d: %d passed, %d failed, %d skipped, %d exceptions, in %.0f CPU seconds",
				t.Name(), *seed, s.passed, s.failed, s.skipped, s.excused, s.cpuTime.Seconds())
			if s.passed == 0 {
				t.Error("no case passed")
			}
		})
	}
}

// scaled returns how many cases -size asks for, of a suite that usually runs n.
func scaled(n int) int { return int(math.Ceil(float64(n) * *size)) }

// someOf is for a suite that is dear to start. It returns one GPU for each unit of -size, beginning with one
// that depends on the seed, or all if -gpus is to choose.
func someOf(gpus []string) []string {
	if *chosenGPUs != "" {
		return gpus
	}
	first := int(*seed % uint64(len(gpus)))
	return slices.Concat(gpus[first:], gpus[:first])[:min(scaled(1), len(gpus))]
}

// spread chooses n cases, keeping their order. It takes one of each kind in turn, so that a kind with few
// cases counts as much as one with thousands.
func spread[T any](random *rand.Rand, cases []T, n int, kindOf func(T) string) []T {
	byKind := map[string][]int{}
	for i, c := range cases {
		kind := kindOf(c)
		byKind[kind] = append(byKind[kind], i)
	}
	kinds := slices.Sorted(maps.Keys(byKind))
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })

	var taken []int
	for turn := 0; len(taken) < min(n, len(cases)); turn++ {
		kind := kinds[turn%len(kinds)]
		if left := byKind[kind]; len(left) > 0 {
			i := random.IntN(len(left))
			taken = append(taken, left[i])
			left[i] = left[0]
			byKind[kind] = left[1:]
		}
	}
	slices.Sort(taken)
	chosen := make([]T, len(taken))
	for i, index := range taken {
		chosen[i] = cases[index]
	}
	return chosen
}

type verdict int

const (
	failed verdict = iota
	passed
	skipped
)

// outcome is what a program said of one case.
type outcome struct {
	verdict
	output string
}

// harness drives one test program.
type harness struct {
	// command runs those cases, in the order in which the program lists them.
	command func(cases []string) []string
	// outcomes reads the output of a run, which may have been cut short, for the cases that ended.
	outcomes func(output string) map[string]outcome
}

// run runs cases in one process, since a library takes seconds to start. If the process dies, the case
// that it had reached fails, and another process takes the rest.
func (s *sample) run(h harness, cases []string) {
	wanted := regexp.MustCompile(*onlyCases)
	cases = slices.DeleteFunc(slices.Clone(cases), func(name string) bool { return !wanted.MatchString(name) })
	chosen := len(cases)
	cases = slices.DeleteFunc(cases, func(name string) bool { return isException(s.Name() + "/" + name) })
	s.excused += chosen - len(cases)

	const maxDeaths = 10
	for deaths := 0; len(cases) > 0; deaths++ {
		if deaths == maxDeaths {
			s.Errorf("the program died %d times, so %d cases did not run", deaths, len(cases))
			return
		}
		output, err := s.exec(h.command(cases)...)
		outcomes := h.outcomes(output)
		var left []string
		explained := err == nil
		for _, name := range cases {
			if o, ended := outcomes[name]; ended {
				s.count(name, o)
				explained = explained || o.verdict == failed
			} else {
				left = append(left, name)
			}
		}
		ending := fmt.Sprintf("%s\n%v", tail(output), err)
		if len(left) > 0 {
			s.count(left[0], outcome{failed, ending})
			left = left[1:]
		} else if !explained {
			s.Errorf("no case failed, but the program did:\n%s", ending)
		}
		cases = left
	}
}

func (s *sample) count(name string, o outcome) {
	switch o.verdict {
	case passed:
		s.passed++
	case skipped:
		s.skipped++
	case failed:
		s.failed++
		s.Errorf("%s\n%s", name, tail(o.output))
	}
}

var kernelRow = regexp.MustCompile(`(?m)^ +[\d,]+ +[\d,]+ +[\d.]+ \w?s .*\n`)

// tail returns the end of a run's output, without the table in wavejit's summary.
func tail(output string) string {
	const shown = 2500
	output = kernelRow.ReplaceAllString(output, "")
	return output[max(0, len(output)-shown):]
}
