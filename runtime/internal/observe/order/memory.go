package order

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// mark is what is known of a byte of global memory, or a dword of LDS or scratch.
type mark uint8

const (
	tainted mark = 1 << iota // what it holds in the end depends on the order
	written                  // by the dispatch
	differs                  // and has yet to be explained

	// The remaining bits name the family of the atomics that have changed it.
	familyShift      = 3
	anyFamily   mark = 0xff >> familyShift << familyShift
)

// family returns the bits that an atomic has in common with those that commute with it, and whether
// it commutes with itself.
func family(m *isa.Memory) (bits mark, commutes bool) {
	op := m.Atomic
	if op == isa.AtomicSub {
		op = isa.AtomicAdd
	}
	switch op {
	case isa.AtomicAdd: // sums of floating-point numbers round
		commutes = m.Type == isa.U32 || m.Type == isa.I32 || m.Type == isa.U64 || m.Type == isa.I64
	case isa.AtomicMin, isa.AtomicMax, isa.AtomicAnd, isa.AtomicOr, isa.AtomicXor, isa.AtomicInc, isa.AtomicDec:
		commutes = true
	}
	return mark(op+1) << familyShift, commutes
}

// afterAtomic returns the mark of a place that an atomic has changed.
func (m mark) afterAtomic(in *isa.Inst) mark {
	bits, commutes := family(&in.Mem)
	if old := m & anyFamily; !commutes || old != 0 && old != bits {
		m |= tainted
	}
	return m&^anyFamily | bits
}

const pageSize = 4096

// Buffer is an allocation that the dispatch may touch.
type Buffer struct {
	interp.Range
	// Differing counts the bytes that Differs was told of, and Explained those of them that the order can have changed.
	Differing, Explained uint64

	pages     map[uint64]*[pageSize]mark
	scattered bool // the order decides where in it waves store
	overlaid  bool // and they do so on top of other stores, so that no byte is certain
}

// find returns nil for a byte that has no mark.
func (b *Buffer) find(addr uint64) *mark {
	if page := b.pages[addr/pageSize]; page != nil {
		return &page[addr%pageSize]
	}
	return nil
}

func (b *Buffer) at(addr uint64) *mark {
	if m := b.find(addr); m != nil {
		return m
	}
	if b.pages == nil {
		b.pages = map[uint64]*[pageSize]mark{}
	}
	b.pages[addr/pageSize] = new([pageSize]mark)
	return b.find(addr)
}

// Differs notes a byte that two runs of the dispatch have left differently.
func (b *Buffer) Differs(addr uint64) {
	*b.at(addr) |= differs
	b.Differing++
}

// certain reports whether only stores that happen in every order, with the same data, have written a byte.
func (m mark) certain() bool { return m&(written|tainted) == written }

// local is LDS or scratch, by dwords. Unlike global memory, a store can clear it.
type local struct {
	cells     map[uint64]cell
	scattered bool
}

type cell struct {
	mark
	barriers int // that the group had passed at its last atomic
}
