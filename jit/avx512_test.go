//go:build linux && amd64

package jit

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/jit/internal/amd64"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/x86sim"
)

func init() {
	flag.BoolFunc("simulate", "test the AVX-512 back end in a simulator, in place of the host's", func(string) error {
		hosts = []*host{{name: "avx512", backend: amd64.AVX512, simulate: func(stub uint64, header *frame.Header) {
			x86sim.Call(stub, uint64(uintptr(unsafe.Pointer(header))))
		}}}
		return nil
	})
}

// TestSimulatedAVX512 keeps that back end tested on a host without it. Simulation is slow, so it takes
// only some of the tests unless -effort asks for more.
func TestSimulatedAVX512(t *testing.T) {
	if slices.Contains(Hosts(), "avx512") {
		t.Skip("the other tests run it")
	}
	t.Parallel()
	tests := "Chains|Tiles|EveryAccess"
	if *effort > 1 {
		tests += "|EveryMatrix|EveryCompiled|Random"
	}
	output := testenv.Run(t, "", os.Args[0], "-simulate", "-test.v", "-test.run", tests, fmt.Sprint("-test.short=", *effort == 1), fmt.Sprint("-seed=", *seed))
	assert.Contains(t, string(output), "--- PASS: TestEveryAccess/avx512")
}
