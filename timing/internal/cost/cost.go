// Package cost says which unit an instruction needs, and for how long. It knows nothing of what
// the instruction computes.
package cost

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Class is the way in which an instruction is timed.
type Class uint8

// The classes.
const (
	Vector Class = iota
	Scalar
	Matrix
	Branch
	Idle // s_nop, s_sleep and hints
	Wait
	Barrier
	End
	CrossLane // goes through the LDS crossbar, but not its banks
	LDS
	ScalarMemory
	VectorMemory
	Invalidate // of the first-level vector cache
)

// Cost describes one instruction.
type Cost struct {
	Class  Class
	Cycles float64 // for which it holds its unit

	Writes, Atomic bool
	Coherent       bool // bypasses the caches above L2

	// Ordered marks what other waves or the clock can influence, or be influenced by.
	Ordered bool

	Signals Counter
	Limits  [Counters]uint8 // of a Wait: how many operations may stay outstanding
}

// Table prices the instructions of one program on one GPU.
type Table struct {
	GPU     *spec.GPU
	Program *interp.Program
}

// Of returns the cost of in. It is slow: keep the result.
func (t Table) Of(in *interp.Inst) Cost {
	name, _, _ := strings.Cut(in.Text(), " ")
	c := Cost{Class: classify(name, in), Cycles: float64(t.GPU.CU.IssueCycles)}
	generation := t.Program.Target.Generation
	switch c.Class {
	case Vector:
		c.Cycles = t.vectorCycles(name)
	case Matrix:
		c.Cycles = t.matrixCycles(name, in)
	case Idle:
		c.Cycles = t.idleCycles(name, in)
		c.Ordered = name == "s_sleep"
	case Wait:
		c.Limits = waitLimits(name, uint16(in.Imm), generation)
	case Scalar:
		c.Ordered = hasPrefix(name, "s_getreg", "s_sendmsg")
	case CrossLane, LDS, ScalarMemory, VectorMemory:
		c.Atomic = strings.Contains(name, "atomic") || c.Class == LDS && !containsAny(name, "read", "load", "write", "store")
		c.Writes = containsAny(name, "store", "write")
		c.Coherent = in.Mem.Coherent
		c.Ordered = c.Class != LDS && (c.Atomic || c.Coherent) || hasPrefix(name, "s_memtime", "s_memrealtime", "ds_gws")
		c.Signals = signalled(c.Class, c.Writes || c.Atomic && in.Dst.Kind == isa.None, generation)
	default:
	}
	return c
}

func classify(name string, in *interp.Inst) Class {
	switch {
	case hasPrefix(name, "v_mfma", "v_smfmac", "v_wmma", "v_swmmac") && shape.MatchString(name):
		return Matrix
	case hasPrefix(name, "v_"):
		return Vector
	case hasPrefix(name, "ds_swizzle", "ds_permute", "ds_bpermute"):
		return CrossLane
	case hasPrefix(name, "ds_"):
		return LDS
	case hasPrefix(name, "buffer_wbinvl1", "buffer_inv", "buffer_gl0_inv", "buffer_gl1_inv", "global_inv"):
		return Invalidate
	case hasPrefix(name, "global_", "flat_", "scratch_", "buffer_", "tbuffer_"):
		return VectorMemory
	case in.Mem.Space != isa.NoSpace || hasPrefix(name, "s_memtime", "s_memrealtime"):
		return ScalarMemory
	case hasPrefix(name, "s_waitcnt_depctr", "s_wait_alu", "s_nop", "s_sleep", "s_delay_alu", "s_clause", "s_barrier_signal"):
		return Idle
	case hasPrefix(name, "s_wait"):
		return Wait
	case name == "s_barrier" || name == "s_barrier_wait":
		return Barrier
	case hasPrefix(name, "s_endpgm"):
		return End
	case hasPrefix(name, "s_branch", "s_cbranch", "s_setpc", "s_swappc", "s_call"):
		return Branch
	}
	return Scalar
}

func (t Table) vectorCycles(name string) float64 {
	valu := &t.GPU.VALU
	lanes := valu.Lanes
	switch transcendental := hasPrefix(name, "v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"); {
	case transcendental && strings.Contains(name, "_f64"):
		lanes = min(valu.Transcendental, valu.F64/2)
	case transcendental:
		lanes = valu.Transcendental
	case strings.Contains(name, "_f64"):
		lanes = valu.F64
	case hasPrefix(name, "v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u64", "v_mad_i64", "v_mad_co_") &&
		!strings.Contains(name, "24"):
		lanes = valu.Multiply
	case hasPrefix(name, "v_dual_") && valu.DualIssue == 0:
		lanes /= 2
	case valu.DualIssue == 1 && t.Program.Lanes == interp.MaxLanes &&
		hasPrefix(name, "v_fma_f32", "v_fmac_f32", "v_add_f32", "v_sub_f32", "v_mul_f32"):
		lanes *= 2
	}
	return max(1, float64(t.Program.Lanes)/lanes)
}

// shape matches M, N, K and the input type at the end of a matrix instruction's name.
var shape = regexp.MustCompile(`_(\d+)x(\d+)x(\d+)(?:_\d+b)?_?([a-z]\w*)`)

func (t Table) matrixCycles(name string, in *interp.Inst) float64 {
	parts := shape.FindStringSubmatch(name)
	m, _ := strconv.Atoi(parts[1])
	n, _ := strconv.Atoi(parts[2])
	k, _ := strconv.Atoi(parts[3])
	input, rates := parts[4], &t.GPU.Matrix

	results := m * n
	if hasPrefix(name, "v_mfma") { // may compute several blocks at once
		results = int(in.Dst.Dwords) * t.Program.Lanes
	}
	if hasPrefix(name, "v_smfmac", "v_swmmac") { // half of A is zeros
		k /= 2
	}
	rate := rates.Bits8
	switch {
	case hasPrefix(input, "f64"):
		rate, results = rates.F64, results/2
	case hasPrefix(input, "f32"):
		rate = rates.F32
	case hasPrefix(input, "xf32"):
		rate = max(1, rates.F16/2)
	case hasPrefix(input, "f16"):
		rate = rates.F16
	case hasPrefix(input, "bf16"):
		rate = rates.BF16
	case hasPrefix(input, "iu4"), hasPrefix(input, "f8f6f4") && max(in.Src[0].Dwords, in.Src[1].Dwords) < 8:
		rate = rates.Bits4
	}
	return float64(2*results*k*t.GPU.CU.SIMDs) / float64(rate)
}

func (t Table) idleCycles(name string, in *interp.Inst) float64 {
	const sleepUnit = 64
	switch name {
	case "s_nop":
		return float64((int(in.Imm&15) + 1) * t.GPU.CU.IssueCycles)
	case "s_sleep":
		return float64(int(in.Imm&127)*sleepUnit + t.GPU.CU.IssueCycles)
	}
	return 0
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func containsAny(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
