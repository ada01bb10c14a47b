package examples

import (
	"maps"
	goruntime "runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
)

// BenchmarkDetailed gives the speed of detailed timing on each workload of the suite. -cpu sets the threads.
func BenchmarkDetailed(b *testing.B) {
	suite, code := wholeSuite(), mutantBuild.compile(b, suiteSource(b))
	for _, name := range slices.Sorted(maps.Keys(suite)) {
		b.Run(name, func(b *testing.B) {
			gpu, err := runtime.Open(runtime.Options{Timing: "detailed", Threads: goruntime.GOMAXPROCS(0)})
			require.NoError(b, err)
			job, err := prepare(gpu, code, suite[name], Medium)
			require.NoError(b, err)
			var total runtime.Cost
			for b.Loop() {
				require.NoError(b, job.Run(b.Context(), func(d runtime.Dispatch) { total.Add(d.Cost) }))
			}
			require.NoError(b, gpu.Close())
			b.ReportMetric(float64(total.Instructions)/total.HostSeconds/1e6, "Minst/s")
			b.ReportMetric(total.ObserverSeconds/total.HostSeconds, "model-share")
			b.ReportMetric(float64(total.Instructions)/1e6, "Minst")
		})
	}
}
