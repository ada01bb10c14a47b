//go:build linux

package hsa

import (
	"slices"

	"github.com/tidwall/btree"

	"github.com/wavejit/wavejit/interp"
)

// spanning is a value that is about a range of addresses.
type spanning interface {
	comparable
	span() interp.Range
}

// intervals finds values by their ranges, which may overlap. The zero value is empty.
type intervals[T spanning] struct {
	byStart btree.Map[uint64, []T]
	longest uint64
}

func (s *intervals[T]) add(value T) {
	r := value.span()
	s.byStart.Set(r.Start, append(s.startingAt(r.Start), value))
	s.longest = max(s.longest, r.End-r.Start)
}

func (s *intervals[T]) remove(value T) {
	start := value.span().Start
	if rest := slices.DeleteFunc(s.startingAt(start), func(v T) bool { return v == value }); len(rest) > 0 {
		s.byStart.Set(start, rest)
	} else {
		s.byStart.Delete(start)
	}
}

// startingAt returns the oldest first.
func (s *intervals[T]) startingAt(addr uint64) []T {
	values, _ := s.byStart.Get(addr)
	return values
}

// overlapping returns those that start lowest first.
func (s *intervals[T]) overlapping(r interp.Range) (found []T) {
	s.byStart.Ascend(r.Start-min(r.Start, s.longest), func(start uint64, values []T) bool {
		for _, v := range values {
			if start < r.End && v.span().End > r.Start {
				found = append(found, v)
			}
		}
		return start < r.End
	})
	return found
}
