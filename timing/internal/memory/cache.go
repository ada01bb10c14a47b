// Package memory times accesses through the caches, the TLBs, DRAM and the links.
//
// An access is priced when it is issued: it updates the tags, books each resource on its way, and
// learns when it will complete. Nothing waits in a queue.
package memory

import (
	"bytes"
	"fmt"
	"math"

	"github.com/wavejit/wavejit/timing/internal/hashing"
	"github.com/wavejit/wavejit/timing/policy"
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

func (e *entry) dirty() bool { return e.stamp&dirtyBit != 0 }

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

// cache is set-associative tags. Under LRU with few ways, each set is kept in order of use, the latest first.
// Otherwise lines stay in their ways, and a policy chooses among them.
type cache struct {
	entries    []entry
	sets, ways uint32
	salt       uint32 // mixed into the tags of sets in order, so that changing it empties the cache
	evicted    entry  // what the latest miss replaced
	indexing

	policy policy.Replacement // nil for sets in order
	prints []byte             // with a policy, a hash of each way's tag, or zero if it is empty
	filled int                // those that are not
}

// indexing is how a line finds its set.
type indexing struct {
	scatter bool  // strides of a power of two spread over all sets
	shift   uint8 // the cache sees one line in 1<<shift

	// Unless slicing is nil, it chooses among the slices, each of which has its own part of the sets.
	slicing policy.Mapping
	slices  uint32
}

func newCache(lines, ways int, replacement string, index indexing) cache {
	const mostInOrder = 16
	c := cache{entries: make([]entry, lines), sets: uint32(lines / ways), ways: uint32(ways), indexing: index}
	if c.slicing != nil && c.sets%c.slices != 0 {
		c.slicing = nil
	}
	if lines > 1 && (replacement != policy.LRU || ways > mostInOrder) {
		c.policy = policy.Replacements.Find(replacement)(policy.Cache{Sets: int(c.sets), Ways: ways})
		c.prints = make([]byte, lines)
	}
	return c
}

func (c *cache) clear() {
	if c.policy == nil {
		c.salt += 0x9E37_79B9
	}
	if c.filled > 0 {
		c.filled = 0
		clear(c.prints)
	}
}

func (c *cache) setOf(line uint32) uint32 {
	thinned := line >> c.shift
	switch {
	case c.slicing != nil:
		return hashing.Spread(thinned/c.slices, c.sets/c.slices)*c.slices + uint32(place(c.slicing, line, int(c.slices)))
	case c.scatter:
		return hashing.Spread(thinned, c.sets)
	case c.sets&(c.sets-1) == 0:
		return thinned & (c.sets - 1)
	default:
		return thinned % c.sets
	}
}

// place returns the one of n places that a mapping gives a line.
func place(mapping policy.Mapping, line uint32, n int) int {
	at := mapping.Place(uint64(line))
	if uint(at) >= uint(n) {
		panic(fmt.Sprintf("the mapping %T gave place %d of %d", mapping, at, n))
	}
	return at
}

// touch notes a use of line, and brings it in if it was absent. A new entry is clean and ready now.
func (c *cache) touch(line uint32, now int64) (e *entry, hit bool) {
	index := c.setOf(line)
	if c.policy != nil {
		return c.touchByPolicy(index, line, now)
	}
	set, tag := c.entries[index*c.ways:][:c.ways], line^c.salt
	moved := entry{tag, uint32(now) << 1}
	for i := range set {
		set[i], moved = moved, set[i]
		if moved.tag == tag {
			set[0] = moved
			return &set[0], true
		}
	}
	c.evicted = moved
	return &set[0], false
}

func printOf(line uint32) byte { return max(1, byte(line*0x9E37_79B9>>24)) }

func (c *cache) touchByPolicy(index, line uint32, now int64) (e *entry, hit bool) {
	first := int(index * c.ways)
	if way := c.find(index, line); way >= 0 {
		c.policy.Hit(int(index), way)
		return &c.entries[first+way], true
	}
	way := -1
	if c.filled < len(c.prints) {
		way = bytes.IndexByte(c.prints[first:][:c.ways], 0)
	}
	if c.evicted = (entry{}); way >= 0 {
		c.filled++
	} else {
		if way = c.policy.Victim(int(index)); uint(way) >= uint(c.ways) {
			panic(fmt.Sprintf("the replacement %T gave way %d of %d", c.policy, way, c.ways))
		}
		c.evicted = c.entries[first+way]
	}
	c.entries[first+way], c.prints[first+way] = entry{line, uint32(now) << 1}, printOf(line)
	c.policy.Fill(int(index), way, uint64(line))
	return &c.entries[first+way], false
}

// find returns the way of a set that holds line, or -1.
func (c *cache) find(index, line uint32) int {
	set := c.entries[index*c.ways:][:c.ways]
	if c.policy == nil {
		for way := range set {
			if set[way].tag == line^c.salt {
				return way
			}
		}
		return -1
	}
	prints, wanted := c.prints[index*c.ways:][:c.ways], printOf(line)
	for way := 0; ; way++ {
		skipped := bytes.IndexByte(prints[way:], wanted)
		if skipped < 0 {
			return -1
		}
		if way += skipped; set[way].tag == line {
			return way
		}
	}
}

// nearlyLost reports whether line is among the oldest eighth of a set that is in order.
func (c *cache) nearlyLost(line uint32) bool {
	return c.policy == nil && c.find(c.setOf(line), line) >= int(c.ways-c.ways/8)
}

// drop removes line from its set, unless it has been written since the cycle start, which it then reports.
func (c *cache) drop(index, line uint32, start int64) (written bool) {
	way, set := c.find(index, line), c.entries[index*c.ways:][:c.ways]
	switch {
	case way < 0:
	case set[way].dirty() && set[way].since(start) >= 0:
		return true
	case c.policy != nil:
		c.prints[int(index*c.ways)+way] = 0
		c.filled--
	default:
		copy(set[way:], set[way+1:])
		set[len(set)-1] = entry{tag: c.salt}
	}
	return false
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
