package memory

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/timing/internal/spec"
	"github.com/wavejit/wavejit/timing/policy"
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

// arrays returns how many of the GPU's GL1 caches one of the shape's stands for.
func (s Shape) arrays(gpu *spec.GPU) float64 {
	if s.Share == 0 {
		return 1
	}
	return s.Share * float64(arrayCaches(gpu))
}

func arrayCaches(gpu *spec.GPU) int {
	return (gpu.ComputeUnits + gpu.GL1.SharedBy - 1) / gpu.GL1.SharedBy
}

// pipes returns how many channels and banks of L2 the shape has, and how many of the GPU's banks each of
// those stands for. A miniature has one pipe of each kind, with its share of the bandwidth of them all.
func (s Shape) pipes(gpu *spec.GPU) (channels, banks int, banksServed float64) {
	if s.Share == 0 {
		return gpu.DRAM.Channels, gpu.L2.Slices, 1
	}
	return 1, 1, s.Share * float64(gpu.L2.Slices*gpu.ActiveDies())
}

// Level counts the line requests that reach one level.
type Level struct{ Accesses, Hits uint64 }

// Stats counts what one dispatch asked of the memory system.
type Stats struct {
	ICache, SCache, L1, GL1, L2, L3, TLB Level

	DRAMReads, DRAMWrites   uint64 // lines
	WriteBacks              uint64 // of L2
	HostLines, PeerLines    uint64
	HostWrites, PeerWrites  uint64 // of those
	Walks, Atomics          uint64
	Handovers, Prefetches   uint64 // lines
	SharedWrites, RowMisses uint64

	AtomicWait int64 // cycles that atomics waited for others on their line

	// dealt is the loads that a miniature's own counts do not tell, as multiples of those that they do.
	dealt Load
}

// Port is the first-level caches of one compute unit.
type Port struct {
	system         *System
	die            *die
	index          int
	l1, tlb        cache
	icache, scache *cache
	gl1            *arrayCache
	misses         slots
	free           int64 // the tick at which L1 can begin another instruction
}

type arrayCache struct {
	cache
	pipe  pipe
	index int
}

type die struct {
	l2, tlb    cache
	banks      []bank
	walker     pipe
	prefetcher policy.Prefetcher // nil for none
	index      int
}

type bank struct {
	pipe   pipe
	misses slots
}

// System is the memory side of a GPU, or of a miniature of one. Its contents outlive a dispatch.
type System struct {
	Stats *Stats
	Ports []Port // by compute unit

	// Furthest rises with each request that leaves L1, until its reader resets it.
	Furthest Source

	// Shadow, if set, is shown the watched lines that leave L1.
	Shadow *Shadow

	gpu   *spec.GPU
	dies  []die
	l3    cache
	start int64 // of the dispatch

	slicing, channelling policy.Mapping
	late                 [levels]bool // the level writes a dirty line when it evicts it
	owners               []owner      // by a line's low bits; nil if sharing is free
	writesShared         bool         // some line is, in this dispatch
	prefetches           []uint64

	l3Pipes, dramPipes []pipe
	dramBanks          []dramBank // nil if rows are free
	rowSpan            uint32     // the lines of a row, in all channels together
	linkPipes          [Fresh]pipe
	lineLocks          []pipe // serialise atomics, by a hash of the line

	miniature bool
	standIns  [levels]standIn
	drained   int64
	dealt     Load

	thinning  int // how many times smaller its caches are than the GPU's
	manyDies  bool
	pageShift int // from a line to its page
	latency   latencies
	service   services
}

// latencies are in cycles.
type latencies struct {
	l1, gl1, l2, l3, dram, tlb, walk int64
	sharedWrite                      int64
	link                             [Fresh]int64
}

// services are the ticks for which a line holds each resource.
type services struct {
	l1, l1Fill, gl1, l2, l3, dramRead, dramWrite, atomic int64
	atomicLine, handover, row, walk                      int64
	link                                                 [Fresh]int64
}

const (
	tlbWays   = 8
	lineLocks = 1 << 12
)

func newLatencies(gpu *spec.GPU) latencies {
	cycles := func(ns float64) int64 { return int64(math.Round(gpu.Cycles(ns))) }
	return latencies{
		l1: int64(gpu.L1.Latency), gl1: int64(gpu.GL1.Latency), l2: int64(gpu.L2.Latency),
		l3: cycles(gpu.L3.LatencyNS), dram: cycles(gpu.DRAM.LatencyNS),
		tlb: int64(gpu.TLB.L2Latency), walk: cycles(gpu.TLB.WalkNS), sharedWrite: cycles(gpu.L2.SharedWriteNS),
		link: [Fresh]int64{Peer: cycles(gpu.Peer.LatencyNS), Host: cycles(gpu.Host.LatencyNS)},
	}
}

