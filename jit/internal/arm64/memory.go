package arm64

import (
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// NEON has no masked store and no gather, so those go lane by lane. Whole slices of global memory
// move by LD1 and ST1, since only they promise that another thread sees no dword torn.

func (m *machine) access(n *ir.Node, dsts, args []codegen.Operand) {
	switch mem := n.Memory; n.Op {
	case ir.Load:
		if n.Parts != nil {
			m.loadParts(n.Parts, vreg(dsts[0].Reg), args[0])
		} else {
			m.loadSlice(mem, vreg(dsts[0].Reg), args[0])
		}
	case ir.Store:
		if n.Parts != nil {
			m.storeParts(n, args[0], args[1], args[2])
		} else {
			m.storeSlice(mem, args[0], args[1], args[2])
		}
	case ir.Gather:
		m.checked(mem, dsts, args, func() { m.gather(mem, dsts, args) })
	case ir.Scatter:
		m.checked(mem, nil, args, func() { m.scatter(mem, args) })
	case ir.Atomic:
		m.checked(mem, dsts, args, func() { m.atomic(mem, dsts, args) })
	default:
		m.fail("no access %v", n.Op)
	}
}

func (m *machine) loadSlice(mem *ir.Memory, dst vreg, from codegen.Operand) {
	switch {
	case mem.Bytes == 4 && (mem.Broadcast || mem.Spaces&ir.Global == 0):
		m.load(dst, from)
	case mem.Broadcast:
		m.readExtended(mem.Bytes, mem.Signed, x0, m.memory(from))
		m.vectorUnary(vDup, dst, x0.field())
	default:
		m.vectorUnary([...]simd{1: vLdrWord, 2: vLdrLong, 4: vLd1}[mem.Bytes], dst, m.exact(m.memory(from)).field())
		if mem.Bytes == 1 {
			m.vectorUnary(either(mem.Signed, vUxtlBytes, vSxtlBytes), dst, dst)
		}
		if mem.Bytes < 4 {
			m.vectorUnary(either(mem.Signed, vUxtlHalves, vSxtlHalves), dst, dst)
		}
	}
}

func (m *machine) storeSlice(mem *ir.Memory, to, mask, data codegen.Operand) {
	if mask.Place == codegen.Immediate && mask.Imm == 0 {
		return
	}
	value, start, done := m.register(data, v30), m.exact(m.memory(to)), m.label()
	byLane := func() {
		m.eachLane(mask, func(lane int) {
			m.vectorUnary(vUmov.lane(lane), x0.field(), value)
			m.write(mem.Bytes, address{start, int64(lane * mem.Bytes)}, x0)
		})
	}
	m.findLanes(mask)
	if mem.Bytes < 4 {
		byLane()
		return
	}
	if mask.Place != codegen.Immediate {
		m.cmp(a64.ACMP, rLanes, imm(1<<width-1))
		m.jump(a64.ABNE, m.aside(func() {
			byLane()
			m.jump(a64.AB, done)
		}))
	}
	m.vectorUnary(vSt1, value, start.field())
	m.bind(done)
}

func (m *machine) loadParts(parts []int64, dst vreg, from codegen.Operand) {
	start := m.memory(from)
	for i, offset := range parts {
		m.read(8, x0, address{start.base, start.offset + offset})
		m.vectorUnary(vInsLong.lane(2*i), dst, x0.field())
	}
}

func (m *machine) storeParts(n *ir.Node, to, mask, data codegen.Operand) {
	done := m.label()
	if mask.Place != codegen.Immediate {
		m.branchOnVector(vreg(mask.Reg), false, done)
	} else if mask.Imm == 0 {
		return
	}
	value, start := m.register(data, v30), m.memory(to)
	for i, offset := range n.Parts {
		switch at := (address{start.base, start.offset + offset}); {
		case len(n.Parts) < width:
			m.vectorUnary(vUmovLong.lane(2*i), x0.field(), value)
			m.write(8, at, x0)
		case offset != ir.NoPart:
			m.vectorUnary(vUmov.lane(i), x0.field(), value)
			m.write(n.Memory.Bytes, at, x0)
		}
	}
	m.bind(done)
}

// findLanes sets rLanes, unless the mask is a constant.
func (m *machine) findLanes(mask codegen.Operand) {
	if mask.Place != codegen.Immediate {
		m.maskBits(rLanes, mask)
	}
}

// eachLane runs body for every lane if the mask is a constant, and else for those in rLanes.
func (m *machine) eachLane(mask codegen.Operand, body func(lane int)) {
	for lane := range width {
		next := m.label()
		if mask.Place != codegen.Immediate {
			m.jumpUnless(rLanes, lane, next)
		}
		body(lane)
		m.bind(next)
	}
}

// eachAddress is eachLane for a Gather, Scatter or Atomic, with the lane's address in rLane.
func (m *machine) eachAddress(args []codegen.Operand, body func(lane int)) {
	offsets := m.register(args[ir.ArgOffset], v30)
	base := m.pointer(args[ir.ArgBase].Pointer)
	m.eachLane(args[ir.ArgMask], func(lane int) {
		m.vectorUnary(vSmov.lane(lane), rLane.field(), offsets)
		m.op(a64.AADD, rLane, base, rLane.arg())
		body(lane)
	})
}

func callData(dword, lane int) address {
	return inFrame(frame.CallData + int32(dword*frame.VectorBytes+4*lane))
}

// pass puts a vector in the frame's Call.
func (m *machine) pass(to address, o codegen.Operand) { m.transfer(vStr, m.register(o, v31), to) }

func (m *machine) passData(args []codegen.Operand) {
	for i, data := range args[ir.ArgData:] {
		m.pass(callData(i, 0), data)
	}
}

// eachResult visits the results that are used.
func eachResult(dsts []codegen.Operand, visit func(dword int, dst vreg)) {
	for i, dst := range dsts {
		if dst.Place != codegen.Absent {
			visit(i, vreg(dst.Reg))
		}
	}
}

// checked emits a Gather, Scatter or Atomic around fast, which runs with rLanes set if the slice
// has active lanes and none is doubtful.
func (m *machine) checked(mem *ir.Memory, dsts, operands []codegen.Operand, fast func()) {
	done, args := m.label(), slices.Clone(operands)
	mask, doubtful := args[ir.ArgMask], args[ir.ArgDoubtful]
	slow := func() {
		m.pass(inFrame(frame.CallLow), args[ir.ArgLow])
		m.pass(inFrame(frame.CallHigh), args[ir.ArgHigh])
		m.passData(args)
		if mask.Place == codegen.Immediate {
			m.set(rLanes, int64(mask.Imm&(1<<width-1)))
		}
		m.write(4, inFrame(frame.CallMask), rLanes)
		m.write(4, inFrame(frame.CallSlice), rSlice)
		m.call(mem.Call)
		eachResult(dsts, func(dword int, dst vreg) { m.transfer(vLdr, dst, callData(dword, 0)) })
		m.jump(a64.AB, done)
	}
	if mask.Place != codegen.Immediate {
		m.findLanes(mask)
		m.jumpIf(a64.ACBZ, rLanes, done)
	} else if mask.Imm == 0 {
		return
	}
	switch {
	case mem.Interpreted:
		slow()
	case doubtful.Place != codegen.Immediate:
		m.branchOnVector(vreg(doubtful.Reg), true, m.aside(slow))
		fast()
	case doubtful.Imm == 0:
		fast()
	default:
		slow()
	}
	m.bind(done)
}

func (m *machine) gather(mem *ir.Memory, dsts, args []codegen.Operand) {
	m.eachAddress(args, func(lane int) {
		if mem.Records {
			m.loadRecord(dsts, lane)
			return
		}
		eachResult(dsts, func(dword int, dst vreg) {
			m.readExtended(mem.Bytes, mem.Signed && mem.Bytes < 4, x0, address{rLane, int64(dword * mem.Stride)})
			m.vectorUnary(vIns.lane(lane), dst, x0.field())
		})
	})
}

// loadRecord puts the record at rLane in its place among the results.
func (m *machine) loadRecord(dsts []codegen.Operand, lane int) {
	switch vector, first := ir.RecordPlace(lane, len(dsts)); {
	case dsts[vector].Place == codegen.Absent:
	case len(dsts) == 4:
		m.transfer(vLdr, vreg(dsts[vector].Reg), at(rLane, 0))
	default:
		m.read(8, x0, at(rLane, 0))
		m.vectorUnary(vInsLong.lane(first), vreg(dsts[vector].Reg), x0.field())
	}
}

func (m *machine) scatter(mem *ir.Memory, args []codegen.Operand) {
	m.passData(args)
	dwords := len(args[ir.ArgData:])
	m.eachAddress(args, func(lane int) {
		if mem.Records {
			vector, first := ir.RecordPlace(lane, dwords)
			for dword := 0; dword < dwords; dword += 2 {
				m.read(8, x1, callData(vector, first+dword))
				m.write(8, address{rLane, int64(4 * dword)}, x1)
			}
			return
		}
		for dword := range dwords {
			m.read(4, x0, callData(dword, lane))
			m.write(mem.Bytes, address{rLane, int64(dword * mem.Stride)}, x0)
		}
	})
}

// takePair joins two of a lane's dwords from the frame's Call. It uses x0.
func (m *machine) takePair(dst greg, dword, lane int) {
	m.read(4, dst, callData(dword, lane))
	m.read(4, x0, callData(dword+1, lane))
	m.op(a64.AORR, dst, dst, x0.shifted(a64.SHIFT_LL, 32))
}

// atomicOps gives the operation that each atomic applies, on unsigned and on signed numbers.
var atomicOps = map[isa.AtomicOp][2]ir.Op{
	isa.AtomicAdd: {ir.Add, ir.Add}, isa.AtomicSub: {ir.Sub, ir.Sub}, isa.AtomicMin: {ir.MinU, ir.MinS},
	isa.AtomicMax: {ir.MaxU, ir.MaxS}, isa.AtomicAnd: {ir.And, ir.And}, isa.AtomicOr: {ir.Or, ir.Or},
	isa.AtomicXor: {ir.Xor, ir.Xor},
}

// The registers of an atomic.
const (
	rOld, rNew, rDatum, rExpected = x0, x1, x2, x3
)

func (m *machine) atomic(mem *ir.Memory, dsts, args []codegen.Operand) {
	wide := mem.Type == isa.U64 || mem.Type == isa.I64
	take := func(dst greg, datum, lane int) {
		if wide {
			m.takePair(dst, 2*datum, lane)
		} else {
			m.read(4, dst, callData(datum, lane))
		}
	}
	m.passData(args)
	m.eachAddress(args, func(lane int) {
		take(rDatum, 0, lane)
		if mem.Atomic == isa.AtomicCmpSwap {
			take(rExpected, 1, lane)
		}
		m.update(mem, wide)
		eachResult(dsts, func(dword int, dst vreg) {
			if dword == 1 {
				m.op(a64.ALSR, rOld, rOld, imm(32))
			}
			m.vectorUnary(vIns.lane(lane), dst, rOld.field())
		})
	})
}

// update performs one lane's atomic.
func (m *machine) update(mem *ir.Memory, wide bool) {
	word := at(rLane, 0)
	if mem.Spaces&ir.Global == 0 { // only one thread ever touches a group's LDS
		m.read(sizeOf(wide), rOld, word)
		m.write(sizeOf(wide), word, m.combine(mem, wide))
		return
	}
	retry := m.here()
	m.unary(either[obj.As](wide, a64.ALDAXRW, a64.ALDAXR), rOld, word.arg())
	m.emit(either[obj.As](wide, a64.ASTLXRW, a64.ASTLXR), m.combine(mem, wide).arg(), 0, word.arg()).RegTo2 = int16(rFar)
	m.jumpIf(a64.ACBNZW, rFar, retry)
}

// combine returns the register in which it leaves what replaces rOld in memory.
func (m *machine) combine(mem *ir.Memory, wide bool) greg {
	ops, known := atomicOps[mem.Atomic]
	switch op := ops[either(mem.Type == isa.I32 || mem.Type == isa.I64, 0, 1)]; {
	case mem.Atomic == isa.AtomicSwap:
		return rDatum
	case mem.Atomic == isa.AtomicCmpSwap:
		m.cmp(scalarOp(ir.Cmp, wide), rOld, rExpected.arg())
		m.csel(rNew, a64.COND_EQ, rDatum, rOld)
	case !known:
		m.fail("no atomic %v", mem.Atomic)
	case op >= ir.MinS:
		m.cmp(scalarOp(ir.Cmp, wide), rOld, rDatum.arg())
		m.csel(rNew, conditions[firstWins[op]].code, rOld, rDatum)
	default:
		m.op(scalarOp(op, wide), rNew, rOld, rDatum.arg())
	}
	return rNew
}
