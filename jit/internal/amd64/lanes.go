package amd64

import (
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Accesses that go lane by lane, in generated code or in the engine. Both take their operands from
// the frame's Call, and leave their results there.

func spill(offset int32) codegen.Operand {
	return codegen.Operand{Place: codegen.Spill, Offset: offset}
}

func callData(dword int) int32 { return frame.CallData + int32(dword*frame.VectorBytes) }

// checked emits a Gather, Scatter or Atomic around fast, which runs if the slice has active lanes
// and none is doubtful.
func (m *machine) checked(n *ir.Node, dsts, operands []codegen.Operand, fast func()) {
	done, args := m.label(), append([]codegen.Operand(nil), operands...)
	if doubtful := args[ir.ArgDoubtful]; doubtful.Place != codegen.Immediate || doubtful.Imm != 0 {
		slow := m.aside(func() {
			m.unit.Move(spill(frame.CallLow), args[ir.ArgLow])
			m.unit.Move(spill(frame.CallHigh), args[ir.ArgHigh])
			m.passData(args)
			m.op(x86.AMOVL, inFrame(frame.CallMask), rcx)
			m.op(x86.AMOVL, inFrame(frame.CallSlice), m.sliceOffset(rax))
			m.call(n.Memory.Call)
			m.takeResults(dsts)
			m.jump(obj.AJMP, done)
		})
		m.branchOnMask(doubtful, true, slow)
	}
	if !n.Memory.Interpreted {
		m.branchOnMask(args[ir.ArgMask], false, done)
		fast()
	}
	if n.Memory.Rising {
		m.prefetchAhead(args)
	}
	m.bind(done)
}

// prefetchAhead follows a gather, which has left its offsets in memory.
func (m *machine) prefetchAhead(args []codegen.Operand) {
	const distance, lanesToLine = 2048, 8
	offsets, base := m.placeOfOffsets(args), m.pointer(args[ir.ArgBase].Pointer)
	for lane := 0; lane < m.width; lane += lanesToLine {
		m.op(x86.AMOVLQSX, rdx, offsets.plus(int32(4*lane)))
		m.prefetch(at(base, distance).indexed(rdx, 1))
	}
}

// branchOnMask jumps if the mask has lanes, or if it has none.
func (m *machine) branchOnMask(mask codegen.Operand, hasLanes bool, to label) {
	switch {
	case mask.Place != codegen.Immediate:
		m.unit.testMask(mask)
		m.jump(sized(hasLanes, x86.AJEQ, x86.AJNE), to)
	case (mask.Imm != 0) == hasLanes:
		m.jump(obj.AJMP, to)
	}
}

// passData puts an access's data in the frame, and its mask in rcx.
func (m *machine) passData(args []codegen.Operand) {
	for i, data := range args[ir.ArgData:] {
		m.unit.Move(spill(callData(i)), data)
	}
	if mask := args[ir.ArgMask]; mask.Place == codegen.Immediate {
		m.op(x86.AMOVL, rcx, imm(int64(mask.Imm&(1<<m.width-1))))
	} else {
		m.unit.maskBits(rcx, mask)
	}
}

func (m *machine) takeResults(dsts []codegen.Operand) {
	for i, dst := range dsts {
		if dst.Place != codegen.Absent {
			m.unit.Move(dst, spill(callData(i)))
		}
	}
}

// laneOffsets puts the offsets of an access in memory, unless they are there, and returns where.
func (m *machine) laneOffsets(args []codegen.Operand) arg {
	place := m.placeOfOffsets(args)
	if place == inFrame(frame.CallLow) {
		m.unit.Move(spill(frame.CallLow), args[ir.ArgOffset])
	}
	return place
}

func (m *machine) placeOfOffsets(args []codegen.Operand) arg {
	if offsets := args[ir.ArgOffset]; offsets.Place == codegen.FrameRow || offsets.Place == codegen.Spill {
		return m.memory(offsets)
	}
	return inFrame(frame.CallLow)
}

// gatherRecords fills each result four dwords at a time, with one record or two.
func (m *machine) gatherRecords(insert obj.As, dsts, args []codegen.Operand) {
	offsets, base := m.laneOffsets(args), m.pointer(args[ir.ArgBase].Pointer)
	record := func(lane int) arg {
		m.op(x86.AMOVLQSX, rdx, offsets.plus(int32(4*lane)))
		return at(base, 0).indexed(rdx, 1)
	}
	for first := 0; first < m.width; first += 4 {
		for i, to := range dsts {
			if to.Place == codegen.Absent {
				continue
			}
			dst, quad := m.unit.operand(to), m.floats[0]
			if first == 0 {
				quad = reg(x86.REG_X0 + int16(to.Reg))
			}
			switch {
			case len(dsts) == 2:
				m.op(x86.AVMOVQ, quad, record(first+2*i))
				m.op(x86.AVMOVHPS, quad, quad, record(first+2*i+1))
			case first == 0:
				m.op(x86.AVMOVUPS, quad, record(i))
			default:
				quad = record(first + i)
			}
			if first > 0 {
				m.op(insert, dst, dst, quad, imm(int64(first/4)))
			}
		}
	}
}

// eachLane runs body for each active lane, of which there must be one. body gets the lane's
// address and the places of its data, of which a record has only the first, and may use rax. If it is
// brief, it is repeated instead of looped, which would branch on the mask. Inactive lanes then get an
// address in the frame.
func (m *machine) eachLane(mem *ir.Memory, args []codegen.Operand, brief bool, body func(address arg, data func(dword int) arg)) {
	var places [frame.MaxWidth]uint32 // of each lane's first dword, in the frame
	for lane := range places {
		vector, at := 0, lane
		if mem.Records {
			vector, at = ir.RecordPlace(lane, len(args[ir.ArgData:]))
		}
		places[lane] = uint32(callData(vector)) + uint32(4*at)
	}
	m.passData(args)
	base := args[ir.ArgBase].Pointer
	if masked := args[ir.ArgMask].Place != codegen.Immediate; brief && (!masked || mem.Stride == 4) {
		offsets, start, elsewhere := m.laneOffsets(args), m.pointer(base), inFrame(frame.Scratch)
		if masked {
			m.op(x86.ALEAQ, rax, elsewhere.plus(frame.VectorBytes))
			m.op(x86.AMOVQ, elsewhere, rax)
		}
		for lane := range int32(m.width) {
			address := at(start, 0).indexed(rdx, 1)
			m.op(x86.AMOVLQSX, rdx, offsets.plus(4*lane))
			if masked {
				m.op(x86.AADDQ, rdx, start)
				m.op(x86.ATESTL, rcx, imm(1<<lane))
				m.op(x86.ACMOVQEQ, rdx, elsewhere)
				address = at(rdx, 0)
			}
			body(address, func(dword int) arg { return inFrame(int32(places[lane]) + int32(dword*frame.VectorBytes)) })
		}
		return
	}
	m.unit.Move(spill(frame.CallLow), args[ir.ArgOffset])
	m.op(x86.AMOVQ, inFrame(frame.Scratch), m.pointer(base))
	next := m.here()
	m.op(x86.ATZCNTL, rdx, rcx)
	m.op(x86.AMOVLQSX, r12, inFrame(frame.CallLow).indexed(rdx, 4))
	m.op(x86.AADDQ, r12, inFrame(frame.Scratch))
	body(at(r12, 0), func(dword int) arg {
		if !mem.Records {
			return inFrame(callData(dword)).indexed(rdx, 4)
		}
		m.op(x86.AMOVL, rax, inFrame(m.layout.Constant(places[:]...)).indexed(rdx, 4))
		return inFrame(0).indexed(rax, 1)
	})
	m.op(x86.ABLSRL, rcx, rcx)
	m.jump(x86.AJNE, next)
}

// scatterRecords undoes gatherRecords, for a slice with all its lanes. It stores them in order.
func (m *machine) scatterRecords(extract obj.As, args []codegen.Operand) {
	offsets, data := m.laneOffsets(args), args[ir.ArgData:]
	base, quad := m.pointer(args[ir.ArgBase].Pointer), m.floats[0]
	for lane := range m.width {
		vector, first := ir.RecordPlace(lane, len(data))
		from, store := quad, x86.AVMOVUPS
		switch o := data[vector]; {
		case first%4 != 0: // the second record of the quad
		case o.Place == codegen.Vector && first > 0:
			m.op(extract, quad, m.unit.operand(o), imm(int64(first/4)))
		case o.Place != codegen.Vector:
			m.op(x86.AVMOVUPS, quad, m.memory(o).plus(int32(4*first)))
		}
		if data[vector].Place == codegen.Vector && first < 4 {
			from = reg(x86.REG_X0 + int16(data[vector].Reg))
		}
		if len(data) == 2 {
			store = sized(first%4 != 0, x86.AVMOVQ, x86.AVMOVHPS)
		}
		m.op(x86.AMOVLQSX, rdx, offsets.plus(int32(4*lane)))
		m.op(store, at(base, 0).indexed(rdx, 1), from)
	}
}

// needsFetching reports whether an operand is a broadcast, or lies in the guest's memory.
func needsFetching(o codegen.Operand) bool {
	return o.Place == codegen.Immediate || o.Place == codegen.Slot || o.Place == codegen.Guest
}

func (m *machine) scatterByLane(extract obj.As, n *ir.Node, args []codegen.Operand) {
	mem, dwords := n.Memory, len(args[ir.ArgData:])
	if mem.Records && args[ir.ArgMask].Place == codegen.Immediate && !slices.ContainsFunc(args[ir.ArgData:], needsFetching) {
		m.scatterRecords(extract, args)
		return
	}
	m.eachLane(mem, args, !mem.Sparse, func(address arg, data func(int) arg) {
		switch {
		case mem.Records && dwords == 4:
			m.op(x86.AVMOVUPS, m.floats[0], data(0))
			m.op(x86.AVMOVUPS, address, m.floats[0])
		case mem.Records:
			m.op(x86.AMOVQ, rax, data(0))
			m.op(x86.AMOVQ, address, rax)
		default:
			for dword := range dwords {
				m.op(x86.AMOVL, rax, data(dword))
				m.op([...]obj.As{1: x86.AMOVB, 2: x86.AMOVW, 4: x86.AMOVL}[mem.Bytes], address.plus(int32(dword*mem.Stride)), rax)
			}
		}
	})
}

// atomicOps gives the operation that each atomic applies, where that is a scalar one.
var atomicOps = map[isa.AtomicOp]ir.Op{
	isa.AtomicAdd: ir.Add, isa.AtomicSub: ir.Sub, isa.AtomicAnd: ir.And, isa.AtomicOr: ir.Or, isa.AtomicXor: ir.Xor,
}

func (m *machine) atomic(n *ir.Node, dsts, args []codegen.Operand) {
	mem := n.Memory
	shared := mem.Spaces&ir.Global != 0 // only one thread ever touches a group's LDS
	lock := func() {
		if shared {
			m.op(x86.ALOCK)
		}
	}
	op, simple := atomicOps[mem.Atomic]
	switch simple = simple && (mem.Type == isa.U32 || mem.Type == isa.I32); {
	case simple && len(dsts) == 0:
		m.eachLane(mem, args, !shared, func(address arg, data func(int) arg) {
			m.op(x86.AMOVL, rax, data(0))
			lock()
			m.op(scalarOp(op, false), address, rax)
		})
	case simple && op == ir.Add:
		m.eachLane(mem, args, false, func(address arg, data func(int) arg) {
			m.op(x86.AMOVL, rax, data(0))
			lock()
			m.op(x86.AXADDL, address, rax)
			m.op(x86.AMOVL, data(0), rax)
		})
	default:
		m.eachLane(mem, args, false, func(address arg, data func(int) arg) { m.update(mem, lock, address, data) })
	}
	m.takeResults(dsts)
}

// update performs any atomic for one lane, by compare-and-swap.
func (m *machine) update(mem *ir.Memory, lock func(), address arg, data func(int) arg) {
	wide := mem.Type == isa.U64 || mem.Type == isa.I64 || mem.Type == isa.F64
	value, saved := generals[0], inFrame(frame.Scratch+8)
	load := func(dst arg, datum int) {
		if !wide {
			m.op(x86.AMOVL, dst, data(datum))
			return
		}
		for half := range 2 {
			m.op(x86.AMOVL, dst, data(2*datum+half))
			m.op(x86.AMOVL, inFrame(frame.Scratch+16+4*int32(half)), dst)
		}
		m.op(x86.AMOVQ, dst, inFrame(frame.Scratch+16))
	}
	swap := func() {
		lock()
		m.op(sized(wide, x86.ACMPXCHGL, x86.ACMPXCHGQ), address, value)
	}
	m.op(x86.AMOVQ, saved, value)
	if mem.Atomic == isa.AtomicCmpSwap {
		load(value, 0)
		load(rax, 1)
		swap()
	} else {
		m.op(sized(wide, x86.AMOVL, x86.AMOVQ), rax, address)
		retry := m.here()
		load(value, 0)
		m.combine(mem, wide, value)
		swap()
		m.jump(x86.AJNE, retry)
	}
	m.op(x86.AMOVQ, value, saved)
	m.op(x86.AMOVL, data(0), rax)
	if wide {
		m.op(x86.ASHRQ, rax, imm(32))
		m.op(x86.AMOVL, data(1), rax)
	}
}

// combine turns value, the datum, into what replaces rax in memory.
func (m *machine) combine(mem *ir.Memory, wide bool, value arg) {
	if mem.Type == isa.F32 || mem.Type == isa.F64 {
		move := sized(wide, x86.AVMOVD, x86.AVMOVQ)
		m.op(move, m.floats[0], rax)
		m.op(move, m.floats[1], value)
		m.op(sized(wide, x86.AVADDSS, x86.AVADDSD), m.floats[0], m.floats[0], m.floats[1])
		m.op(move, value, m.floats[0])
		return
	}
	switch op := mem.Atomic; op {
	case isa.AtomicSwap:
	case isa.AtomicMin, isa.AtomicMax:
		extreme := ir.MinU
		if mem.Type == isa.I32 || mem.Type == isa.I64 {
			extreme = ir.MinS
		}
		if op == isa.AtomicMax {
			extreme += ir.MaxS - ir.MinS
		}
		m.op(sized(wide, x86.ACMPL, x86.ACMPQ), value, rax)
		m.op(conditions[secondWins[extreme]].move, value, rax)
	case isa.AtomicSub:
		m.op(sized(wide, x86.ANEGL, x86.ANEGQ), value)
		m.op(scalarOp(ir.Add, wide), value, rax)
	default:
		m.op(scalarOp(atomicOps[op], wide), value, rax)
	}
}
