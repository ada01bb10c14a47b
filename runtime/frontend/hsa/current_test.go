//go:build linux

package hsa_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/testenv"
)

func TestCurrentHSA(t *testing.T) {
	program, rocm := filepath.Join(t.TempDir(), "current"), testenv.Prefix(t, "WAVEJIT_TEST_ROCM6")
	testenv.Run(t, "", "gcc", "testdata/current.c", "-o", program, "-I"+rocm+"/include",
		filepath.Join(filepath.Dir(testenv.Installed(t)), "../lib/libwavejit.so"))

	t.Run("the newest HIP starts", func(t *testing.T) {
		for gpu, want := range map[string]string{
			"mi300a":    "gfx942:sramecc+:xnack-\ngfx9-4-generic:sramecc+:xnack-\n8192 bits, APU 1\n",
			"mi50":      "gfx906:sramecc+:xnack-\ngfx9-generic:xnack-\n4096 bits, APU 0\n",
			"mi210":     "gfx90a:sramecc+:xnack-\n4096 bits, APU 0\n",
			"rx7900xtx": "gfx1100\ngfx11-generic\n384 bits, APU 0\n",
		} {
			o := succeed(t, "--gpu "+gpu, program, "startup")
			assert.Equal(t, want, strings.ReplaceAll(o.stdout, "amdgcn-amd-amdhsa--", ""))
			assert.NotContains(t, o.stderr, "not supported")
		}
	})
	t.Run("ROCR_VISIBLE_DEVICES", func(t *testing.T) {
		all := strings.Fields(succeed(t, "--devices 4", program, "list").stdout)
		for list, want := range map[string][]int{
			"": {}, "2": {2}, "3,0": {3, 0}, "1,7,0": {1}, "1,1,0": {1}, "-1": {}, "GPU-": {}, all[1][:10]: {},
			strings.ToLower(all[3]) + ",0": {2, 0},
		} {
			uuids := all[:1:1]
			for _, index := range want {
				uuids = append(uuids, all[1+index])
			}
			assert.Equal(t, uuids, strings.Fields(succeed(t, "--devices 4 ROCR_VISIBLE_DEVICES="+list, program, "list").stdout), list)
		}
	})
	t.Run("what is unsupported is named once", func(t *testing.T) {
		o := succeed(t, "", program, "unsupported")
		assert.Equal(t, 1, strings.Count(o.stderr, "hsa_amd_spm_acquire is not supported"))
		assert.Equal(t, 1, strings.Count(o.stderr, "attribute 0xafff of hsa_agent_get_info is not supported"))
	})
	t.Run("virtual memory", func(t *testing.T) { succeed(t, "--set dram.size=64MiB", program, "virtual_memory") })
	t.Run("signals between processes", func(t *testing.T) {
		assert.Contains(t, succeed(t, "", program, "signals").stderr, "hsa_amd_ipc_signal_attach: the handle is not valid")
	})
	t.Run("groups of signals", func(t *testing.T) { succeed(t, "", program, "groups") })
	t.Run("notices of freeing", func(t *testing.T) { succeed(t, "", program, "notices") })
	t.Run("a late fork", func(t *testing.T) {
		assert.Contains(t, succeed(t, "", program, "late_fork").stderr, "forked after the GPU's first use")
	})
}

func testSharing(t *testing.T, program string) {
	o := succeed(t, "", program, "ipc", "ipc_while_running")
	assert.Contains(t, o.stderr, "the process that made it has freed the memory")
	assert.NotEqual(t, o.own()[0].Process, o.own()[len(o.own())-1].Process)
}
