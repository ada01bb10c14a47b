package memory

import (
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Shape is the part of a GPU that a System serves.
type Shape struct {
	Processors, Dies int

	// Share is the part of the GPU's work, and so of its shared bandwidth, that a miniature stands for.
	// It is zero for the whole GPU.
	Share float64
}

// Whole is the shape of all of gpu.
func Whole(gpu *spec.GPU) Shape { return Shape{Processors: gpu.Processors(), Dies: gpu.ActiveDies()} }

// arrays returns how many of the GPU's GL1 caches one of the shape's stands for, in bandwidth and in size.
func (s Shape) arrays(gpu *spec.GPU) float64 {
	if s.Share == 0 {
		return 1
	}
	return s.Share * float64((gpu.ComputeUnits+gpu.GL1.SharedBy-1)/gpu.GL1.SharedBy)
}

// Level counts the line requests that reach one level.
type Level struct{ Accesses, Hits uint64 }

// Stats counts what one dispatch asked of the memory system.
type Stats struct {
	ICache, SCache, L1, GL1, L2, L3, TLB Level

	DRAMReads, DRAMWrites uint64 // lines
	WriteBacks            uint64 // of L2
	HostLines, PeerLines  uint64
	Walks, Atomics        uint64

	AtomicWait  int64 // cycles that atomics waited for others on their line
	LongestLock int64 // in a miniature, the most ticks for which they held one
}

// Port is the first-level caches of one compute unit.
type Port struct {
	system         *System
	die            *die
	l1, tlb        cache
	icache, scache *cache
	gl1            *arrayCache
	misses         slots
	free           int64 // the tick at which L1 can begin another instruction
}

type arrayCache struct {
	cache
	pipe pipe
}

type die struct {
	l2, tlb cache
	banks   []bank
}

type lineLock struct {
	pipe
	held int64 // ticks, in a miniature
}

type bank struct {
	pipe   pipe
	misses slots
}

// System is the memory side of a GPU, or of a miniature of one. Its contents outlive a dispatch.
type System struct {
	Stats *Stats
	Ports []Port // by compute unit

	// Guess, if set, stands in for the tags of L2 and L3.
	Guess *Guess

	gpu   *spec.GPU
	dies  []die
	l3    cache
	start int64 // of the dispatch

	l3Pipes, dramPipes []pipe
	linkPipes          [Fresh]pipe
	lineLocks          []lineLock // serialise atomics, by a hash of the line

	// Of a miniature: L2's banks, as lines that many workgroups share load them.
	hotBanks []pipe
	drained  int64

	manyDies  bool
	pageShift int // from a line to its page
	latency   latencies
	service   services
}

// latencies are in cycles.
type latencies struct {
	l1, gl1, l2, l3, dram, tlb, walk int64
	link                             [Fresh]int64
}

// services are the ticks for which a line holds each resource.
type services struct {
	l1, l1Fill, gl1, l2, l3, dramRead, dramWrite, atomic int64
	link                                                 [Fresh]int64

	// For a miniature: the real service of one bank of L2, and of the channel that an atomic needs.
	oneBank, oneChannel int64
}

const (
	tlbWays   = 8
	lineLocks = 1 << 12
)

// New returns a System with empty caches.
func New(gpu *spec.GPU, shape Shape) *System {
	line := float64(gpu.L1.Line)
	s := &System{gpu: gpu, manyDies: gpu.ActiveDies() > 1, pageShift: bits.TrailingZeros64(uint64(gpu.TLB.Page / gpu.L1.Line))}
	cycles := func(ns float64) int64 { return int64(math.Round(gpu.Cycles(ns))) }
	s.latency = latencies{
		l1: int64(gpu.L1.Latency), gl1: int64(gpu.GL1.Latency), l2: int64(gpu.L2.Latency),
		l3: cycles(gpu.L3.LatencyNS), dram: cycles(gpu.DRAM.LatencyNS),
		tlb: int64(gpu.TLB.L2Latency), walk: cycles(gpu.TLB.WalkNS),
		link: [Fresh]int64{Peer: cycles(gpu.Peer.LatencyNS), Host: cycles(gpu.Host.LatencyNS)},
	}

	// A miniature has one pipe of each kind, with its share of the bandwidth of them all.
	share, channels, banks, locks := 1.0, gpu.DRAM.Channels, gpu.L2.Slices, lineLocks
	banksServed := 1.0
	if shape.Share > 0 {
		share, channels, banks, locks = shape.Share, 1, 1, lineLocks/16
		banksServed = share * float64(gpu.L2.Slices*gpu.ActiveDies())
	}
	perLine := func(bandwidth float64, pipes int) int64 {
		return ticks(line * float64(pipes) / (gpu.BytesPerCycle(bandwidth) * share))
	}
	s.service = services{
		l1: ticks(gpu.L1.LineCycles), atomic: ticks(gpu.L2.AtomicCycles),
		l1Fill:    ticks(max(0, line/float64(gpu.L1.FillBytes)-gpu.L1.LineCycles)),
		gl1:       ticks(line / (float64(gpu.GL1.BytesPerCycle) * shape.arrays(gpu))),
		l2:        ticks(line / (float64(gpu.L2.BytesPerCycle) * banksServed)),
		l3:        perLine(gpu.L3.Bandwidth, channels),
		dramRead:  perLine(gpu.DRAM.Bandwidth*gpu.DRAM.ReadShare, channels),
		dramWrite: perLine(gpu.DRAM.Bandwidth*gpu.DRAM.WriteShare, channels),
		link:      [Fresh]int64{Peer: perLine(gpu.Peer.Bandwidth, 1), Host: perLine(gpu.Host.Bandwidth, 1)},
	}
	if shape.Share > 0 {
		s.hotBanks, s.service.oneBank = make([]pipe, gpu.L2.Slices), ticks(line/float64(gpu.L2.BytesPerCycle))
		if s.manyDies {
			below := s.service.l3
			if gpu.L3.Size == 0 {
				below = s.service.dramRead + s.service.dramWrite
			}
			s.service.oneChannel = int64(float64(below) * share * float64(gpu.DRAM.Channels))
		}
	}
	s.l3Pipes, s.dramPipes, s.lineLocks = make([]pipe, channels), make([]pipe, channels), make([]lineLock, locks)

	s.dies = make([]die, shape.Dies)
	for i := range s.dies {
		d := &s.dies[i]
		d.banks = make([]bank, banks)
		for j := range d.banks {
			d.banks[j].misses = newSlots(int(math.Ceil(float64(gpu.L2.Misses) * banksServed)))
		}
		if shape.Share == 0 {
			d.l2, d.tlb = s.newCache(gpu.L2.Size, gpu.L2.Ways, true), newTLB(gpu.TLB.L2Entries)
		}
	}
	if shape.Share == 0 {
		s.l3 = s.newCache(gpu.L3.Size, gpu.L3.Ways, true)
	}
	s.addPorts(shape)
	return s
}

func (s *System) newCache(size spec.Size, ways int, scatter bool) cache {
	return newCache(int(size/s.gpu.L1.Line), ways, scatter)
}

func newTLB(entries int) cache { return newCache(entries, min(entries, tlbWays), true) }

// addPorts puts processor p on die p % Dies, and lets neighbours on a die share what they share.
func (s *System) addPorts(shape Shape) {
	gpu, pooled := s.gpu, s.gpu.CU.Pooled
	s.Ports = make([]Port, shape.Processors*pooled)
	for d := range s.dies {
		port, onDie := Port{system: s, die: &s.dies[d]}, 0
		for processor := d; processor < shape.Processors; processor += shape.Dies {
			for unit := range pooled {
				if onDie%gpu.ICache.SharedBy == 0 {
					port.icache = new(s.newCache(gpu.ICache.Size, gpu.ICache.Ways, false))
				}
				if onDie%gpu.SCache.SharedBy == 0 {
					port.scache = new(s.newCache(gpu.SCache.Size, gpu.SCache.Ways, false))
				}
				if gpu.GL1.Size > 0 && (onDie == 0 || shape.Share == 0 && onDie%gpu.GL1.SharedBy == 0) {
					sets := math.Ceil(float64(int(gpu.GL1.Size/gpu.L1.Line)/gpu.GL1.Ways) * shape.arrays(gpu))
					port.gl1 = &arrayCache{cache: newCache(int(sets)*gpu.GL1.Ways, gpu.GL1.Ways, true)}
				}
				port.l1, port.tlb = s.newCache(gpu.L1.Size, gpu.L1.Ways, false), newTLB(gpu.TLB.L1Entries)
				port.misses = newSlots(gpu.L1.Misses)
				s.Ports[processor*pooled+unit] = port
				onDie++
			}
		}
	}
}

// BeginDispatch empties the caches above L2, as a launch does.
func (s *System) BeginDispatch(now int64) {
	s.start = now
	for i := range s.Ports {
		p := &s.Ports[i]
		p.Invalidate()
		p.scache.clear()
		p.tlb.clear()
	}
	if s.Guess != nil { // every compute unit starts at once, so there is nothing to catch up on
		s.Guess.began = now
		begin := pipe(now << tickBits)
		s.l3Pipes[0], s.dramPipes[0], s.dies[0].banks[0].pipe = begin, begin, begin
		s.linkPipes[Host], s.linkPipes[Peer] = begin, begin
	}
}

// Invalidate empties the vector caches above L2.
func (p *Port) Invalidate() {
	p.l1.clear()
	if p.gl1 != nil {
		p.gl1.clear()
	}
}

// Usage is the part of some cycles for which each shared resource was busy.
type Usage struct {
	L2, L3, DRAM, Link float64
	Lock               float64 // of the line with most atomics; known in a miniature only
}

// Most returns the use of the busiest.
func (u Usage) Most() float64 { return max(u.L2, u.L3, u.DRAM, u.Link, u.Lock) }

// Usage relates stats to the bandwidth that s had in that many cycles.
func (s *System) Usage(stats *Stats, cycles int64) Usage {
	busy := func(lines uint64, service int64, pipes int) float64 {
		return float64(lines) * float64(service) / float64(pipes) / float64(max(cycles, 1)<<tickBits)
	}
	channels := len(s.dramPipes)
	return Usage{
		Lock: min(1, busy(1, stats.LongestLock, 1)),
		L2:   busy(stats.L2.Accesses, s.service.l2, len(s.dies)*len(s.dies[0].banks)),
		L3:   busy(stats.L3.Accesses, s.service.l3, channels),
		DRAM: busy(stats.DRAMReads, s.service.dramRead, channels) + busy(stats.DRAMWrites, s.service.dramWrite, channels),
		Link: max(busy(stats.HostLines, s.service.link[Host], 1), busy(stats.PeerLines, s.service.link[Peer], 1)),
	}
}

// Flush returns the cycles that several dies add to a dispatch, by writing their L2 back after its
// last wave. Those lines have already been charged to the level below, so they add no more than the
// cycles for which it was idle. The dispatch's counts are scale times those of stats.
func Flush(gpu *spec.GPU, stats *Stats, scale, cycles float64) float64 {
	if gpu.ActiveDies() == 1 || stats.WriteBacks == 0 {
		return 0
	}
	capacity, line := float64(gpu.L2.Size)*float64(gpu.ActiveDies()), float64(gpu.L1.Line)
	written := float64(stats.WriteBacks)
	dirty := min(written*scale*line, capacity*written/max(written, float64(stats.L2.Accesses-stats.L2.Hits)))
	moving := func(lines uint64, bandwidth float64) float64 {
		return float64(lines) * scale * line / gpu.BytesPerCycle(bandwidth)
	}
	bandwidth := gpu.DRAM.Bandwidth * gpu.DRAM.WriteShare
	busy := moving(stats.DRAMReads, gpu.DRAM.Bandwidth*gpu.DRAM.ReadShare) + moving(stats.DRAMWrites, bandwidth)
	if gpu.L3.Size > 0 {
		bandwidth = gpu.L3.Bandwidth
		busy = max(busy, moving(stats.L3.Accesses, bandwidth))
	}
	return min(dirty/gpu.BytesPerCycle(bandwidth), max(0, cycles-busy))
}
