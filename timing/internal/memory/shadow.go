package memory

import (
	"github.com/wavejit/wavejit/timing/internal/hashing"
	"github.com/wavejit/wavejit/timing/internal/spec"
	"github.com/wavejit/wavejit/timing/policy"
)

// Thinning is how many lines each watched line stands for.
const Thinning = 16

// Watched reports whether a Shadow sees the line at that index of a buffer. It sees one of each aligned
// run of Thinning lines, so dense data is counted exactly, and no stride falls in with it. Each of Thinning
// such runs has it in another place, so that interleaved slices get equal shares.
func Watched(index uint32) bool {
	run := index / Thinning
	hash := hashing.Mix(run / Thinning)
	return ((run^hash>>20)*(hash>>24|1)+hash>>28)%Thinning == index%Thinning
}

// Shadow is the caches of a whole GPU, Thinning times smaller, for the watched lines of every workgroup.
// It keeps no time, and measures what becomes of them.
type Shadow struct {
	system  *System
	latency latencies // of the real caches
	stats   Stats
	fills   [1 << 15]fill // by a hash of the line and its cache

	ghosts   []ghost // of each L2
	slices   []tally // by die. Both are nil under a hashed mapping, which is even
	channels *tally
}

// Touch is a watched line of an access.
type Touch struct {
	Request
	Unit        int // the compute unit
	Group, Site uint32
	At, Began   float32 // about when, in the dispatch, it is made; and when its workgroup started
}

// fill is a recent miss.
type fill struct {
	key, group, site uint32
	at, latency      float32
}

// NewShadow returns one with empty caches.
func NewShadow(gpu *spec.GPU) *Shadow {
	h := &Shadow{system: newSystem(gpu, Whole(gpu), Thinning)}
	h.latency = h.system.latency
	h.system.latency, h.system.service, h.system.Stats = latencies{}, services{}, &h.stats
	for i := range h.system.dies {
		h.ghosts = append(h.ghosts, newGhost(&h.system.dies[i].l2))
	}
	for i := 0; i < gpu.ActiveDies() && gpu.L2.Mapping != policy.Hashed; i++ {
		h.slices = append(h.slices, tally{counts: make([]uint16, gpu.L2.Slices)})
	}
	if gpu.DRAM.Mapping != policy.Hashed {
		h.channels = &tally{counts: make([]uint16, gpu.DRAM.Channels)}
	}
	return h
}

// BeginDispatch must precede the touches of each.
func (h *Shadow) BeginDispatch() {
	h.system.BeginDispatch(h.system.start + 1)
	for i := range h.slices {
		h.slices[i].clear()
	}
	if h.channels != nil {
		h.channels.clear()
	}
}

// Pass lets a request of a die through to L2, and measures nothing.
func (h *Shadow) Pass(die int, r Request) {
	s := h.system
	s.dies[die].tlb.touch(r.Line>>s.pageShift, s.start)
	h.outer(&s.dies[die], &r)
}

// outer takes a request from L2 on, and leaves what it did in h.stats. It reports a miss that was nearly a hit.
func (h *Shadow) outer(d *die, r *Request) (nearlyKept bool) {
	h.stats = Stats{}
	h.system.outer(d, h.system.start, h.system.start, r)
	return h.stats.L2.Accesses > h.stats.L2.Hits && h.ghosts[d.index].miss(&d.l2, r.Line)
}

// Measure makes a touch, in order of time, and adds what becomes of it to o. It returns the cycles that the
// line spends below L1, without any queue.
func (h *Shadow) Measure(t *Touch, o *Outcomes) float64 {
	s, r := h.system, t.Request
	p, page := &s.Ports[t.Unit], r.Line>>s.pageShift
	o[Touched]++
	if r.Kind == Read {
		if _, hit := p.l1.touch(r.Line, s.start); hit {
			return 0
		}
	}
	o[LeftL1]++
	if _, hit := p.tlb.touch(page, s.start); !hit {
		o[Translated]++
		if _, hit := p.die.tlb.touch(page, s.start); hit {
			h.wait(t, page, levels, p.die.index, &o[Walked])
		} else {
			o[Walked]++
			// A walk is seen whichever line of the page is watched, unless gathers keep losing the page.
			if h.noteFill(t, page, levels, p.die.index, float64(h.latency.walk), o) && t.Gather {
				o[NewPages]++
			} else {
				o[NewPages] += 1.0 / Thinning
			}
		}
	}
	viaGL1 := r.Kind == Read && p.gl1 != nil
	if viaGL1 {
		if _, hit := p.gl1.touch(r.Line, s.start); hit {
			return float64(h.latency.gl1) + h.wait(t, r.Line, levelGL1, p.gl1.index, &o[LateGL1])
		}
		o[MissedGL1]++
	}
	latency := h.measureOuter(t, &r, p.die, o)
	if viaGL1 {
		h.noteFill(t, r.Line, levelGL1, p.gl1.index, latency+float64(h.latency.l2), o)
	}
	return float64(h.latency.gl1+h.latency.l2) + latency
}

