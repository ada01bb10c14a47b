//go:build rocm

package rocmtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestTextures has a GPU of each generation, since each has descriptors of its own.
func TestTextures(t *testing.T) {
	targets := map[string]string{"r9nano": "gfx803", "mi210": "gfx90a", "rx6900xt": "gfx1030", "rx7900xtx": "gfx1100", "rx9070xt": "gfx1201"}
	onGPUs(t, someOf([]string{"rx9070xt", "rx7900xtx", "mi210", "rx6900xt", "r9nano"}), func(s *sample) {
		program := hipProgram{source: "runtime/frontend/hsa/testdata/textures.hip", options: []string{"--offload-arch=" + targets[s.gpu]}, folder: s.TempDir()}
		if assert.Regexp(s, `(?m)^ok$`, s.must(s.exec(program.path(s)))) {
			s.passed++
		}
	})
}
