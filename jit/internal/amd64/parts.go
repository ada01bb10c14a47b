package amd64

import (
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Loads and stores that have ir.Node.Parts. They go four lanes at a time: a quad.

// firstQuad returns the low 128 bits of a vector register.
func firstQuad(v arg) arg {
	if v.reg >= x86.REG_Z0 {
		return reg(v.reg - x86.REG_Z0 + x86.REG_X0)
	}
	return xmmOf(v)
}

func (m *machine) loadParts(insert obj.As, parts []int64, dst arg, from codegen.Operand) {
	start, each := m.memory(from), len(parts)*4/m.width
	m.loadQuad(firstQuad(dst), start, parts[:each])
	for i := 1; i < m.width/4; i++ {
		quad, places := m.floats[0], parts[i*each:][:each]
		if isWhole(places) {
			quad = start.plus(int32(places[0]))
		} else {
			m.loadQuad(quad, start, places)
		}
		m.op(insert, dst, dst, quad, imm(int64(i)))
	}
}

// isWhole reports whether the parts of a quad are two that lie together.
func isWhole(parts []int64) bool { return len(parts) == 2 && parts[1] == parts[0]+8 }

func (m *machine) loadQuad(quad, start arg, parts []int64) {
	switch first := start.plus(int32(parts[0])); {
	case isWhole(parts):
		m.op(x86.AVMOVUPS, quad, first)
	case len(parts) == 2:
		m.op(x86.AVMOVQ, quad, first)
		m.op(x86.AVMOVHPS, quad, quad, start.plus(int32(parts[1])))
	default:
		m.op(x86.AVMOVD, quad, first)
		for lane := 1; lane < len(parts); lane++ {
			m.op(x86.AVPINSRD, quad, quad, start.plus(int32(parts[lane])), imm(int64(lane)))
		}
	}
}

// storeParts may use scratch, which is not that of floats[0].
func (m *machine) storeParts(extract obj.As, n *ir.Node, args []codegen.Operand, scratch arg) {
	done := m.label()
	m.branchOnMask(args[1], false, done)
	value, each := m.unit.register(args[2], scratch), len(n.Parts)*4/m.width
	start := m.memory(args[0])
	for i := range m.width / 4 {
		parts, quad := n.Parts[i*each:][:each], firstQuad(value)
		if slices.Max(parts) == ir.NoPart {
			continue
		}
		if i > 0 {
			quad = m.floats[0]
			m.op(extract, quad, value, imm(int64(i)))
		}
		m.storeQuad(n.Memory.Bytes, start, parts, quad)
	}
	m.bind(done)
}

func (m *machine) storeQuad(bytes int, start arg, parts []int64, quad arg) {
	switch {
	case len(parts) == 4:
		for lane, offset := range parts {
			if offset != ir.NoPart {
				store := [...]obj.As{1: x86.AVPEXTRB, 2: x86.AVPEXTRW, 4: x86.AVPEXTRD}[bytes]
				m.op(store, start.plus(int32(offset)), quad, imm(int64(4*lane/bytes)))
			}
		}
	case isWhole(parts):
		m.op(x86.AVMOVUPS, start.plus(int32(parts[0])), quad)
	default:
		m.op(x86.AVMOVQ, start.plus(int32(parts[0])), quad)
		m.op(x86.AVMOVHPS, start.plus(int32(parts[1])), quad)
	}
}
