package memory

import "github.com/wavejit/wavejit/timing/policy"

// Kind is what an access does.
type Kind uint8

// The kinds.
const (
	Read         Kind = iota
	CoherentRead      // bypasses the caches above L2
	Write
	Atomic
)

// Source is the furthest level that an access waited for.
type Source uint8

// The sources, from the nearest. A write is served by the cache that accepts it.
const (
	NoSource Source = iota
	FromLDS
	FromSCache
	FromL1
	FromGL1
	FromL2
	FromL3
	FromDRAM
	FromPeer
	FromHost
)

func (s *System) reach(source Source) { s.Furthest = max(s.Furthest, source) }

// Request is one line of an access.
type Request struct {
	Buffer *Buffer
	Line   uint32 // physical
	Kind   Kind
	Gather bool  // one of many scattered lines of its instruction
	Rounds int64 // of an Atomic

	// In a miniature, Odds stands in for the tags below L1. Crowd is the cycles for which a contended
	// line is held by all the requests that this one stands for.
	Odds  *Odds
	Crowd float64
}

// Free returns the cycle at which L1 can begin another instruction.
func (p *Port) Free() int64 { return p.free >> tickBits }

// Vector times an instruction that is issued at cycle now, with its lines and the cycles that its
// data take to cross. It returns when the last line is done, and for how long L1 was busy.
func (p *Port) Vector(now int64, lines []Request, beats int64) (done, busy int64) {
	s := p.system
	begin := max(p.free, now<<tickBits)
	tick, fills := begin, int64(0)
	for i := range lines {
		r := &lines[i]
		at := tick >> tickBits
		tick += s.service.l1
		var filled *entry
		if r.Kind == Read {
			s.Stats.L1.Accesses++
			e, hit := p.l1.touch(r.Line, at)
			if hit {
				s.Stats.L1.Hits++
				done = max(done, e.ready(at))
				continue
			}
			filled = e
		}
		slot := p.misses.take()
		if *slot > at { // everything behind this line waits too
			at, tick = *slot, *slot<<tickBits+s.service.l1
		}
		*slot = p.miss(now, at, r)
		if filled != nil {
			filled.setReady(*slot)
			tick += s.service.l1Fill
			fills++
		}
		done = max(done, *slot)
	}
	filling := fills * s.service.l1Fill // takes the cycles in which L1 would deliver data
	p.free = max(tick, begin+beats<<tickBits+filling)
	busy = (max(beats<<tickBits, int64(len(lines))*s.service.l1) + filling) >> tickBits
	return max(done, p.Free()-1) + s.latency.l1, busy
}

// Scalar times one line of a scalar access.
func (p *Port) Scalar(now int64, r *Request) int64 {
	s := p.system
	if r.Kind != Read {
		return p.miss(now, now, r) + s.latency.l1
	}
	return p.shared(p.scache, &s.Stats.SCache, now, r) + int64(s.gpu.SCache.Latency)
}

// Fetch returns when a line of code can be issued from. A miss also fetches the line after it.
func (p *Port) Fetch(now int64, r *Request) int64 {
	s := p.system
	ready := p.shared(p.icache, &s.Stats.ICache, now, r)
	if ready == now {
		return now
	}
	next := *r
	next.Line++
	p.shared(p.icache, &Level{}, now, &next)
	return ready + int64(s.gpu.ICache.Latency)
}

// Fence returns when a write-back of L2 that starts now is acknowledged.
func (p *Port) Fence(now int64) int64 { return now + p.system.latency.l1 + p.system.latency.l2 }

func (p *Port) shared(c *cache, level *Level, now int64, r *Request) int64 {
	level.Accesses++
	e, hit := c.touch(r.Line, now)
	if hit {
		level.Hits++
		return e.ready(now)
	}
	done := p.miss(now, now, r) + p.system.latency.l1/2 // it shares L1's way to L2, but not its pipeline
	e.setReady(done)
	return done
}

// miss times a request that leaves the compute unit at cycle at. Resources are booked at now, the
// cycle being simulated, so that all bookings come in order of time; the queues of one request
// then overlap, and its latencies add up.
func (p *Port) miss(now, at int64, r *Request) int64 {
	s := p.system
	if r.Buffer.Home != Fresh {
		at = p.translate(now, at, r)
		if s.Shadow != nil && Watched(r.Line-r.Buffer.FirstLine) {
			s.Shadow.Pass(p.die.index, *r)
		}
	}
	if p.gl1 == nil {
		return p.toL2(now, at, r)
	}
	at = max(at, p.gl1.pipe.book(s.earliest(now), s.service.gl1))
	if r.Kind != Read {
		return p.toL2(now, at, r) + s.latency.gl1
	}
	s.Stats.GL1.Accesses++
	s.reach(FromGL1)
	e, hit := s.lookUp(&p.gl1.cache, levelGL1, at, r)
	if hit {
		s.Stats.GL1.Hits++
	} else {
		e.setReady(p.toL2(now, at, r))
	}
	return e.ready(at) + s.latency.gl1
}

func (p *Port) translate(now, at int64, r *Request) int64 {
	s, page := p.system, r.Line>>p.system.pageShift
	s.Stats.TLB.Accesses++
	first, hit := p.tlb.touch(page, at)
	if hit {
		s.Stats.TLB.Hits++
		return first.ready(at)
	}
	second, hit := p.die.tlb.touch(page, at)
	if r.Odds != nil {
		hit = hit || !r.Odds.walk()
	}
	if !hit {
		s.Stats.Walks++
		second.setReady(max(at, p.die.walker.book(s.earliest(now), s.service.walk)) + s.latency.walk)
	}
	at = second.ready(at) + s.latency.tlb
	first.setReady(at)
	return at
}

// toL2 is outer for a compute unit's own requests, which the die's prefetcher follows.
func (p *Port) toL2(now, at int64, r *Request) int64 {
	s, d := p.system, p.die
	if d.prefetcher == nil || r.Kind != Read || r.Buffer.Home != Local {
		return s.outer(d, now, at, r)
	}
	hits := s.Stats.L2.Hits
	done := s.outer(d, now, at, r)
	s.prefetches = d.prefetcher.Read(s.prefetches[:0], policy.Read{Line: uint64(r.Line), ComputeUnit: p.index, Hit: s.Stats.L2.Hits > hits})
	demanded, furthest, lines := s.Stats.L2, s.Furthest, (r.Buffer.End-r.Buffer.Start-1)/uint64(s.gpu.L1.Line)+1
	for _, line := range s.prefetches {
		ahead := Request{Buffer: r.Buffer, Line: uint32(line)}
		if line-uint64(r.Buffer.FirstLine) < lines && d.l2.find(d.l2.setOf(ahead.Line), ahead.Line) < 0 {
			s.Stats.Prefetches++
			s.outer(d, now, at, &ahead)
		}
	}
	s.Stats.L2, s.Furthest = demanded, furthest
	return done
}
