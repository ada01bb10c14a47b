package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

func TestAModuleOutsideTheCheckoutAddsAPolicyForAHIPProgram(t *testing.T) {
	testenv.Installed(t) // so that only the two main packages are left to build
	example, module := filepath.Join(testenv.Root(), "examples", "policy"), t.TempDir()
	testenv.WriteFile(t, module, "policy.go", readText(t, filepath.Join(example, "policy.go")))
	testenv.Run(t, "", "go", "-C", module, "mod", "init", "example.com/mine")
	t.Chdir(t.TempDir())
	testenv.Run(t, "", filepath.Join(testenv.Root(), "cmd", "with-policies"), module, "build")
	testenv.Run(t, "", "hipcc", "--offload-arch=gfx90a", "-O2", filepath.Join(example, "reread.hip"), "-o", "reread")

	// 12 MiB pass through an L2 of 8 MiB, which can keep two thirds at best.
	for policy, hitRate := range map[string]float64{"lru": 0, "bimodal": 0.6} {
		testenv.Run(t, "", "build/bin/wavejit", "exec", "--set", "l2.replacement="+policy, "--json", "out.json", "--", "./reread")
		dispatches := readRecord(t, "out.json").Dispatches
		assert.InDelta(t, hitRate, dispatches[len(dispatches)-1].Memory.L2.HitRate, 0.08, policy)
	}
}
