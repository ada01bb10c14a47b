package memory

// Kind is what an access does.
type Kind uint8

// The kinds.
const (
	Read         Kind = iota
	CoherentRead      // bypasses the caches above L2
	Write
	Atomic
)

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
	p.free = max(tick, begin+beats<<tickBits)
	busy = max(beats, (int64(len(lines))*s.service.l1+fills*s.service.l1Fill)>>tickBits)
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
		at = p.translate(at, r)
		if s.Shadow != nil && Watched(r.Line-r.Buffer.FirstLine) {
			s.Shadow.Pass(p.die.index, *r)
		}
	}
	if p.gl1 == nil {
		return s.outer(p.die, now, at, r)
	}
	at = max(at, p.gl1.pipe.book(s.earliest(now), s.service.gl1))
	if r.Kind != Read {
		return s.outer(p.die, now, at, r) + s.latency.gl1
	}
	s.Stats.GL1.Accesses++
	e, hit := s.lookUp(&p.gl1.cache, levelGL1, at, r)
	if hit {
		s.Stats.GL1.Hits++
	} else {
		e.setReady(s.outer(p.die, now, at, r))
	}
	return e.ready(at) + s.latency.gl1
}

func (p *Port) translate(at int64, r *Request) int64 {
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
		second.setReady(at + s.latency.walk)
	}
	at = second.ready(at) + s.latency.tlb
	first.setReady(at)
	return at
}

// outer times a request from L2 down. A line's write-back is charged when the line turns dirty,
// which gives the traffic of charging it at eviction without depending on what ran before.
func (s *System) outer(d *die, now, at int64, r *Request) int64 {
	bank := &d.banks[spread(r.Line, uint32(len(d.banks)))]
	at = max(at, bank.pipe.book(s.earliest(now), s.service.l2))
	s.Stats.L2.Accesses++
	if r.Kind == Atomic {
		at = s.lock(now, at, r)
	} else if r.Crowd > 0 {
		at = s.crowd(now, at, r)
	}
	if home := r.Buffer.Home; home == Host || home == Peer || r.Kind == Atomic && s.manyDies {
		return s.below(now, at, r) + s.latency.l2 // L2 is not coherent with these
	}

	e, hit := s.lookUp(&d.l2, levelL2, at, r)
	if hit {
		s.Stats.L2.Hits++
	}
	done := e.ready(at)
	if !hit && r.Kind != Write {
		fill := *r
		fill.Kind = Read
		slot := bank.misses.take()
		*slot = s.below(now, max(at, *slot), &fill)
		done = *slot
		e.setReady(done)
	}
	// Dies write their L2 back at the end of each dispatch.
	if r.Kind >= Write && (e.stamp&dirtyBit == 0 || s.manyDies && e.since(s.start) < 0) {
		e.stamp |= dirtyBit
		e.setReady(done)
		s.Stats.WriteBacks++
		s.dropElsewhere(d, r.Line)
		writeBack := *r
		writeBack.Kind = Write
		done = max(done, s.below(now, at, &writeBack))
	}
	return done + s.latency.l2
}

func (s *System) dropElsewhere(writer *die, line uint32) {
	for i := range s.dies {
		if d := &s.dies[i]; d != writer {
			d.l2.drop(line)
		}
	}
}

// lock makes atomics on one line take turns.
func (s *System) lock(now, at int64, r *Request) int64 {
	s.Stats.Atomics++
	own := r.Rounds * s.service.atomic
	var start int64
	if r.Crowd > 0 {
		start = s.crowd(now, at, r)
	} else {
		start = s.lineLocks[spread(r.Line, uint32(len(s.lineLocks)))].book(now, own)
	}
	end := max(at, start) + own>>tickBits
	s.Stats.AtomicWait += end - at
	return end
}

// below times a request that L2 passes on. A write is done once it is accepted.
func (s *System) below(now, at int64, r *Request) int64 {
	book := func(p *pipe, service int64) { at = max(at, p.book(s.earliest(now), service)) }
	latency := int64(0)
	if home := r.Buffer.Home; home == Host || home == Peer {
		if home == Host {
			s.Stats.HostLines++
		} else {
			s.Stats.PeerLines++
		}
		book(&s.linkPipes[home], s.service.link[home])
		return at + s.latency.link[home] + s.latency.dram
	}

	channel := spread(r.Line, uint32(len(s.dramPipes)))
	read, write := r.Kind != Write, r.Kind >= Write
	var filled *entry
	if s.gpu.L3.Size > 0 {
		book(&s.l3Pipes[channel], s.service.l3)
		s.Stats.L3.Accesses++
		e, hit := s.lookUp(&s.l3, levelL3, at, r)
		if hit {
			s.Stats.L3.Hits++
		}
		latency, write = s.latency.l3, write && e.stamp&dirtyBit == 0
		if write {
			e.stamp |= dirtyBit
		}
		if read = read && !hit; read {
			filled = e
		} else if r.Kind != Write {
			at = e.ready(at)
		}
	}
	if read {
		s.Stats.DRAMReads++
		book(&s.dramPipes[channel], s.service.dramRead)
		latency += s.latency.dram
	}
	if write {
		s.Stats.DRAMWrites++
		book(&s.dramPipes[channel], s.service.dramWrite)
	}
	if filled != nil {
		filled.setReady(at + s.latency.dram)
	}
	if r.Kind == Write {
		return at
	}
	return at + latency
}
