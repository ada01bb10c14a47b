package check

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
)

// Most loads are from buffers that their dispatch never writes, and so race with nothing. Each thread only
// lists the loads from such an input. It takes them to the shadow if the buffer is written after all, or
// once the lists outgrow both it and the dispatch's memory.

// allocation is one that a dispatch has touched.
type allocation struct {
	interp.Range
	shadowed atomic.Bool  // it is no longer taken for an input
	listed   atomic.Int64 // bytes
}

// input is one thread's view of an allocation.
type input struct {
	*allocation
	ended bool // its dispatch has
	lists []*loadList
}

// listedLoad has the addresses of a kept footprint from the line base, or else some of its list's offsets.
// base then has a bit for each lane that needs none, as it goes on from the one before.
type listedLoad struct {
	footprint           *footprint
	base                uint64
	group, pc           uint32
	phase, passed, tick uint32
	wave                uint8
	traits              traits
	lanes, bytes        uint8
}

type loadList struct {
	loads   []listedLoad
	offsets []uint32 // in the allocation
}

const listLoads, listOffsets = 128, 2048

var listPool = sync.Pool{New: func() any { return &loadList{loads: make([]listedLoad, 0, listLoads)} }}

// inputAt returns the thread's view of the allocation that has an address, or nil.
func (t *thread) inputAt(s *site, addr uint64) *input {
	if in := s.input; in != nil && !in.ended && addr-in.Start < in.End-in.Start {
		return in
	}
	r, found := t.work.System().Space.Table.Find(addr)
	if !found {
		return nil
	}
	if t.inputs[r] == nil {
		shared, known := t.allocations.LoadOrStore(r, &allocation{Range: r})
		if !known {
			t.allocated.Add(int64(r.End - r.Start))
		}
		t.inputs[r] = &input{allocation: shared.(*allocation)}
	}
	s.input = t.inputs[r]
	return s.input
}

// listFor returns a list with room for a load of the bytes from start to end, if they are in one input.
func (t *thread) listFor(s *site, start, end uint64) (*input, *loadList) {
	in := t.inputAt(s, start)
	if in == nil || end > in.End {
		return nil, nil
	}
	if in.shadowed.Load() {
		t.shadowInput(in)
		return nil, nil
	}
	if last := len(in.lists) - 1; last >= 0 {
		l := in.lists[last]
		if len(l.loads) < listLoads && len(l.offsets) <= listOffsets-interp.MaxLanes {
			return in, l
		}
		const least, most = 8 << 20, 1 << 30
		full := int64(int(unsafe.Sizeof(l.loads[0]))*len(l.loads) + 4*len(l.offsets))
		if own, all := in.listed.Add(full), t.listed.Add(full); own > int64(in.End-in.Start) && all > min(max(2*t.allocated.Load(), least), most) {
			t.shadowInput(in)
			return nil, nil
		}
	}
	l := listPool.Get().(*loadList)
	l.loads, l.offsets, in.lists = l.loads[:0], l.offsets[:0], append(in.lists, l)
	return in, l
}

func (l *loadList) add(g *group, w *wave, s *site) *listedLoad {
	l.loads = l.loads[:len(l.loads)+1]
	added := &l.loads[len(l.loads)-1]
	added.group, added.pc, added.phase, added.passed, added.tick = g.number, s.offset, w.arrived, w.passed, w.ticks
	added.wave, added.traits = w.index, g.standing(w)
	w.isEmpty = w.isEmpty && s.scalar
	return added
}

// listShaped reports whether a plain load with a kept footprint could be listed.
func (t *thread) listShaped(g *group, w *wave, s *site, f *footprint, base uint64) bool {
	_, l := t.listFor(s, base*lineBytes+f.start, base*lineBytes+f.end)
	if l != nil {
		added := l.add(g, w, s)
		added.footprint, added.base = f, base
	}
	return l != nil
}

// listLanes is listShaped for some lanes of any plain load.
func (t *thread) listLanes(g *group, w *wave, s *site, a *interp.Access, lanes uint64) bool {
	first := a.Addr[bits.TrailingZeros64(lanes)]
	in, l := t.listFor(s, first, first)
	if l == nil || !a.IsWhole() {
		return false
	}
	offsets, count := l.offsets, 0
	var furthest, next, goesOn uint64
	for rest := lanes; rest != 0; rest, count = rest&(rest-1), count+1 {
		offset := a.Addr[bits.TrailingZeros64(rest)%interp.MaxLanes] - in.Start
		if offset == next && count > 0 {
			goesOn |= 1 << count
		} else {
			offsets = append(offsets, uint32(offset))
		}
		furthest, next = max(furthest, offset), offset+uint64(a.Bytes)
	}
	if furthest > math.MaxUint32 || furthest+uint64(a.Bytes) > in.End-in.Start {
		return false
	}
	added := l.add(g, w, s)
	added.footprint, added.base, added.lanes, added.bytes = nil, goesOn, uint8(count), uint8(a.Bytes)
	l.offsets = offsets
	return true
}

// beforeWriting must precede a store or an update, so that the group's own loads come first in the shadow.
func (t *thread) beforeWriting(s *site, f *footprint, base uint64) {
	start, end := base*lineBytes+f.start, base*lineBytes+f.end
	if in := t.inputAt(s, start); in != nil && end <= in.End {
		t.shadowInput(in)
		return
	}
	for _, p := range f.pieces {
		for first, last := range eachRun(p.mask) {
			for _, at := range [...]int{first, last - 1} {
				if in := t.inputAt(s, (base+p.line)*lineBytes+uint64(at)); in != nil {
					t.shadowInput(in)
				}
			}
		}
	}
}

// shadowInput takes the thread's lists to the shadow. That has no store of their groups yet, so only what
// other groups did matters.
func (t *thread) shadowInput(in *input) {
	if !in.shadowed.Load() {
		in.shadowed.Store(true)
	}
	if len(in.lists) == 0 {
		return
	}
	bygone := group{waves: make([]wave, maxWaves)}
	var a interp.Access
	for _, l := range in.lists {
		offsets := l.offsets
		for _, load := range l.loads {
			u := touch{passed: load.passed, mark: mark{
				group: load.group, pc: load.pc, phase: load.phase, first: load.tick, last: load.tick, wave: load.wave, traits: load.traits,
			}}
			if load.footprint != nil {
				u.base, u.pieces = load.base, load.footprint.pieces
			} else {
				a.Bytes = int(load.bytes)
				for lane := range load.lanes {
					if load.base>>lane&1 != 0 {
						a.Addr[lane] = a.Addr[lane-1] + uint64(a.Bytes)
					} else {
						a.Addr[lane], offsets = in.Start+uint64(offsets[0]), offsets[1:]
					}
				}
				t.spelt.set(&a, run(0, uint64(load.lanes)), 0)
				u.pieces = t.spelt.pieces
			}
			t.touchGlobal(&bygone, &u)
		}
	}
	in.dropLists()
}

func (in *input) dropLists() {
	for _, l := range in.lists {
		listPool.Put(l)
	}
	in.lists = nil
}

// endInputs comes when no workgroup runs.
func (t *thread) endInputs() {
	for _, in := range t.inputs {
		if in.shadowed.Load() {
			t.shadowInput(in)
		}
		in.dropLists()
		in.ended = true
	}
	clear(t.inputs)
}
