package memory

import "github.com/wavejit/wavejit/timing/internal/hashing"

// outer times a request from L2 down.
func (s *System) outer(d *die, now, at int64, r *Request) int64 {
	bank := &d.banks[place(s.slicing, r.Line, len(d.banks))]
	at = max(at, bank.pipe.book(s.earliest(now), s.service.l2))
	s.Stats.L2.Accesses++
	s.reach(FromL2)
	if r.Kind == Atomic {
		at = s.lock(now, at, r)
	} else if r.Crowd > 0 {
		at = s.crowd(now, at, r)
	}
	switch home := r.Buffer.Home; { // L2 is not coherent with these
	case home == Host || home == Peer:
		return s.overLink(now, at, r) + s.latency.l2
	case r.Kind == Atomic && s.manyDies:
		return s.below(now, at, r) + s.latency.l2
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
		*slot = s.below(now, s.handOver(d, now, max(at, *slot), r), &fill)
		done = *slot
		e.setReady(done)
	}
	if line, due := s.dueForWriting(&d.l2, levelL2, e, hit, r); due {
		if s.manyDies {
			s.claim(d, line, hit && !e.dirty())
		}
		if !s.late[levelL2] {
			e.setReady(done)
		}
		s.Stats.WriteBacks++
		done = max(done, s.below(now, at, &Request{Buffer: r.Buffer, Line: line, Kind: Write, Odds: r.Odds}))
	}
	if r.Kind >= Write {
		e.stamp |= dirtyBit
		done += s.shareWrite(r)
	}
	return done + s.latency.l2
}

// dueForWriting returns the line that a request makes a cache write to the level below, having found or made
// the entry e. That is the dirty line that it evicted, or else its own as it turns dirty. Dies write their L2
// back at the end of each dispatch, so the second gives their traffic exactly.
func (s *System) dueForWriting(c *cache, level Outcome, e *entry, hit bool, r *Request) (line uint32, due bool) {
	mayWrite := r.Kind >= Write
	if s.late[level] {
		mayWrite = !hit || r.Odds != nil && level == levelL3
	}
	switch {
	case !mayWrite:
		return 0, false
	case r.Odds != nil:
		return r.Line, r.Odds.spend(WroteBackL2 + level - levelL2)
	case s.late[level]:
		return c.evicted.tag, c.evicted.dirty()
	default:
		return r.Line, !e.dirty() || level == levelL2 && s.manyDies && e.since(s.start) < 0
	}
}

// lock makes atomics on one line take turns.
func (s *System) lock(now, at int64, r *Request) int64 {
	s.Stats.Atomics++
	own := s.service.atomicLine + r.Rounds*s.service.atomic
	var start int64
	if r.Crowd > 0 {
		start = s.crowd(now, at, r)
	} else {
		start = s.lockOf(r.Line).book(now, own)
	}
	end := max(at, start) + own>>tickBits
	s.Stats.AtomicWait += end - at
	return end
}

func (s *System) lockOf(line uint32) *pipe {
	return &s.lineLocks[hashing.Spread(line, uint32(len(s.lineLocks)))]
}

func (s *System) overLink(now, at int64, r *Request) int64 {
	home := r.Buffer.Home
	lines, writes := &s.Stats.PeerLines, &s.Stats.PeerWrites
	if home == Host {
		lines, writes = &s.Stats.HostLines, &s.Stats.HostWrites
	}
	if *lines++; r.Kind >= Write {
		*writes++
	}
	s.reach(FromPeer + Source(home-Peer))
	return max(at, s.linkPipes[home].book(s.earliest(now), s.service.link[home])) + s.latency.link[home] + s.latency.dram
}

// below times a request that L2 passes on to the GPU's own memory. A write is done once it is accepted.
func (s *System) below(now, at int64, r *Request) int64 {
	latency, read := int64(0), r.Kind != Write
	written, write := r.Line, r.Kind >= Write
	if read {
		s.reach(FromL3)
	}
	var filled *entry
	if s.gpu.L3.Size > 0 {
		at = max(at, s.l3Pipes[place(s.channelling, r.Line, len(s.l3Pipes))].book(s.earliest(now), s.service.l3))
		s.Stats.L3.Accesses++
		e, hit := s.lookUp(&s.l3, levelL3, at, r)
		if hit {
			s.Stats.L3.Hits++
		}
		written, write = s.dueForWriting(&s.l3, levelL3, e, hit, r)
		if r.Kind >= Write {
			e.stamp |= dirtyBit
		}
		if latency, read = s.latency.l3, read && !hit; read {
			filled = e
		} else if r.Kind != Write {
			at = e.ready(at)
		}
	}
	if read {
		s.Stats.DRAMReads++
		s.reach(FromDRAM)
		at, latency = s.dram(now, at, r.Line, s.service.dramRead), latency+s.latency.dram
	}
	if write {
		s.Stats.DRAMWrites++
		at = s.dram(now, at, written, s.service.dramWrite)
	}
	if filled != nil {
		filled.setReady(at + s.latency.dram)
	}
	if r.Kind == Write {
		return at
	}
	return at + latency
}

// dramBank has one row open. A controller sorts its queue by row, so the row before it still counts as open.
type dramBank struct {
	pipe        pipe
	row, before uint32
}

// dram returns when a line has its channel, and its row is open. A row holds a channel's share of some
// consecutive lines.
func (s *System) dram(now, at int64, line uint32, service int64) int64 {
	channel := place(s.channelling, line, len(s.dramPipes))
	at = max(at, s.dramPipes[channel].book(s.earliest(now), service))
	if s.dramBanks == nil {
		return at
	}
	// In a shadow, channels share banks so that each row still gets as many lines.
	row, banks := line/s.rowSpan, s.gpu.DRAM.Banks
	bank := &s.dramBanks[channel/s.thinning*banks+int(hashing.Spread(row, uint32(banks)))]
	if bank.row == row || bank.before == row {
		return at
	}
	s.Stats.RowMisses++
	bank.row, bank.before = row, bank.row
	return max(at, bank.pipe.book(now, s.service.row))
}
