package memory

import (
	"github.com/tidwall/btree"

	"github.com/wavejit/wavejit/interp"
)

// loans is ranges that may overlap or repeat, and their union. The zero value is empty.
type loans struct {
	count map[interp.Range]int
	union addressSet
	edges btree.Map[uint64, *edge] // by address
}

// edge is an address at which loans begin or end.
type edge struct {
	addr  uint64
	loans int // that begin or end here
	depth int // the loans that hold the addresses from here to the next edge
}

func (l *loans) add(r interp.Range) {
	if l.count == nil {
		l.count = map[interp.Range]int{}
	}
	l.count[r]++
	l.change(r, 1)
}

// remove undoes one add, and reports whether there was one.
func (l *loans) remove(r interp.Range) bool {
	if l.count[r] == 0 {
		return false
	}
	if l.count[r]--; l.count[r] == 0 {
		delete(l.count, r)
	}
	l.change(r, -1)
	return true
}

func (l *loans) change(r interp.Range, by int) {
	first, last := l.edgeAt(r.Start), l.edgeAt(r.End)
	for e := first; e.addr < last.addr; {
		next, _ := ceiling(&l.edges, e.addr+1)
		between := interp.Range{Start: e.addr, End: next.addr}
		if e.depth == 0 {
			l.union.add(between)
		}
		if e.depth += by; e.depth == 0 {
			l.union.remove(between)
		}
		e = next
	}
	for _, e := range []*edge{first, last} {
		if e.loans += by; e.loans == 0 {
			l.edges.Delete(e.addr)
		}
	}
}

func (l *loans) edgeAt(addr uint64) *edge {
	before, found := floor(&l.edges, addr)
	if found && before.addr == addr {
		return before
	}
	e := &edge{addr: addr}
	if found {
		e.depth = before.depth
	}
	l.edges.Set(addr, e)
	return e
}
