//go:build linux && amd64

package jit

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

// TestNEON runs this package's tests for arm64. Emulation is slow, so it takes fewer processors
// unless -effort asks for more.
func TestNEON(t *testing.T) {
	t.Parallel()
	output := testenv.Run(t, "", "env", "GOARCH=arm64", "CGO_ENABLED=0", "go", "test", "-v", "-timeout=0",
		"-exec", testenv.Tool(t, "qemu-aarch64"), fmt.Sprint("-short=", *effort == 1), ".",
		fmt.Sprint("-effort=", *effort), fmt.Sprint("-seed=", *seed))
	assert.Contains(t, string(output), "--- PASS: TestRandomPrograms/neon")
}
