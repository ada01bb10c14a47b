package interp_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/interp"
)

var leastNormal = math.Float32frombits(0x00800000) // a variable, so that the sums are done at run time

func TestResetFloatControlKeepsDenormalsAndRoundsToNearest(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	interp.ResetFloatControl()
	assert.Equal(t, uint32(0x00400000), math.Float32bits(leastNormal/2))
	assert.Equal(t, []float32{1, 1}, []float32{1 + leastNormal, 1 - leastNormal})
}
