package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

// rocSOLVER's potf2 has this race, which hardware forgives.
func TestAllWavesReadBeforeTheFirstOverwrites(t *testing.T) {
	folder := t.TempDir()
	testenv.WriteFile(t, folder, "k.hsaco", testenv.OpenCL(t, "gfx942", `
		kernel void pivot(global volatile int *pivots) {
			global volatile int *pivot = pivots + get_group_id(0);
			int sum = 0;
			for (int i = 0; i < 100; i++) {
				int value = *pivot;
				if (get_local_id(0) == 0) *pivot = value + 1;
				sum += value;
				barrier(CLK_GLOBAL_MEM_FENCE);
			}
			if (sum != 99 * 100 / 2) __builtin_trap();
		}`))
	launch := launchIn(t, folder, `code = "k.hsaco"
		buffers.pivots = { type = "i32", count = 40 }
		launch = { kernel = "pivot", grid = 10240, group = 256, args = "pivots" }`)
	for _, engine := range []string{"jit", "interp"} {
		for _, timing := range []string{"off", "sampled", "detailed"} {
			ran := invoke(t.Context(), "run", "--engine", engine, "--timing", timing, launch)
			assert.Zero(t, ran.status, "%s, %s: %v", engine, timing, ran)
		}
	}
}
