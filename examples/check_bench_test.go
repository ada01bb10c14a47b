package examples

import (
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkCheck gives the CPU time of each workload of the suite with checking, against its time without.
func BenchmarkCheck(b *testing.B) {
	suite, code := wholeSuite(), mutantBuild.compile(b, suiteSource(b))
	for _, name := range slices.Sorted(maps.Keys(suite)) {
		b.Run(name, func(b *testing.B) {
			var times [2]time.Duration
			for i := range times {
				gpu, err := runtime.Open(runtime.Options{Timing: "off", Threads: 1, Check: i == 1})
				require.NoError(b, err)
				job, err := prepare(gpu, code, suite[name], Medium)
				require.NoError(b, err)
				for range 1 + b.N { // the first compiles
					began := cpuTime(b)
					require.NoError(b, job.Run(b.Context(), func(runtime.Dispatch) {}))
					times[i] = cpuTime(b) - began
				}
				require.NoError(b, gpu.Close())
			}
			b.ReportMetric(times[1].Seconds(), "checked-s")
			b.ReportMetric(float64(times[1])/float64(times[0]), "x-unchecked")
		})
	}
}
