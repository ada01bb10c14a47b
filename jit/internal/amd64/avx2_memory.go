package amd64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func (m avx2) access(n *ir.Node, dsts, args []codegen.Operand) {
	switch n.Op {
	case ir.Load:
		m.loadSlice(n, ymm(dsts[0].Reg), args[0])
	case ir.Store:
		if n.Parts != nil {
			m.storeParts(x86.AVEXTRACTI128, n, args, y15)
		} else {
			m.storeSlice(n.Memory, args[0], args[1], args[2])
		}
	case ir.Gather:
		m.checked(n, dsts, args, func() { m.gather(n.Memory, dsts, args) })
	case ir.Scatter:
		m.checked(n, nil, args, func() { m.scatterByLane(x86.AVEXTRACTI128, n, args) })
	case ir.Atomic:
		m.checked(n, dsts, args, func() { m.atomic(n, dsts, args) })
	default:
		m.fail("no access %v", n.Op)
	}
}

func (m avx2) loadSlice(n *ir.Node, dst arg, from codegen.Operand) {
	if n.Parts != nil {
		m.loadParts(x86.AVINSERTI128, n.Parts, dst, from)
		return
	}
	mem := n.Memory
	if mem.Bytes == 4 {
		m.load(dst, from)
		return
	}
	from.Broadcast = false
	src, extend := m.memory(from), narrowLoads[mem.Bytes].vector
	if mem.Broadcast {
		m.op(sized(mem.Bytes == 2, x86.AVPBROADCASTB, x86.AVPBROADCASTW), xmmOf(dst), src)
		src = xmmOf(dst)
	}
	m.op(sized(mem.Signed, extend[0], extend[1]), dst, src)
}

// storeSlice keeps masked stores, which many processors find slow, for slices that are partly active.
func (m avx2) storeSlice(mem *ir.Memory, to, mask, data codegen.Operand) {
	if isZero(mask) {
		return
	}
	var value arg
	if mem.Bytes == 4 {
		value = m.register(data, y15)
	} else {
		value = m.pack(data, mem.Bytes)
	}
	address, done := m.memory(to), m.label()
	if mask.Place != codegen.Immediate {
		m.maskBits(rcx, mask)
		m.op(x86.ACMPL, rcx, imm(1<<m.width-1))
		m.jump(x86.AJNE, m.aside(func() {
			m.op(x86.ATESTL, rcx, rcx)
			m.jump(x86.AJEQ, done)
			if mem.Bytes == 4 {
				m.op(x86.AVPMASKMOVD, address, ymm(mask.Reg), value)
			} else {
				m.storeNarrowLanes(mem.Bytes, address, value)
			}
			m.jump(obj.AJMP, done)
		}))
	}
	m.op(sized(mem.Bytes == 1, x86.AVMOVUPS, x86.AVMOVQ), address, value)
	m.bind(done)
}

// storeNarrowLanes stores the packed elements that rcx names, of which there must be one.
func (m avx2) storeNarrowLanes(bytes int, address, packed arg) {
	m.op(x86.AVMOVUPS, inFrame(frame.Scratch), packed)
	next := m.here()
	m.op(x86.ATZCNTL, rdx, rcx)
	m.op(x86.AMOVL, rax, inFrame(frame.Scratch).indexed(rdx, int16(bytes)))
	m.op(sized(bytes == 2, x86.AMOVB, x86.AMOVW), address.indexed(rdx, int16(bytes)), rax)
	m.op(x86.ABLSRL, rcx, rcx)
	m.jump(x86.AJNE, next)
}

// gather loads lane by lane, which few processors' VPGATHERDD beats.
func (m avx2) gather(mem *ir.Memory, dsts, args []codegen.Operand) {
	if mem.Records {
		m.gatherRecords(x86.AVINSERTI128, dsts, args)
		return
	}
	offsets := m.laneOffsets(args)
	base := m.pointer(args[ir.ArgBase].Pointer)
	for lane := range int32(m.width) {
		m.op(x86.AMOVLQSX, rdx, offsets.plus(4*lane))
		for i, to := range dsts {
			dst, address := ymm(to.Reg), at(base, int32(i*mem.Stride)).indexed(rdx, 1)
			switch {
			case to.Place == codegen.Absent:
			case lane == 0:
				m.op(x86.AVPBROADCASTD, dst, address)
			default:
				m.op(x86.AVPBROADCASTD, y15, address)
				m.op(x86.AVPBLENDD, dst, dst, y15, imm(1<<lane))
			}
		}
	}
	if unused := imm(int64(32 - 8*mem.Bytes)); mem.Bytes < 4 && dsts[0].Place != codegen.Absent {
		dst := ymm(dsts[0].Reg)
		m.op(x86.AVPSLLD, dst, dst, unused)
		m.op(sized(mem.Signed, x86.AVPSRLD, x86.AVPSRAD), dst, dst, unused)
	}
}