func newServices(gpu *spec.GPU, shape Shape) services {
	line := float64(gpu.L1.Line)
	channels, _, banksServed := shape.pipes(gpu)
	perLine := func(bandwidth float64, pipes int) int64 {
		return ticks(line * float64(pipes) / (gpu.BytesPerCycle(bandwidth) * cmp.Or(shape.Share, 1)))
	}
	shared := func(ns float64, pipes int) int64 { // a miniature has one pipe for them all
		if shape.Share > 0 {
			ns /= shape.Share * float64(pipes)
		}
		return ticks(gpu.Cycles(ns))
	}
	return services{
		atomicLine: ticks(gpu.L2.AtomicLineCycles), row: ticks(gpu.Cycles(gpu.DRAM.RowCycleNS)),
		handover: shared(gpu.L2.HandoverNS, gpu.DRAM.Channels), walk: shared(gpu.TLB.WalkIntervalNS, gpu.ActiveDies()),
		l1: ticks(gpu.L1.LineCycles), atomic: ticks(gpu.L2.AtomicCycles),
		l1Fill:    ticks(max(0, line/float64(gpu.L1.FillBytes)-gpu.L1.LineCycles)),
		gl1:       ticks(line / (float64(gpu.GL1.BytesPerCycle) * shape.arrays(gpu))),
		l2:        ticks(line / (float64(gpu.L2.BytesPerCycle) * banksServed)),
		l3:        perLine(gpu.L3.Bandwidth, channels),
		dramRead:  perLine(gpu.DRAM.Bandwidth*gpu.DRAM.ReadShare, channels),
		dramWrite: perLine(gpu.DRAM.Bandwidth*gpu.DRAM.WriteShare, channels),
		link:      [Fresh]int64{Peer: perLine(gpu.Peer.Bandwidth, 1), Host: perLine(gpu.Host.Bandwidth, 1)},
	}
}

// New returns a System with empty caches.
func New(gpu *spec.GPU, shape Shape) *System { return newSystem(gpu, shape, 1) }

func newSystem(gpu *spec.GPU, shape Shape, thinning int) *System {
	s := &System{
		gpu: gpu, manyDies: gpu.ActiveDies() > 1, miniature: shape.Share > 0, thinning: thinning,
		pageShift: bits.TrailingZeros64(uint64(gpu.TLB.Page / gpu.L1.Line)),
		latency:   newLatencies(gpu), service: newServices(gpu, shape),
	}
	l2, l3, locks := gpu.L2.Size, gpu.L3.Size, lineLocks
	if s.miniature { // its tags hold only code and arguments
		const forCode = 256 << 10
		l2, l3, locks = min(l2, forCode), min(l3, forCode), lineLocks/4
	}
	channels, banks, banksServed := shape.pipes(gpu)
	s.l3Pipes, s.dramPipes, s.lineLocks = make([]pipe, channels), make([]pipe, channels), make([]pipe, locks)
	slicing, channelling := gpu.L2.Mapping, gpu.DRAM.Mapping
	s.slicing, s.channelling = policy.Mappings.Find(slicing)(banks), policy.Mappings.Find(channelling)(channels)
	s.late[levelL3] = gpu.DRAM.WriteAtEviction == 1
	s.late[levelL2] = s.late[levelL3] && !s.manyDies
	s.addOwnersAndRows()
	s.l3, s.dies = s.newCache(l3, gpu.L3.Ways, gpu.L3.Replacement, indexing{scatter: true}), make([]die, shape.Dies)
	sliced := indexing{scatter: true, slices: uint32(banks)}
	if slicing != policy.Hashed { // which would only scatter the lines again
		sliced.slicing = s.slicing
	}
	for i := range s.dies {
		d := &s.dies[i]
		*d = die{l2: s.newCache(l2, gpu.L2.Ways, gpu.L2.Replacement, sliced), tlb: newTLB(gpu.TLB.L2Entries), banks: make([]bank, banks), index: i}
		if gpu.L2.Prefetcher != policy.None {
			d.prefetcher = policy.Prefetchers.Find(gpu.L2.Prefetcher)()
		}
		for j := range d.banks {
			d.banks[j].misses = newSlots(int(math.Ceil(float64(gpu.L2.Misses) * banksServed)))
		}
	}
	s.addPorts(shape)
	return s
}

