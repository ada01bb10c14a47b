package hostmem

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// PaceCollector is for programs whose Go heap is all ours. That is mostly decoded code, which lasts, and
// the compiler's garbage, which does not grow with it. So a fixed headroom suits it better than Go's
// doubling, which collects a small heap too often and lets a large one waste memory. GOGC overrides it.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

func pace(struct{}) {
	const headroom, leastPercent, mostPercent = 24 << 20, 20, 400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/max(live[0].Value.Uint64(), 1), leastPercent), mostPercent)))
	runtime.AddCleanup(new(*int), pace, struct{}{}) // which runs after the next collection
}
