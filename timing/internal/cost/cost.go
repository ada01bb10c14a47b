// Package cost says which unit an instruction needs, and for how long. It knows nothing of what
// the instruction computes.
package cost

import (
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Class is the way in which an instruction is timed.
type Class uint8

// The classes. The first three name the units of a SIMD.
const (
	Vector Class = iota
	Scalar
	Matrix
	Branch
	Idle     // s_nop, s_sleep and hints
	Priority // s_setprio
	Wait
	Signal // of a split barrier
	Barrier
	End
	CrossLane // goes through the LDS crossbar, but not its banks
	LDS
	ScalarMemory
	VectorMemory
	Invalidate // of the first-level vector cache
	Writeback
	Classes
)

// Counter is one of a wave's counts of outstanding memory operations.
type Counter uint8

// The counters, as GFX12 has them. Earlier generations count scalar loads with LDS operations
// (lgkmcnt) and samples with loads (vmcnt), as those before GFX10 do stores.
const (
	Loads Counter = iota
	Stores
	Samples
	LDSOps
	ScalarLoads
	Counters
)

// Cost describes one instruction.
type Cost struct {
	Cycles int32 // for which it holds its unit
	Class  Class

	// Effort is the energy of a cycle of a Vector instruction, in parts of FullEffort.
	Effort uint8
	// Shares is the cycles for which a Matrix instruction also holds the vector unit.
	Shares uint16

	// Flops is the floating-point operations of all its lanes, or the operations of a matrix product.
	Flops int32

	Accesses       bool // it leaves an interp.Access
	Writes, Atomic bool
	Coherent       bool // bypasses the caches above L2

	Signals Counter
	Limits  [Counters]uint8 // of a Wait: how many operations may stay outstanding, or isa.NoWait
}

// FullEffort is that of two multiply-adds in each lane.
const FullEffort = 4

// Table prices the instructions of one program on one GPU.
type Table struct {
	GPU     *spec.GPU
	Program *interp.Program
}

// Of returns the cost of in.
func (t Table) Of(in *interp.Inst) Cost {
	c := Cost{Class: classify(in), Cycles: int32(t.GPU.CU.IssueCycles)}
	switch c.Class {
	case Vector:
		c.Cycles = int32(math.Ceil(float64(t.Program.Lanes) / t.vectorLanes(in)))
		c.Effort, c.Flops = effort(in), int32(t.Program.Lanes*flopsOfLane(&in.Inst))
	case Matrix:
		c.Cycles, c.Flops = t.matrixCycles(in), int32(matrixOperations(in))
		c.Shares = uint16(min(t.sharedCycles(in, c.Cycles), math.MaxUint16))
	case Idle:
		c.Cycles = t.idleCycles(in)
	case Wait:
		c.Limits = [Counters]uint8{in.Wait.VM, in.Wait.VS, in.Wait.Sample, in.Wait.LGKM, in.Wait.KM}
	case CrossLane, LDS, ScalarMemory, VectorMemory, Invalidate, Writeback:
		t.describeAccess(&c, in)
	default:
	}
	return c
}

func classify(in *interp.Inst) Class {
	switch in.Op {
	case isa.SEndpgm:
		return End
	case isa.SSetprio:
		return Priority
	case isa.SBarrierSignal, isa.SBarrierSignalIsfirst:
		return Signal
	case isa.DsSwizzleB32, isa.DsPermuteB32, isa.DsBpermuteB32:
		return CrossLane
	case isa.CacheInvalidate, isa.CacheWriteback:
		if in.Mem.Space == isa.Constant {
			return Scalar
		}
		if in.Op == isa.CacheWriteback {
			return Writeback
		}
		return Invalidate
	default:
	}
	return [isa.NumClasses]Class{
		isa.ClassScalarALU: Scalar, isa.ClassScalarMemory: ScalarMemory,
		isa.ClassVectorALU: Vector, isa.ClassTranscendental: Vector, isa.ClassF64: Vector,
		isa.ClassMatrix: Matrix, isa.ClassLDS: LDS, isa.ClassVectorMemory: VectorMemory,
		isa.ClassBranch: Branch, isa.ClassWait: Wait, isa.ClassBarrier: Barrier, isa.ClassMisc: Idle,
	}[in.Class()]
}

func (t Table) describeAccess(c *Cost, in *interp.Inst) {
	clock := in.Op == isa.SMemtime || in.Op == isa.SMemrealtime
	c.Accesses = !clock && (c.Class == LDS || c.Class == ScalarMemory || c.Class == VectorMemory)
	c.Atomic = in.Op == isa.Atomic || in.Op == isa.DsSrc2
	c.Writes = in.Op == isa.Store || in.Op == isa.StoreFormat || in.Op == isa.StoreFromLDS || in.Op == isa.SScratchStore
	c.Coherent = in.Mem.Coherent

	generation := t.Program.Target.Generation
	returnsNothing := c.Writes || c.Class == Writeback || c.Atomic && in.Dst.Kind == isa.None
	switch {
	case c.Class == ScalarMemory && generation >= isa.GFX12:
		c.Signals = ScalarLoads
	case c.Class <= ScalarMemory:
		c.Signals = LDSOps
	case returnsNothing && generation >= isa.GFX10:
		c.Signals = Stores
	case in.Op.Samples() && generation >= isa.GFX12:
		c.Signals = Samples
	}
}

// vectorLanes returns the lanes of in that a SIMD completes in a cycle.
func (t Table) vectorLanes(in *interp.Inst) float64 {
	valu := &t.GPU.VALU
	switch class := in.Class(); {
	case class == isa.ClassTranscendental && in.Dst.Type == isa.F64:
		return min(valu.Transcendental, valu.F64/2)
	case class == isa.ClassTranscendental:
		return valu.Transcendental
	case class == isa.ClassF64:
		return valu.F64
	}
	switch in.Op {
	case isa.VMulLoU32, isa.VMulHiU32, isa.VMulHiI32, isa.VMadU64U32, isa.VMadI64I32:
		return valu.Multiply
	case isa.VFmaF32, isa.VAddF32, isa.VSubF32, isa.VMulF32: // a wave64 uses both halves of a dual-issue SIMD
		return valu.Lanes * float64(1+valu.DualIssue)
	case isa.VDual:
		return valu.Lanes / float64(2-valu.DualIssue)
	default:
		return valu.Lanes
	}
}

func (t Table) idleCycles(in *interp.Inst) int32 {
	const sleepUnit = 64
	issue := int32(t.GPU.CU.IssueCycles)
	switch in.Op {
	case isa.SNop:
		return (in.Imm&15 + 1) * issue
	case isa.SSleep:
		return in.Imm&127*sleepUnit + issue
	case isa.SHint:
		return 0
	default:
		return issue
	}
}
