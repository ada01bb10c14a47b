package bench

import (
	"sync"
	"time"
)

// fmaLoop is a loop of independent multiply-adds on the host's widest vectors.
type fmaLoop struct {
	run   func(rounds int, factor float32)
	flops int // of a round
}

// measurePeak returns the single-precision operations a second that so many threads can do
// together, or zero on a host without a loop.
func measurePeak(threads int) (peak float64) {
	const (
		trials = 5
		calls  = 100     // the scheduler cannot interrupt one
		rounds = 1 << 16 // about 0.2 ms
	)
	loop := hostLoop()
	if loop.run == nil {
		return 0
	}
	for range trials {
		var workers sync.WaitGroup
		began := time.Now()
		for range threads {
			workers.Go(func() {
				for range calls {
					loop.run(rounds, 0.001)
				}
			})
		}
		workers.Wait()
		peak = max(peak, float64(threads)*calls*rounds*float64(loop.flops)/time.Since(began).Seconds())
	}
	return peak
}
