package check

import (
	"math"
	"sync"
	"sync/atomic"
)

// traits say what an access did, and how it takes part in synchronisation.
type traits uint8

// The low bits are its kind.
const (
	reads traits = iota
	writes
	overwritten // it wrote a value that has been replaced by another since
	updates     // an atomic read-modify-write
	kindBits    = 3
)

const (
	atomicInGroup  traits = 4 << iota // a load or store that is atomic within its workgroup, or an update that is so only there
	atomicOnDevice                    // a store that is atomic for all, or an update that waits for a store
	afterSignal                       // its wave had heard from another workgroup
	afterAcquire                      // and had then invalidated its caches
	afterRelay                        // it had heard from another wave of its group
	second                            // another workgroup had done the same to those bytes
)

func (t traits) kind() traits { return t & kindBits }

// mark is what one instruction of one wave did to some bytes of a line, between two barriers.
type mark struct {
	mask        uint64
	group, pc   uint32 // the workgroup's number, and the offset in the code
	phase       uint32 // the barriers at which the wave had arrived
	first, last uint32 // the wave's ticks
	next        uint16
	wave        uint8
	traits      traits
}

// needsRelease reports whether other workgroups see an access only after a fence.
func (m *mark) needsRelease() bool {
	kind := m.traits.kind()
	return kind != reads && kind != updates && m.traits&atomicOnDevice == 0
}

// continues reports whether m only repeats what earlier did, to other bytes.
func (m *mark) continues(earlier *mark) bool {
	return m.pc == earlier.pc && m.wave == earlier.wave && m.group == earlier.group && m.phase == earlier.phase && m.traits == earlier.traits
}

const (
	pageLines = 64
	pageBytes = pageLines * lineBytes
)

// lineState begins a line's list of marks: enough of them that any access which races with one that came
// before races with one that is listed.
type lineState struct {
	// settled has the bytes that two workgroups have read and none has written, so that another read
	// changes nothing. It alone may be loaded without the page's lock.
	settled uint64

	touched, changed uint64 // the bytes that have had any mark, and any that is not a read's
	head             uint16
	groups           [3]uint16 // a bit for each workgroup that has had a mark, which many share
}

// mayHave reports whether a workgroup may have a mark in the list. It spares walking a long one.
func (l *lineState) mayHave(group uint32) bool { return l.groups[group/16%3]>>(group%16)&1 != 0 }

type page struct {
	sync.Mutex
	marks  []mark // the first is not used
	free   uint16
	values *[pageLines]line // what the latest writes left
	lines  [pageLines]lineState
}

var pagePool = sync.Pool{New: func() any { return &page{marks: make([]mark, 1, 1+pageLines)} }}

func (p *page) clear() {
	clear(p.lines[:])
	p.marks, p.free = p.marks[:1], 0
}

func (l *lineState) isSettled(mask uint64) bool { return mask&^atomic.LoadUint64(&l.settled) == 0 }

// add puts m in a line's list, for some bytes.
func (p *page) add(at int, m *mark, mask uint64) {
	const mostCompared = 4
	l := &p.lines[at]
	if l.touched |= mask; m.traits.kind() != reads {
		l.changed |= mask
	}
	mayContinue := l.mayHave(m.group)
	l.groups[m.group/16%3] |= 1 << (m.group % 16)
	for i, left := l.head, mostCompared; mayContinue && i != 0 && left > 0; i, left = p.marks[i].next, left-1 {
		if earlier := &p.marks[i]; m.continues(earlier) {
			earlier.mask, earlier.last = earlier.mask|mask, max(earlier.last, m.last)
			return
		}
	}
	i := p.free
	switch {
	case i != 0:
		p.free, p.marks[i] = p.marks[i].next, *m
	case len(p.marks) <= math.MaxUint16:
		i, p.marks = uint16(len(p.marks)), append(p.marks, *m)
	default:
		return
	}
	p.marks[i].mask, p.marks[i].next, l.head = mask, l.head, i
}

// prune frees the marks of a line that have no bytes left.
func (p *page) prune(at int) {
	for link := &p.lines[at].head; *link != 0; {
		if i, m := *link, &p.marks[*link]; m.mask == 0 {
			*link, m.next, p.free = m.next, p.free, i
		} else {
			link = &m.next
		}
	}
}

// store notes the values of a write.
func (p *page) store(at int, data *line, mask uint64) {
	if p.values == nil {
		p.values = new([pageLines]line)
	}
	p.values[at].take(data, mask)
}

// shadow has the pages of global memory that a dispatch has touched. It is safe for concurrent use.
type shadow [16]struct {
	sync.Mutex
	pages map[uint64]*page
}

func (s *shadow) page(number uint64) *page {
	shard := &s[number/64%uint64(len(s))]
	shard.Lock()
	defer shard.Unlock()
	p := shard.pages[number]
	if p == nil {
		if shard.pages == nil {
			shard.pages = map[uint64]*page{}
		}
		p = pagePool.Get().(*page)
		p.clear()
		shard.pages[number] = p
	}
	return p
}

func (s *shadow) release() {
	for i := range s {
		for _, p := range s[i].pages {
			pagePool.Put(p)
		}
		s[i].pages = nil
	}
}

// pageCache spares one thread the locks of a shadow.
type pageCache [1 << 12]struct {
	number uint64
	of     *shadow
	page   *page
}

func (c *pageCache) page(s *shadow, number uint64) *page {
	entry := &c[(number+number>>12*97)%uint64(len(c))] // large buffers begin alike
	if entry.number != number || entry.of != s {
		entry.number, entry.of, entry.page = number, s, s.page(number)
	}
	return entry.page
}
