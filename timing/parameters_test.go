package timing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// small is a GPU with every level of cache, all of which the probes overflow or fill.
var small = []string{
	"compute_units=4", "dies=2", "icache.size=512", "icache.ways=2", "scache.size=512", "l1.size=4KiB",
	"gl1.size=16KiB", "gl1.shared_by=2", "l2.size=64KiB", "l3.size=256KiB", "tlb.page=16KiB", "tlb.l2_entries=32", "unified_memory=0",
	"power.limit_w=250",
}

// probe returns everything that the timing of a small GPU shows, with one more override.
func probe(t *testing.T, gpu string, overrides ...string) (seen []string) {
	r := open(t, runtime.Options{GPU: gpu, Timing: "detailed", Devices: 2, Set: slices.Concat(small, overrides)})
	defer r.Close()
	remote, err := r.Devices()[1].Alloc(64 * kib)
	require.NoError(t, err)
	out, data := r.alloc(mib), r.alloc(mib)
	records := []runtime.Dispatch{
		r.run("reread", 4, 256, out, data, 2*kib, 3), r.run("reread", 8, 256, out, data, 8*kib, 2),
		r.run("strided", 8, 256, out, data, 32), r.run("strided", 8, 256, out, data, 0), r.run("strided", 8, 256, out, data, 4),
		r.run("increment", 128, 128, data), r.run("increment", 64, 256, data), r.run("mfma16", 1, 64, out, 2),
		r.run("carried", 4, 8, out, 1),
		r.run("chase", 1, 1, out, r.chain(64*kib), 32), r.run("chase", 1, 1, out, r.chain(256*kib), 128),
		r.run("sum", 16, 256, out, remote), r.run("banks", 1, 64, out, 2, 2), r.run("shuffle_chain", 1, 64, out, 4),
		r.run("count", 1, 64, out, 0), r.run("fma32", 1, 64, out, 0.5, 2), r.run("fma64", 1, 64, out, 0.5, 2),
		r.run("mixed", 24, 256, out, data, 2), r.run("conflicts", 1, 1, out, data, data, 8), r.run("scalar_chase", 4, 64, out, data, 40),
	}
	for _, d := range records {
		seen = append(seen, fmt.Sprint(d.Cycles, d.Seconds, d.Occupancy, d.Memory, d.Joules))
	}
	g := r.Description()
	return append(seen, fmt.Sprint(g.Memory, g.MarkerSeconds(), g.IntervalSeconds(), g.CopySeconds(timing.HostLink, mib), g.CopySeconds(timing.PeerLink, mib),
		g.Occupancy(timing.Resources{WaveSize: 64, GroupSize: 64, VGPRs: 65, SGPRs: 100}),
		g.Occupancy(timing.Resources{WaveSize: 64, GroupSize: 64, LDSBytes: 20 * kib})))
}

func TestEveryParameterHasAnEffect(t *testing.T) {
	changed := map[string]string{
		"dies": "1", "compute_units": "2", "cu.pooled": "2", "cu.vgpr_granule": "64", "cu.sgprs_per_simd": "400", "valu.dual_issue": "1",
		"cu.vgpr_file": "256KiB", "lds.size": "32KiB", "icache.size": "16KiB", "scache.size": "8KiB", "l1.size": "16KiB", "gl1.size": "64KiB",
		"l2.size": "256KiB", "l3.size": "2MiB", "dram.size": "1GiB", "l1.line": "64", "l1.sector": "512", "tlb.page": "4KiB", "valu.latency": "9",
		"dram.read_efficiency": "0.01", "dram.write_efficiency": "0.01", "gl1.latency": "9",
		"command.wave_cycles": "9", "lds.latency": "999",
		"l1.replacement": "random", "gl1.replacement": "random", "l2.replacement": "random", "l3.replacement": "lru", "l2.prefetcher": "next-line",
		"l2.mapping": "hashed", "dram.mapping": "interleaved", "cu.scheduler": "oldest", "command.placement": "packed",
		"power.limit_w": "0", "l1.wide_lane": "64", "l1.tag_bank_cycles": "64", "dram.row": "512", "dram.row_cycle_ns": "999", "dram.write_at_eviction": "0", "l2.handover_ns": "9999",
	}
	base := probe(t, "mi300a")
	for _, key := range spec.Keys() {
		if slices.Contains([]string{"name", "product", "target", "unified_memory"}, key) || strings.HasPrefix(key, "matrix.") {
			continue // see the tests of packages memory and cost
		}
		if key == "pci_device" || key == "dram.bus_bits" {
			continue // only programs see them
		}
		value, found := changed[key]
		if !found {
			value = "1"
		}
		if strings.HasSuffix(key, "line_cycles") {
			value = "8"
		}
		assert.NotEqual(t, base, probe(t, "mi300a", key+"="+value), key)
	}
}
