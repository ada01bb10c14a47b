package memory

import (
	"cmp"
	"math"

	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Outcome is something that can become of a line that an instruction touches.
type Outcome uint8

// The outcomes. A line is late if it hits while it is still being fetched, and counts by how much.
const (
	MissedGL1 Outcome = iota
	MissedL2
	MissedL3
	LateGL1
	LateL2
	LateL3
	WroteBackL2
	WroteDRAM
	HandedOver
	WroteShared
	drawn // those above are for Odds

	Touched
	LeftL1
	Translated    // it missed the first TLB
	Walked        // it waited for a walk, its own or another's
	NewPages      // its share of a walk
	WriteMissedL2 // it was a write that missed L2, and so fetched nothing
	ReachedL2
	ReachedL3
	NearlyLostL2 // it lay with others, and hit among the oldest of its set
	NearlyLostL3
	NearlyKeptL2 // it lay with others, and missed soon after its eviction
	Refetched    // it missed a cache that the dispatch had brought it into
	ReadDRAM
	OpenedRow
	SharedSlice   // the part of its die's latest lines that went to its slice
	SharedChannel // likewise, of the latest to go below L2
	ToHost
	ToPeer
	outcomes
)

// The levels below L1, in the order of their outcomes.
const (
	levelGL1 = iota
	levelL2
	levelL3
	levels
)

// Outcomes counts lines.
type Outcomes [outcomes]float64

// Add adds other, so many times.
func (o *Outcomes) Add(other *Outcomes, times float64) {
	for i := range o {
		o[i] += times * other[i]
	}
}

// Rates returns the outcomes of one line, with bias times as many misses and writes.
func (o *Outcomes) Rates(bias float64) (rates Outcomes) {
	each := 1 / max(o[Touched], 1e-9)
	for i, count := range o {
		rates[i] = min(max(1, count*each), count*each*bias) // a line that evicts another goes below L2 twice
	}
	for _, i := range [...]Outcome{LateGL1, LateL2, LateL3} {
		rates[i] = o[i] * each * min(1, bias)
	}
	rates[Touched] = 1
	return rates
}

// Losing returns the outcomes if that part of the lines that were nearly lost had been.
func (o Outcomes) Losing(part float64) Outcomes {
	fromL2, fromL3 := part*o[NearlyLostL2], part*o[NearlyLostL3]
	if o[ReachedL3] > 0 {
		o[ReachedL3] += fromL2
	} else {
		o[ReadDRAM] += fromL2
	}
	o[MissedL2], o[MissedL3], o[ReadDRAM] = o[MissedL2]+fromL2, o[MissedL3]+fromL3, o[ReadDRAM]+fromL3
	return o
}

// Keeping returns the outcomes if that part of the lines that were nearly kept had been.
func (o Outcomes) Keeping(part float64) Outcomes {
	kept := part * o[NearlyKeptL2]
	if o[MissedL2] -= kept; o[ReachedL3] > 0 {
		o[ReachedL3] -= kept
	} else {
		o[ReadDRAM] -= kept
	}
	return o
}

// Scaled returns the counts of a dispatch that has so many times the lines of s, and outcomes o.
func (s Stats) Scaled(times float64, o *Outcomes) Stats {
	round := func(x float64) uint64 { return uint64(math.Round(x)) }
	for _, count := range [...]*uint64{&s.HostLines, &s.PeerLines, &s.HostWrites, &s.PeerWrites, &s.Atomics} {
		*count = round(float64(*count) * times)
	}
	for _, l := range [...]*Level{&s.ICache, &s.SCache, &s.L1, &s.GL1, &s.L2, &s.TLB} {
		*l = Level{round(float64(l.Accesses) * times), round(float64(l.Hits) * times)}
	}
	missing := func(accesses uint64, misses float64) Level {
		accesses = max(accesses, round(misses))
		return Level{accesses, accesses - round(misses)}
	}
	s.L2, s.L3 = missing(s.L2.Accesses, o[MissedL2]), missing(round(o[ReachedL3]), o[MissedL3])
	s.DRAMReads, s.DRAMWrites, s.WriteBacks = round(o[ReadDRAM]), round(o[WroteDRAM]), round(o[WroteBackL2])
	s.Handovers, s.RowMisses, s.dealt = round(o[HandedOver]), round(o[OpenedRow]), Load{}
	s.Walks, s.AtomicWait = round(o[NewPages]), int64(float64(s.AtomicWait)*times)
	return s
}

// Prices turns outcomes into cycles of the whole GPU.
type Prices struct {
	gpu     *spec.GPU
	latency latencies
	service services
}

// NewPrices returns those of gpu.
func NewPrices(gpu *spec.GPU) *Prices {
	return &Prices{gpu, newLatencies(gpu), newServices(gpu, Whole(gpu))}
}

// Load is the cycles for which some lines keep each shared level busy.
type Load [loads]float64

// The levels of a Load.
const (
	loadGL1 = iota
	loadL2
	loadL3
	loadDRAM
	loadHost
	loadPeer
	loadWalks
	loads
)

// Load returns that of o.
func (p *Prices) Load(o *Outcomes) Load {
	gpu, s := p.gpu, &p.service
	cycles := func(lines float64, service int64, pipes int) float64 {
		return lines * float64(service) / float64(pipes<<tickBits)
	}
	// Lines that keep to some of the places have only their bandwidth.
	narrowing := func(shared, all float64, places int) float64 { return max(1, shared*float64(places)/max(all, 1e-9)) }
	channels := gpu.DRAM.Channels
	camping := narrowing(o[SharedChannel], max(o[ReachedL3], o[ReadDRAM]+o[WroteDRAM]), channels)
	load := Load{
		loadL2: cycles(o[ReachedL2], s.l2, gpu.L2.Slices*gpu.ActiveDies()) * narrowing(o[SharedSlice], o[ReachedL2], gpu.L2.Slices),
		loadL3: (cycles(o[ReachedL3], s.l3, channels) + cycles(o[HandedOver], s.handover, channels)) * camping,
		loadDRAM: camping * max(cycles(o[ReadDRAM], s.dramRead, channels)+cycles(o[WroteDRAM], s.dramWrite, channels),
			cycles(o[OpenedRow], s.row, channels*gpu.DRAM.Banks)),
		loadHost: cycles(o[ToHost], s.link[Host], 1), loadPeer: cycles(o[ToPeer], s.link[Peer], 1),
		loadWalks: cycles(o[NewPages], s.walk, gpu.ActiveDies()),
	}
	if gpu.GL1.Size > 0 {
		load[loadGL1] = cycles(o[LeftL1], s.gl1, arrayCaches(gpu))
	}
	return load
}

// LoadOf is Load for what a run has counted.
func (p *Prices) LoadOf(stats *Stats) Load {
	load := p.Load(&Outcomes{
		LeftL1: float64(stats.GL1.Hits + stats.L2.Accesses), ReachedL2: float64(stats.L2.Accesses + stats.Prefetches),
		ReachedL3: float64(stats.L3.Accesses), ReadDRAM: float64(stats.DRAMReads), WroteDRAM: float64(stats.DRAMWrites),
		HandedOver: float64(stats.Handovers), OpenedRow: float64(stats.RowMisses), NewPages: float64(stats.Walks),
		ToHost: float64(stats.HostLines), ToPeer: float64(stats.PeerLines),
	})
	for level, times := range stats.dealt {
		load[level] *= cmp.Or(times, 1)
	}
	return load
}

// Usage relates the counts of a dispatch to the bandwidth of so many cycles.
func (p *Prices) Usage(stats *Stats, cycles float64) Usage {
	load := p.LoadOf(stats)
	return Usage{
		L2: load[loadL2] / cycles, L3: load[loadL3] / cycles, DRAM: load[loadDRAM] / cycles,
		Host: load[loadHost] / cycles, Peer: load[loadPeer] / cycles,
		Link: max(load[loadHost], load[loadPeer]) / cycles, Walks: load[loadWalks] / cycles,
	}
}

// Walk returns the latency of a page walk.
func (p *Prices) Walk() float64 { return float64(p.latency.walk) }

// Latency returns the mean for the lines of o, without any queue.
func (p *Prices) Latency(o *Outcomes) float64 {
	l := &p.latency
	below := o[LeftL1]*float64(l.gl1) + (o[ReachedL2]+o[LateGL1])*float64(l.l2) + o[LateL2]*p.belowL2(o) +
		o[MissedL2]*float64(l.l3) + o[WroteShared]*float64(l.sharedWrite) + (o[ReadDRAM]+o[LateL3])*float64(l.dram) +
		o[ToHost]*float64(l.link[Host]+l.dram) + o[ToPeer]*float64(l.link[Peer]+l.dram)
	return float64(l.l1) + below/max(o[Touched], 1e-9)
}

// Miss returns the latency of a line from DRAM.
func (p *Prices) Miss() float64 {
	return float64(p.latency.l1 + p.latency.gl1 + p.latency.l2 + p.latency.l3 + p.latency.dram)
}

func (p *Prices) belowL2(o *Outcomes) float64 {
	return float64(p.latency.l3) + float64(p.latency.dram)*min(1, o[ReadDRAM]/max(o[MissedL2]-o[WriteMissedL2], 1))
}

// Hold returns the cycles for which a request keeps others from its line, wherever they come from.
func (p *Prices) Hold(kind Kind, rounds int64) float64 {
	gpu, s := p.gpu, &p.service
	held, locked := s.l2/int64(gpu.ActiveDies()), s.atomicLine+rounds*s.atomic
	switch {
	case kind != Atomic:
	case gpu.ActiveDies() == 1:
		held = max(held, locked)
	case gpu.L3.Size > 0:
		held = max(s.l3, locked)
	default:
		held = max(s.dramRead+s.dramWrite, locked)
	}
	return float64(held) / (1 << tickBits)
}
