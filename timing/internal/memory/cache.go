// Package memory times accesses through the caches, the TLBs, DRAM and the links.
//
// An access is priced when it is issued: it updates the tags, books each resource on its way, and
// learns when it will complete. Nothing waits in a queue.
package memory

import (
	"math"
	"math/bits"
	"slices"
)

// entry is a cache line's tag, and when its data arrived or will arrive.
type entry struct {
	tag   uint32
	stamp uint32 // the low bits of a cycle, above dirtyBit
}

const (
	dirtyBit = 1
	// longestFill bounds how far ahead a stamp can lie; one further ahead has wrapped round.
	longestFill = 1 << 22
)

func (e *entry) setReady(cycle int64) { e.stamp = uint32(cycle)<<1 | e.stamp&dirtyBit }

// since returns how many cycles after cycle the data arrive. It is negative if they came before.
func (e *entry) since(cycle int64) int64 {
	return int64(int32(e.stamp&^dirtyBit-uint32(cycle)<<1) >> 1)
}

// ready returns the first cycle from now on at which the data are there.
func (e *entry) ready(now int64) int64 {
	if wait := e.since(now); wait > 0 && wait < longestFill {
		return now + wait
	}
	return now
}

// cache is set-associative tags. Each set is kept in order of use, the latest first.
type cache struct {
	entries    []entry
	sets, ways uint32
	scatter    bool   // strides of a power of two spread over all sets
	salt       uint32 // mixed into tags, so that changing it empties the cache
}

func newCache(lines, ways int, scatter bool) cache {
	return cache{entries: make([]entry, lines), sets: uint32(lines / ways), ways: uint32(ways), scatter: scatter}
}

func (c *cache) clear() { c.salt += 0x9E37_79B9 }

// spread maps line to one of n places. Each aligned run of n lines takes every place once, starting
// from a pseudo-random one.
func spread(line, n uint32) uint32 {
	run, place := line>>bits.TrailingZeros32(n), line&(n-1)
	if n&(n-1) != 0 {
		run, place = line/n, line%n
	}
	hash := run * 0x9E37_79B9
	hash = (hash ^ hash>>15) * 0x85EB_CA6B
	place += uint32(uint64(hash) * uint64(n) >> 32)
	if place >= n {
		place -= n
	}
	return place
}

func (c *cache) set(line uint32) []entry {
	var index uint32
	switch {
	case c.scatter:
		index = spread(line, c.sets)
	case c.sets&(c.sets-1) == 0:
		index = line & (c.sets - 1)
	default:
		index = line % c.sets
	}
	return c.entries[index*c.ways:][:c.ways]
}

// touch makes line the latest of its set, in place of the oldest if it was absent. A new entry is
// clean and ready now.
func (c *cache) touch(line uint32, now int64) (e *entry, hit bool) {
	set, tag := c.set(line), line^c.salt
	moved := entry{tag, uint32(now) << 1}
	for i := range set {
		set[i], moved = moved, set[i]
		if moved.tag == tag {
			set[0] = moved
			return &set[0], true
		}
	}
	return &set[0], false
}

// nearlyLost reports whether line is among the oldest eighth of its set.
func (c *cache) nearlyLost(line uint32) bool {
	set := c.set(line)
	return slices.ContainsFunc(set[len(set)-len(set)/8:], func(e entry) bool { return e.tag == line^c.salt })
}

// drop removes line.
func (c *cache) drop(line uint32) {
	set, tag := c.set(line), line^c.salt
	for i := range set {
		if set[i].tag == tag {
			copy(set[i:], set[i+1:])
			set[len(set)-1] = entry{tag: c.salt}
			return
		}
	}
}

// A tick is a fraction of a cycle, for resources that serve more than a line in one.
const tickBits = 12

func ticks(cycles float64) int64 { return int64(math.Ceil(cycles * (1 << tickBits))) }

// pipe is a resource of limited bandwidth. It holds the tick at which its backlog ends.
type pipe int64

// book adds service ticks of work that arrives at cycle now, and returns the cycle at which it starts.
func (p *pipe) book(now, service int64) int64 {
	start := max(int64(*p), now<<tickBits)
	*p = pipe(start + service)
	return start >> tickBits
}

// slots limits the misses in flight. They are freed in the order in which they were taken.
type slots struct {
	done []int64
	next int
}

func newSlots(n int) slots { return slots{done: make([]int64, n)} }

// take returns the cycle at which the next slot is free, for the caller to replace with its own.
func (s *slots) take() *int64 {
	slot := &s.done[s.next]
	if s.next++; s.next == len(s.done) {
		s.next = 0
	}
	return slot
}
