package stopwatch

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheLapsAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Watch
		var sum time.Duration
		for lap := 1; lap <= 100_000; lap++ {
			w.Start()
			time.Sleep(time.Microsecond)
			if sum += w.Stop(); lap == exact {
				assert.Equal(t, exact*time.Microsecond, sum)
			}
		}
		assert.InEpsilon(t, 0.1, sum.Seconds(), 0.1)
	})
}