// addOwnersAndRows leaves them out of a miniature, which is told their effect.
func (s *System) addOwnersAndRows() {
	gpu := s.gpu
	if s.miniature {
		return
	}
	if s.manyDies && gpu.L2.HandoverNS+gpu.L2.SharedWriteNS > 0 { // as many are kept as the caches have lines
		lines := max(gpu.L3.Size, gpu.L2.Size*spec.Size(gpu.ActiveDies())) / gpu.L1.Line / spec.Size(s.thinning)
		s.owners = make([]owner, 1<<bits.Len64(uint64(max(lines, 1)-1)))
	}
	if gpu.DRAM.RowCycleNS > 0 {
		s.dramBanks = make([]dramBank, (gpu.DRAM.Channels+s.thinning-1)/s.thinning*gpu.DRAM.Banks)
		s.rowSpan = uint32(gpu.DRAM.Row/gpu.L1.Line) * uint32(gpu.DRAM.Channels)
	}
}

func (s *System) newCache(size spec.Size, ways int, replacement string, index indexing) cache {
	lines := max(1, int(size/s.gpu.L1.Line)/s.thinning)
	index.shift = uint8(bits.TrailingZeros(uint(s.thinning)))
	return newCache(lines, min(ways, lines), replacement, index)
}

func newTLB(entries int) cache {
	return newCache(entries, min(entries, tlbWays), policy.LRU, indexing{scatter: true})
}

// addPorts puts processor p on die p % Dies, and lets neighbours on a die share what they share.
func (s *System) addPorts(shape Shape) {
	gpu, pooled := s.gpu, s.gpu.CU.Pooled
	s.Ports = make([]Port, shape.Processors*pooled)
	for d := range s.dies {
		port, onDie := Port{system: s, die: &s.dies[d]}, 0
		for processor := d; processor < shape.Processors; processor += shape.Dies {
			for unit := range pooled {
				if onDie%gpu.ICache.SharedBy == 0 {
					port.icache = new(s.newCache(gpu.ICache.Size, gpu.ICache.Ways, policy.LRU, indexing{}))
				}
				if onDie%gpu.SCache.SharedBy == 0 {
					port.scache = new(s.newCache(gpu.SCache.Size, gpu.SCache.Ways, policy.LRU, indexing{}))
				}
				if gpu.GL1.Size > 0 && (onDie == 0 || shape.Share == 0 && onDie%gpu.GL1.SharedBy == 0) {
					port.gl1 = &arrayCache{cache: s.newCache(gpu.GL1.Size, gpu.GL1.Ways, gpu.GL1.Replacement, indexing{scatter: true}), index: processor}
				}
				port.l1, port.tlb = s.newCache(gpu.L1.Size, gpu.L1.Associativity(), gpu.L1.Replacement, indexing{}), newTLB(gpu.TLB.L1Entries)
				port.misses, port.index = newSlots(gpu.L1.Misses), processor*pooled+unit
				s.Ports[processor*pooled+unit] = port
				onDie++
			}
		}
	}
}

// BeginDispatch empties the caches above L2, as a launch does.
func (s *System) BeginDispatch(now int64) {
	s.start, s.writesShared = now, false
	for i := range s.Ports {
		p := &s.Ports[i]
		p.Invalidate()
		p.scache.clear()
		p.tlb.clear()
	}
	if s.miniature { // every compute unit starts at once, so there is nothing to catch up on
		begin := pipe(now << tickBits)
		s.l3Pipes[0], s.dramPipes[0], s.dies[0].banks[0].pipe = begin, begin, begin
		s.linkPipes[Host], s.linkPipes[Peer], s.dies[0].walker = begin, begin, begin
		s.Stats.dealt = s.dealt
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
	Host, Peer                float64 // Link is the busier
	L2, L3, DRAM, Link, Walks float64
}

// Flush returns the cycles that several dies add to a dispatch, by writing their L2 back after its
// last wave. Those lines have already been charged to the level below, which held the dispatch up as far as
// that level was busy.
func Flush(gpu *spec.GPU, stats *Stats, cycles float64) float64 {
	if gpu.ActiveDies() == 1 || stats.WriteBacks == 0 {
		return 0
	}
	capacity, line := float64(gpu.L2.Size)*float64(gpu.ActiveDies()), float64(gpu.L1.Line)
	written := float64(stats.WriteBacks)
	dirty := min(written*line, capacity*written/max(written, float64(stats.L2.Accesses-stats.L2.Hits)))
	moving := func(lines uint64, bandwidth float64) float64 {
		return float64(lines) * line / gpu.BytesPerCycle(bandwidth)
	}
	bandwidth := gpu.DRAM.Bandwidth * gpu.DRAM.WriteShare
	busy := moving(stats.DRAMReads, gpu.DRAM.Bandwidth*gpu.DRAM.ReadShare) + moving(stats.DRAMWrites, bandwidth)
	if gpu.L3.Size > 0 {
		bandwidth = gpu.L3.Bandwidth
		busy = max(busy, moving(stats.L3.Accesses, bandwidth))
	}
	return dirty / gpu.BytesPerCycle(bandwidth) * max(0, 1-busy/cycles)
}
