package memory

import (
	"github.com/tidwall/btree"

	"github.com/wavejit/wavejit/interp"
)

// floor returns the value whose key is the greatest that is at most key.
func floor[V any](m *btree.Map[uint64, V], key uint64) (value V, found bool) {
	m.Descend(key, func(_ uint64, v V) bool {
		value, found = v, true
		return false
	})
	return value, found
}

// ceiling returns the value whose key is the least that is at least key.
func ceiling[V any](m *btree.Map[uint64, V], key uint64) (value V, found bool) {
	m.Ascend(key, func(_ uint64, v V) bool {
		value, found = v, true
		return false
	})
	return value, found
}

// addressSet is a set of addresses, kept as ranges of which no two touch. The zero value is empty.
type addressSet struct {
	byStart btree.Map[uint64, interp.Range]
	bySize  *btree.BTreeG[interp.Range]
}

func smaller(a, b interp.Range) bool {
	sizeA, sizeB := a.End-a.Start, b.End-b.Start
	return sizeA < sizeB || sizeA == sizeB && a.Start < b.Start
}

func (s *addressSet) insert(r interp.Range) {
	if s.bySize == nil {
		s.bySize = btree.NewBTreeGOptions(smaller, btree.Options{NoLocks: true})
	}
	if r.Start < r.End {
		s.byStart.Set(r.Start, r)
		s.bySize.Set(r)
	}
}

func (s *addressSet) drop(r interp.Range) {
	s.byStart.Delete(r.Start)
	s.bySize.Delete(r)
}

// holding returns the range that holds addr.
func (s *addressSet) holding(addr uint64) (interp.Range, bool) {
	if r, _ := floor(&s.byStart, addr); r.Holds(addr, 1) {
		return r, true
	}
	return interp.Range{}, false
}

// smallest returns the lowest of the smallest ranges that have at least size bytes.
func (s *addressSet) smallest(size uint64) (fit interp.Range, found bool) {
	if s.bySize != nil {
		s.bySize.Ascend(interp.Range{End: size}, func(r interp.Range) bool {
			fit, found = r, true
			return false
		})
	}
	return fit, found
}

// add takes addresses of which none is in the set.
func (s *addressSet) add(r interp.Range) {
	if before, ok := s.holding(r.Start - 1); ok {
		s.drop(before)
		r.Start = before.Start
	}
	if after, ok := s.holding(r.End); ok {
		s.drop(after)
		r.End = after.End
	}
	s.insert(r)
}

// remove does nothing, and returns false, unless all the addresses are in the set.
func (s *addressSet) remove(r interp.Range) bool {
	around, ok := s.holding(r.Start)
	if !ok || !around.Holds(r.Start, r.End-r.Start) {
		return false
	}
	s.drop(around)
	s.insert(interp.Range{Start: around.Start, End: r.Start})
	s.insert(interp.Range{Start: r.End, End: around.End})
	return true
}
