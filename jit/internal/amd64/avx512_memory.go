package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func (m avx512) access(n *ir.Node, dsts, args []codegen.Operand) {
	switch n.Op {
	case ir.Load:
		m.loadSlice(n, zmm(dsts[0].Reg), args[0])
	case ir.Store:
		if n.Parts != nil {
			m.storeParts(x86.AVEXTRACTI32X4, n, args, z31)
		} else {
			m.storeSlice(n.Memory, args[0], args[1], args[2])
		}
	case ir.Gather:
		m.checked(n, dsts, args, func() { m.gather(n.Memory, dsts, args) })
	case ir.Scatter:
		m.checked(n, nil, args, func() { m.scatterByLane(x86.AVEXTRACTI32X4, n, args) })
	default:
		m.checked(n, dsts, args, func() { m.atomic(n, dsts, args) })
	}
}

func (m avx512) loadSlice(n *ir.Node, dst arg, from codegen.Operand) {
	if n.Parts != nil {
		m.loadParts(x86.AVINSERTI32X4, n.Parts, dst, from)
		return
	}
	mem := n.Memory
	if mem.Bytes == 4 {
		m.load(dst, from)
		return
	}
	ops := narrowLoads[mem.Bytes]
	from.Broadcast = false
	if mem.Broadcast {
		m.op(sized(mem.Signed, ops.scalar[0], ops.scalar[1]), rax, m.memory(from))
		m.op(x86.AVPBROADCASTD, dst, rax)
	} else {
		m.op(sized(mem.Signed, ops.vector[0], ops.vector[1]), dst, m.memory(from))
	}
}

func (m avx512) storeSlice(mem *ir.Memory, to, mask, data codegen.Operand) {
	var predicate arg
	done := m.label()
	if mask.Place == codegen.Mask {
		// A masked store to a page that is not yet there is very slow, even with no lane active.
		if predicate = kreg(mask); mem.Spaces == ir.Global {
			m.branchOnMask(mask, false, done)
		}
	}
	value := m.register(data, z31)
	m.op([...]obj.As{1: x86.AVPMOVDB, 2: x86.AVPMOVDW, 4: x86.AVMOVUPS}[mem.Bytes], m.memory(to), predicate, value)
	m.bind(done)
}

// gather loads lane by lane, which takes a third of the time of VPGATHERDD on AMD's processors.
func (m avx512) gather(mem *ir.Memory, dsts, args []codegen.Operand) {
	if mem.Records {
		m.gatherRecords(x86.AVINSERTI32X4, dsts, args)
		return
	}
	offsets, base := m.laneOffsets(args), m.pointer(args[ir.ArgBase].Pointer)
	for i, to := range dsts {
		if to.Place == codegen.Absent {
			continue
		}
		dst := zmm(to.Reg)
		m.gatherDwords(dst, at(base, int32(i*mem.Stride)), offsets)
		switch unused := int64(32 - 8*mem.Bytes); {
		case unused == 0:
		case mem.Signed:
			m.op(x86.AVPSLLD, dst, dst, imm(unused))
			m.op(x86.AVPSRAD, dst, dst, imm(unused))
		default:
			m.op(x86.AVPANDD, dst, dst, m.memory(codegen.Operand{Place: codegen.Immediate, Imm: 0xffffffff >> unused}))
		}
	}
}

func (m avx512) gatherDwords(dst, start, offsets arg) {
	for lane := range int32(m.width) {
		quad := m.floats[0]
		if lane < 4 {
			quad = firstQuad(dst)
		}
		m.op(x86.AMOVLQSX, rdx, offsets.plus(4*lane))
		if address := start.indexed(rdx, 1); lane%4 == 0 {
			m.op(x86.AVMOVD, quad, address)
		} else {
			m.op(x86.AVPINSRD, quad, quad, address, imm(int64(lane%4)))
		}
		if lane > 4 && lane%4 == 3 {
			m.op(x86.AVINSERTI32X4, dst, dst, quad, imm(int64(lane/4)))
		}
	}
}
