//go:build rocm

package rocmtest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

func programOf(name string) string {
	return filepath.Join(testenv.Root(), "internal", "rocmtest", "testdata", name)
}

func TestTinygrad(t *testing.T) {
	onGPUs(t, []string{"mi300x"}, func(s *sample) {
		s.env = []string{
			"PYTHONPATH=" + s.tool("pypi", "tinygrad"), "HIP_PATH=/usr/lib/x86_64-linux-gnu/libamdhip64.so",
			"DEV=HIP::gfx942", // it misreads a target with features
		}
		if assert.Contains(s, s.must(s.exec("python3", programOf("transformer.py"), fmt.Sprint(*seed))), "agree on HIP") {
			s.passed++
		}
	})
}

func TestIREE(t *testing.T) {
	onGPUs(t, []string{"mi300x"}, func(s *sample) {
		if assert.Contains(s, s.must(s.exec("python3", programOf("attention.py"), s.tool("pypi", "iree"), fmt.Sprint(*seed))), "agree on HIP") {
			s.passed++
		}
	})
}