// measureOuter returns the latency of what lies below L2, as far as the request went.
func (h *Shadow) measureOuter(t *Touch, r *Request, d *die, o *Outcomes) (latency float64) {
	regular := r.Kind != Write && !r.Gather
	oldInL3 := regular && h.system.l3.nearlyLost(r.Line)
	if regular && d.l2.nearlyLost(r.Line) {
		o[NearlyLostL2]++
	}
	if h.outer(d, r) && regular {
		o[NearlyKeptL2]++
	}
	stats := &h.stats
	o[ReachedL2]++
	o[MissedL2] += float64(stats.L2.Accesses - stats.L2.Hits)
	o[WroteBackL2] += float64(stats.WriteBacks)
	o[HandedOver] += float64(stats.Handovers)
	o[WroteShared] += float64(stats.SharedWrites)
	o[OpenedRow] += float64(stats.RowMisses)
	o[ReachedL3] += float64(stats.L3.Accesses)
	o[MissedL3] += float64(stats.L3.Accesses - stats.L3.Hits)
	o[ReadDRAM] += float64(stats.DRAMReads)
	o[WroteDRAM] += float64(stats.DRAMWrites)
	o[ToHost] += float64(stats.HostLines)
	o[ToPeer] += float64(stats.PeerLines)
	if h.slices != nil {
		o[SharedSlice] += h.slices[d.index].add(r.Line, h.system.slicing.Place(uint64(r.Line)))
	}
	if below := max(stats.L3.Accesses, stats.DRAMReads+stats.DRAMWrites); h.channels != nil && below > 0 {
		o[SharedChannel] += float64(below) * h.channels.add(r.Line, h.system.channelling.Place(uint64(r.Line)))
	}
	if r.Kind == Write {
		o[WriteMissedL2] += float64(stats.L2.Accesses - stats.L2.Hits)
		return 0
	}
	if stats.L2.Hits > 0 {
		return h.wait(t, r.Line, levelL2, d.index, &o[LateL2])
	}
	if oldInL3 {
		o[NearlyLostL3]++
	}
	if latency = float64(h.latency.l3); stats.DRAMReads > 0 {
		latency += float64(h.latency.dram)
		h.noteFill(t, r.Line, levelL3, 0, float64(h.latency.dram), o)
	} else {
		latency += h.wait(t, r.Line, levelL3, 0, &o[LateL3])
	}
	if home := r.Buffer.Home; home == Local && (r.Kind != Atomic || !h.system.manyDies) {
		h.noteFill(t, r.Line, levelL2, d.index, latency, o)
	}
	return latency
}

func (h *Shadow) fillOf(line uint32, level, cache int) (f *fill, key uint32) {
	key = line + (uint32(h.system.start)<<16+uint32(cache<<2+level))*0x9E37_79B9
	return &h.fills[key*0x85EB_CA6B>>17], key
}

// noteFill reports whether the dispatch has fetched the line before.
func (h *Shadow) noteFill(t *Touch, line uint32, level, cache int, latency float64, o *Outcomes) (again bool) {
	f, key := h.fillOf(line, level, cache)
	if again = f.key == key; again {
		o[Refetched]++
	}
	*f = fill{key, t.Group, t.Site, t.At, float32(latency)}
	return again
}

// wait returns the cycles that a hit has yet to wait for its line, and adds to late what part of the miss that
// is. Workgroups that read the same lines in the same order close up, since only the first is held back.
func (h *Shadow) wait(t *Touch, line uint32, level, cache int, late *float64) float64 {
	const closing = 0.25 // of a workgroup's time so far
	f, key := h.fillOf(line, level, cache)
	if f.key != key || f.latency == 0 {
		return 0
	}
	age := t.At - f.at
	if f.site == t.Site && f.group != t.Group && !t.Gather {
		age -= closing * (t.At - t.Began)
	}
	cycles := float64(min(f.latency, max(0, f.latency-age)))
	*late += cycles / float64(f.latency)
	return cycles
}

// Prompt returns the outcomes if no line had been late.
func (o Outcomes) Prompt() Outcomes {
	o[LateGL1], o[LateL2], o[LateL3] = 0, 0, 0
	return o
}

// Warm makes the requests of an earlier dispatch, at the cycle now. They take no time.
func (s *System) Warm(now int64, requests func(request func(die int, r *Request))) {
	latency, service, stats := s.latency, s.service, s.Stats
	s.latency, s.service, s.Stats, s.start = latencies{}, services{}, &Stats{}, now
	requests(func(die int, r *Request) {
		s.dies[die].tlb.touch(r.Line>>s.pageShift, now)
		s.outer(&s.dies[die], now, now, r)
	})
	s.latency, s.service, s.Stats = latency, service, stats
}
