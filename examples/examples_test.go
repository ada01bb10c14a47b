package examples

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

// outcome is what must not depend on the engine or the threads.
type outcome struct {
	instructions uint64
	outputs      [sha256.Size]byte
}

// engines names the interpreter, and the best engine of this host.
var engines = []string{"interp", ""}

func open(t *testing.T, options runtime.Options) *runtime.GPU {
	t.Helper()
	options.Timing = "off"
	gpu, err := runtime.Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gpu.Close()) })
	return gpu
}

func runAndCheck(t *testing.T, job *Job) outcome {
	t.Helper()
	var cost runtime.Cost
	require.NoError(t, job.Run(t.Context(), func(d runtime.Dispatch) { cost.Add(d.Cost) }))
	require.NoError(t, job.Check())
	hash := sha256.New()
	for _, o := range job.outputs {
		hash.Write(o.buffer.Bytes())
	}
	return outcome{cost.Instructions, [sha256.Size]byte(hash.Sum(nil))}
}

func TestEnginesAndThreadsAgree(t *testing.T) {
	for _, gpu := range timing.Names() {
		for _, name := range Names() {
			t.Run(gpu+"/"+name, func(t *testing.T) {
				outcomes := map[outcome][]string{}
				for _, engine := range engines {
					for threads := 1; threads <= 2; threads++ {
						job, err := Prepare(open(t, runtime.Options{GPU: gpu, Engine: engine, Threads: threads, Check: threads == 1}), name, Small)
						require.NoError(t, err)
						got := runAndCheck(t, job)
						outcomes[got] = append(outcomes[got], fmt.Sprintf("%q on %d", engine, threads))
					}
				}
				assert.Len(t, outcomes, 1)
			})
		}
	}
}

func TestChecksNoticeAWrongElement(t *testing.T) {
	for _, name := range Names() {
		job, err := Prepare(open(t, runtime.Options{}), name, Small)
		require.NoError(t, err)
		require.Error(t, job.Check(), "%s before it has run", name)
		first := runAndCheck(t, job)
		job.outputs[0].buffer.Bytes()[4*5+2] ^= 0x10
		require.ErrorContains(t, job.Check(), "should be", name)
		second := runAndCheck(t, job)
		assert.Equal(t, first, second, "%s, run again", name)
	}
}
