package isa

// Flow says how an operation affects control flow. A basic block ends with any but FlowNone.
type Flow uint8

// The flows. Those that are not indirect go to the next instruction's address plus Inst.Imm.
const (
	FlowNone Flow = iota
	FlowJump
	FlowConditional
	FlowIndirect
	FlowCall // returns to the next instruction
	FlowIndirectCall
	FlowEnd
	FlowBarrier
)

// Flow returns the operation's effect on control flow.
func (op Op) Flow() Flow {
	switch op {
	case SBranch:
		return FlowJump
	case SCbranchScc0, SCbranchScc1, SCbranchVccz, SCbranchVccnz, SCbranchExecz, SCbranchExecnz, SCbranchCdbg,
		SSubvectorLoopBegin, SSubvectorLoopEnd:
		return FlowConditional
	case SSetpcB64, SRfeB64, SCbranchGFork, SCbranchIFork, SCbranchJoin:
		return FlowIndirect
	case SCallB64:
		return FlowCall
	case SSwappcB64:
		return FlowIndirectCall
	case SEndpgm:
		return FlowEnd
	case SBarrier:
		return FlowBarrier
	default:
		return FlowNone
	}
}

// Class is the kind of hardware that executes an instruction.
type Class uint8

// The classes.
const (
	ClassScalarALU Class = iota
	ClassScalarMemory
	ClassVectorALU
	ClassTranscendental // of every precision
	ClassF64
	ClassMatrix
	ClassLDS
	ClassVectorMemory // FLAT too, wherever its addresses lie
	ClassBranch       // s_endpgm too
	ClassWait
	ClassBarrier
	ClassMisc // nops, hints, sleeps, messages and exports

	// NumClasses is one more than the largest Class, for sizing tables.
	NumClasses
)

// Class returns the kind of hardware that executes the instruction.
func (in *Inst) Class() Class {
	switch op := in.Op; {
	case op >= VNop:
		return in.vectorClass()
	case op == SWaitcnt:
		return ClassWait
	case op == SBarrier:
		return ClassBarrier
	case op == Illegal, op == Export, op == Interpolate, op >= SNop && op <= STrap:
		return ClassMisc
	case op < SBranch:
		return ClassScalarALU
	case op <= SEndpgm:
		return ClassBranch
	case op <= SScratchStore, in.Mem.Space == Constant, in.Mem.Space == ConstantDesc:
		return ClassScalarMemory
	case in.Mem.Space == LDS:
		return ClassLDS
	default:
		return ClassVectorMemory
	}
}

func (in *Inst) vectorClass() Class {
	switch {
	case in.Op >= VMfma:
		return ClassMatrix
	case in.Op >= VExpF32 && in.Op <= VCosF16:
		return ClassTranscendental
	case in.Dst.Type == F64 || in.Src[0].Type == F64:
		return ClassF64
	default:
		return ClassVectorALU
	}
}

// NoWait stands in a Wait for a counter that is not waited for.
const NoWait = 0xff

// Wait holds the values to which an SWaitcnt waits for each counter to fall.
type Wait struct {
	VM     uint8 // vector loads, and before GFX10 stores too
	VS     uint8 // vector stores, from GFX10 on
	LGKM   uint8 // LDS, and before GFX12 scalar memory and messages too
	KM     uint8 // scalar memory and messages, from GFX12 on
	Export uint8
	Sample uint8 // samples and gathers, from GFX12 on
}

// Samples reports whether the operation goes through a sampler.
func (op Op) Samples() bool { return op == ImageSample || op == ImageGather }
