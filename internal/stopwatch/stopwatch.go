// Package stopwatch estimates the time spent in things that are too brief and too many to time each.
package stopwatch

import (
	"math/rand/v2"
	"time"
)

const (
	exact = 64 // the first laps, which are all timed
	oneIn = 32 // of those after them, on average
)

// Watch is ready to use when zero. It is for one goroutine, and one lap at a time.
type Watch struct {
	laps, skip int
	began      time.Time
}

// Start begins a lap.
func (w *Watch) Start() {
	if w.skip--; w.skip < 0 {
		w.began = time.Now()
	}
}

// Stop ends the lap, and returns the time that it stands for: mostly zero, and now and then that of many.
func (w *Watch) Stop() time.Duration {
	if w.skip >= 0 {
		return 0
	}
	return w.timed()
}

func (w *Watch) timed() time.Duration {
	spent := time.Since(w.began)
	if w.laps++; w.laps > exact {
		spent *= oneIn
	}
	if w.skip = 0; w.laps >= exact {
		w.skip = rand.IntN(2*oneIn - 1) // at random, so as not to fall in step with a loop
	}
	return spent
}
