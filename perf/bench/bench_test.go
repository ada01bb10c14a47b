package bench

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit"
)

func TestEveryConfigurationCountsTheSameWork(t *testing.T) {
	needJIT(t)
	var streamed []Case
	o := Options{Workloads: []string{"sgemm"}, Threads: []int{1, 2}, Size: examples.Small, Count: 2}
	report, err := Run(t.Context(), o, func(_ *Report, c Case) { streamed = append(streamed, c) })
	require.NoError(t, err)
	require.Len(t, report.Cases, 2*(len(jit.Hosts())+1))
	assert.Equal(t, report.Cases, streamed)
	for _, c := range report.Cases {
		// The small product is 128 by 192, with 48 terms, and each element is then scaled and added.
		assert.InEpsilon(t, 128*192*(2*48+3), c.Flops, 0.02, c.name())
		assert.Equal(t, report.Cases[0].Instructions, c.Instructions, c.name())
		assert.Len(t, c.Samples, 2)
		assert.Equal(t, c.Engine == "jit", c.CompileSeconds > 0, c.name())
		assert.Equal(t, c.Engine == "jit", c.JITShare > 0.9, c.name())
	}
}

func TestCancellingEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := Options{Workloads: []string{"saxpy", "reduce"}, Engines: []string{"interp"}, Threads: []int{1}, Size: examples.Small}
	report, err := Run(ctx, o, func(*Report, Case) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	assert.Len(t, report.Cases, 1)
}

func TestFlopsOfMnemonics(t *testing.T) {
	for mnemonic, want := range map[string]int{
		"v_add_f32": 1, "v_subrev_f32": 1, "v_mul_legacy_f32": 1, "v_pk_mul_f32": 2, "v_pk_fma_f32": 4,
		"v_fma_f32": 2, "v_fmac_f32": 2, "v_mac_f32": 2, "v_madak_f32": 2, "v_fmamk_f32": 2,
		"v_dual_fmac_f32::v_dual_mul_f32": 3, "v_dual_mov_b32::v_dual_add_f32": 1,
		"v_add_u32": 0, "v_fma_f64": 0, "v_max_f32": 0, "ds_add_f32": 0, "v_cmp_lt_f32": 0,
	} {
		assert.Equal(t, want, flopsOf(mnemonic), mnemonic)
	}
}

func TestFallbacksAreRankedAndLeaveOutCompiledCode(t *testing.T) {
	insts := []interp.Inst{{Inst: isa.Inst{Op: isa.SSetregB32}}, {Inst: isa.Inst{Op: isa.VMovrelsB32}}}
	var c census
	c.read(&interp.Batch{Counts: []interp.Stretch{{Insts: insts, Count: 10}}})
	c.read(&interp.Batch{Counts: []interp.Stretch{{Insts: insts[1:], Count: 15}}})
	c.read(&interp.Batch{Counts: []interp.Stretch{{Insts: insts[1:], Count: 5}}})
	c.read(&interp.Batch{Counts: []interp.Stretch{{Insts: insts[:1], Count: 60, Compiled: true}}})
	assert.Equal(t, []Fallback{{insts[1].Mnemonic(), 0.3}, {insts[0].Mnemonic(), 0.1}}, c.fallbacks(100))
}

func TestTheFormsOfAReport(t *testing.T) {
	c := Case{
		Workload: "saxpy", Engine: "jit", Host: "avx2", Threads: 2, Samples: []Sample{{1, 0.5}, {2, 0.25}},
		Instructions: 1e8, CompileSeconds: 0.002, JITShare: 0.99999, Fallbacks: []Fallback{{"s_setreg_b32", 0.00001}}, Flops: 1e9,
	}
	c.derive(16e9)
	report := Report{Schema: schema, GPU: "mi300a", Size: "medium", OS: "linux", Arch: "amd64", Cases: []Case{c}}

	stored, err := os.ReadFile("testdata/report-v1.json")
	require.NoError(t, err)
	encoded, err := json.Marshal(report)
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), string(encoded))

	assert.Regexp(t, `^saxpy +jit +avx2 +2 +250.00 +400.0 +2.50 +2.0 +99.99% +25.0% +s_setreg_b32 0.001%\n$`, c.TableRow())
	const name = "BenchmarkSaxpy/engine=jit/host=avx2/threads=2"
	assert.Equal(t, name+"\t1\t500000000 ns/op\t200000000 inst/s\t5 ns/inst\t12.5 peak-%\t2000000 compile-ns\t99.999 jit-%\n"+
		name+"\t2\t250000000 ns/op\t400000000 inst/s\t2.5 ns/inst\t25 peak-%\n", c.GoLines())
}
