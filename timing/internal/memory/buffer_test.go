package memory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// read returns the cycles and the physical line of a first load from a page of host memory.
func read(t *testing.T, page uint64, overrides ...string) (cycles int64, line uint32) {
	gpu, err := spec.Load("mi300a", overrides...)
	require.NoError(t, err)
	space, system := memory.NewSpace(gpu), memory.New(gpu, memory.Whole(gpu))
	system.Stats = &memory.Stats{}
	b := space.Adopt(interp.Range{Start: page, End: page + 4096}, memory.Host)
	line = space.Line(b, page+640)
	cycles, _ = system.Ports[0].Vector(0, []memory.Request{{Buffer: b, Line: line}}, 1)
	return cycles, line
}

func TestHostMemoryCrossesTheLinkUnlessItIsUnified(t *testing.T) {
	const page = 0x7f00_0000_0000
	near, _ := read(t, page, "unified_memory=0", "host.latency_ns=0")
	far, _ := read(t, page, "unified_memory=0", "host.latency_ns=1000")
	unified, _ := read(t, page, "unified_memory=1", "host.latency_ns=1000")
	assert.EqualValues(t, 2096, far-near)
	assert.Less(t, unified, far)
}

func TestPhysicalLinesDoNotDependOnHostAddresses(t *testing.T) {
	_, first := read(t, 0x7f00_0000_0000)
	_, second := read(t, 0x5555_1234_5000)
	assert.Equal(t, first, second)
}

func TestArgumentsStayFreshWhenOnePointsIntoTheirPool(t *testing.T) {
	gpu, err := spec.Load("mi210")
	require.NoError(t, err)
	pool, arguments := interp.Range{Start: 1 << 30, End: 1<<30 + 1<<20}, interp.Range{Start: 1<<30 + 8192, End: 1<<30 + 8256}
	space := memory.NewSpace(gpu)
	space.Locate = func(addr uint64) (interp.Range, memory.Home) {
		if arguments.Holds(addr, 1) {
			return arguments, memory.Fresh
		}
		return pool, memory.Host
	}
	reserved := space.Reserve(pool, memory.Host)
	assert.Equal(t, memory.Fresh, space.Find(arguments.Start).Home)
	assert.Same(t, reserved, space.Find(pool.Start))
}
