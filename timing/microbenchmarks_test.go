package timing_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/runtime"
)

// The kernels are written to the descriptions of the benchmarks in RRZE-HPC/gpu-benches, and the figures are its
// results. Run with -v for the table in docs/accuracy.md.

// scorecard collects the errors of one GPU.
type scorecard struct {
	*testing.T
	gpu    string
	errors []float64
}

func (s *scorecard) add(name string, got, hardware float64) {
	s.errors = append(s.errors, math.Abs(got/hardware-1))
	s.Logf("%-28s %8.1f, hardware %8.1f: %+.0f%%", name, got, hardware, 100*(got/hardware-1))
}

// streams compares the GB/s of init, read, scale and triad from DRAM, with so many workgroups of a size on each
// compute unit. A shorter run comes first, to leave the caches dirty.
func (s *scorecard) streams(size, resident int, hardware [4]float64) {
	const rounds = 12
	r := open(s, runtime.Options{GPU: s.gpu, Set: []string{smallLastCache(s.gpu)}})
	defer r.Close()
	groups := r.Description().ComputeUnits * resident * rounds
	bytes := 8 * groups * size
	for i, name := range []string{"init", "read", "scale", "triad"} {
		var d runtime.Dispatch
		for _, groups := range []int{groups / rounds, groups} {
			d = r.run("stream_"+name, groups, size, r.alloc(bytes), r.alloc(bytes), r.alloc(bytes), r.alloc(bytes), runtime.Local(64*kib/resident), groups*size)
		}
		moved := float64(bytes * []int{1, 1, 2, 4}[i])
		s.add(fmt.Sprintf("%s, %d of %d", name, resident, size), moved/(d.Seconds-r.Description().Seconds(d.Stalls.Launch))/1e9, hardware[i])
	}
}

// cache compares the GB/s at which all compute units read the same bytes.
func (s *scorecard) cache(bytes int, hardware float64) {
	const rounds, perRound = 100, 8 * 512 * 16
	r := open(s, runtime.Options{GPU: s.gpu})
	units := r.Description().ComputeUnits
	d := r.run("laps", units, 512, r.alloc(8*kib), r.alloc(bytes), bytes/16, rounds)
	s.add(fmt.Sprintf("cache, %d KiB", bytes/kib), float64(units*rounds*perRound)/r.Description().Seconds(uint64(busy(d)))/1e9, hardware)
}

// strides compares the cycles for which L1 serves 32 lanes, by their stride.
func (s *scorecard) strides(kernel string, hardware map[int]float64) {
	const loads = 40 * 8 * 1024 / 32
	r := detailed(s, s.gpu)
	out, in := r.alloc(8*kib), r.alloc(64*kib)
	for stride, cycles := range hardware {
		s.add(fmt.Sprint(kernel, ", ", stride), busy(r.run(kernel, 1, 1024, out, in, stride, 0))/loads, cycles)
	}
}

// launches compares the GB/s of back-to-back launches that scale so many doubles.
func (s *scorecard) launches(count, size int, hardware float64) {
	r := open(s, runtime.Options{GPU: s.gpu})
	a, b := r.alloc(8*count), r.alloc(8*count)
	var d runtime.Dispatch
	for range 3 {
		d = r.run("stream_scale", count/size+1, size, a, b, b, b, runtime.Local(8), count)
		a, b = b, a
	}
	s.add(fmt.Sprintf("launches of %d by %d", count, size), float64(16*count)/max(d.Seconds, r.Description().IntervalSeconds())/1e9, hardware)
}

func (s *scorecard) check() {
	var sum float64
	for _, e := range s.errors {
		sum += e
	}
	s.Logf("mean error of %d rows: %.1f%%", len(s.errors), 100*sum/float64(len(s.errors)))
	assert.Less(s, sum/float64(len(s.errors)), 0.15)
}

func TestMicrobenchmarksOfTheMI300X(t *testing.T) {
	s := &scorecard{T: t, gpu: "mi300x"}
	s.streams(64, 1, [4]float64{524, 282, 459, 839})
	s.streams(160, 2, [4]float64{2348, 1291, 1695, 2942})
	s.streams(416, 2, [4]float64{3959, 2791, 3189, 3894})
	s.cache(24*kib, 39333)
	s.cache(208*kib, 28143)
	s.check()
}

func TestMicrobenchmarksOfTheMI210(t *testing.T) {
	s := &scorecard{T: t, gpu: "mi210"}
	s.streams(64, 1, [4]float64{128, 92, 133, 243})
	s.streams(160, 2, [4]float64{594, 445, 598, 944})
	s.streams(416, 2, [4]float64{1323, 1005, 1148, 1194})
	s.streams(800, 2, [4]float64{1519, 1383, 1372, 1215})
	s.cache(8*kib, 10556)
	s.cache(208*kib, 4953)
	s.strides("spaced_floats", map[int]float64{1: 2.18, 2: 16.1, 3: 8.1, 4: 32.2, 7: 14.1, 17: 24.2})
	s.strides("spaced_doubles", map[int]float64{1: 8.1, 4: 16.1, 8: 32.2, 13: 12.1, 41: 26.2})
	s.launches(4096, 256, 31)
	s.launches(65320, 256, 434)
	s.launches(414174, 64, 389)
	s.launches(414174, 256, 1121)
	s.check()
}
