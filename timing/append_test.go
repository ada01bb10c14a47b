package timing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/timing"
)

func TestALongSumOfAnalysesKeepsMoving(t *testing.T) {
	const half = 10_000
	stalls := timing.Stalls{Issue: 100}
	sum := timing.Analysis{IPC: 1, Stalls: timing.Stalls{Issue: half * stalls.Issue}}
	for range half {
		sum.Append(&timing.Analysis{IPC: 2, Stalls: stalls})
	}
	assert.InDelta(t, 1.5, sum.IPC, 1e-9)
}
