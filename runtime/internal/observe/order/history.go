package order

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// history is where a wave has stored, and whether its registers still say so.
type history struct {
	stores    map[uint64]*pastStore // the last of each instruction, by PC
	constants constants
	clock     uint32 // counts instructions
	// changed is when each register was last written: the scalar ones, and then the vector ones.
	changed [isa.ScalarRegs + isa.VectorRegs]uint32
}

type pastStore struct {
	mem   isa.Memory
	time  uint32
	lanes uint64 // that are yet to be tainted
	addr  [interp.MaxLanes]uint64
}

func (h *history) noteStore(u *use) {
	if u.Global == 0 {
		return
	}
	if h.stores == nil {
		h.stores = map[uint64]*pastStore{}
	}
	if h.stores[u.pc] == nil {
		h.stores[u.pc] = new(pastStore)
	}
	*h.stores[u.pc] = pastStore{h.constants.fold(u.Mem), h.clock, u.Global, u.Addr}
}

func (h *history) noteWrites(in *isa.Inst) {
	if in.Op == isa.VDual {
		x, y := in.Dual()
		h.noteWrites(&x)
		h.noteWrites(&y)
		return
	}
	h.clock++
	h.constants.note(in)
	for _, op := range [...]*isa.Operand{&in.Dst, &in.Carry} {
		times := h.timesOf(op)
		for i := range times {
			times[i] = h.clock
		}
	}
}

func (h *history) timesOf(op *isa.Operand) []uint32 {
	switch op.Kind {
	case isa.Scalar:
		return h.changed[op.Reg:][:op.Dwords]
	case isa.Vector:
		return h.changed[isa.ScalarRegs+op.Reg:][:op.Dwords]
	default:
		return nil
	}
}

// repeats reports whether an access, made now, would overlap an earlier store.
func (h *history) repeats(earlier *pastStore, m *isa.Memory) bool {
	e := &earlier.mem
	if e.Addr != m.Addr || e.Index != m.Index || e.Base != m.Base || e.SOffset != m.SOffset ||
		e.Offset >= m.Offset+int32(m.Bytes) || m.Offset >= e.Offset+int32(e.Bytes) {
		return false
	}
	for _, op := range [...]*isa.Operand{&m.Addr, &m.Index, &m.Base, &m.SOffset} {
		for _, time := range h.timesOf(op) {
			if time > earlier.time {
				return false
			}
		}
	}
	return true
}

// constants is the vector registers that were last set to a literal. Compilers reach a uniform address
// through a scalar base and such a register, which they set afresh wherever it suits them.
type constants map[uint16]int32

func (c *constants) note(in *isa.Inst) {
	switch {
	case in.Op == isa.VDual:
		x, y := in.Dual()
		c.note(&x)
		c.note(&y)
	case in.Dst.Kind != isa.Vector:
	case in.Op == isa.VMovB32 && in.Src[0].Kind == isa.Const:
		if *c == nil {
			*c = constants{}
		}
		(*c)[in.Dst.Reg] = int32(in.Src[0].Value)
	default:
		for i := range uint16(in.Dst.Dwords) {
			delete(*c, in.Dst.Reg+i)
		}
	}
}

// fold moves a constant vector offset into the immediate one.
func (c *constants) fold(m isa.Memory) isa.Memory {
	if value, known := (*c)[m.Addr.Reg]; known && m.Addr.Kind == isa.Vector && m.Addr.Dwords == 1 {
		m.Addr, m.Offset = isa.Operand{}, m.Offset+value
	}
	return m
}
