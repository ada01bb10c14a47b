package memory

import "math/bits"

// owner is the die that last read and then wrote a line, plus one, and the part of the line that its place in
// a table leaves open.
type owner struct{ die, tag uint8 }

// several is the owner of a line that more than one die has written in a dispatch.
const several = 0xFF

func (s *System) ownerOf(line uint32) (o *owner, tag uint8) {
	thinned := line >> s.l3.shift
	return &s.owners[thinned&uint32(len(s.owners)-1)], uint8(thinned >> bits.TrailingZeros(uint(len(s.owners))))
}

// claim follows the write-back of a line, which removes it from the other dies. One that has itself written the
// line during the dispatch keeps it: nothing orders the two.
func (s *System) claim(writer *die, line uint32, wasRead bool) {
	set, shared := writer.l2.setOf(line), false
	for i := range s.dies {
		if d := &s.dies[i]; d != writer && d.l2.drop(set, line, s.start) {
			shared = true
		}
	}
	if s.owners == nil {
		return
	}
	switch o, tag := s.ownerOf(line); {
	case shared:
		*o, s.writesShared = owner{several, tag}, true
	case wasRead:
		*o = owner{uint8(writer.index + 1), tag}
	case o.die == several:
		*o = owner{}
	}
}

// shareWrite returns the cycles that a write waits, because other dies write its line too.
func (s *System) shareWrite(r *Request) int64 {
	switch {
	case r.Odds != nil:
		if !r.Odds.spend(WroteShared) {
			return 0
		}
	case !s.writesShared:
		return 0
	default:
		if o, tag := s.ownerOf(r.Line); *o != (owner{several, tag}) {
			return 0
		}
	}
	s.Stats.SharedWrites++
	return s.latency.sharedWrite
}

// handOver returns when a die can go on to read a line, which holds its channel if another die has updated it.
func (s *System) handOver(reader *die, now, at int64, r *Request) int64 {
	switch {
	case r.Odds != nil:
		if !r.Odds.spend(HandedOver) {
			return at
		}
	case s.owners == nil:
		return at
	default:
		o, tag := s.ownerOf(r.Line)
		if o.die == 0 || o.die == several || o.tag != tag || int(o.die) == reader.index+1 {
			return at
		}
		o.die = 0
	}
	s.Stats.Handovers++
	return max(at, s.l3Pipes[place(s.channelling, r.Line, len(s.l3Pipes))].book(s.earliest(now), s.service.handover))
}
