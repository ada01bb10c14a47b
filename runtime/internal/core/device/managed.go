package device

import (
	"sync"

	"github.com/tidwall/btree"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// Managed follows where the pages of managed memory would lie. That decides only times: the bytes never move.
// It is safe for concurrent use. The host is a nil Device throughout.
type Managed struct {
	mu    sync.Mutex
	spans btree.Map[uint64, *span] // by end, and disjoint
}

// span is pages that are alike.
type span struct {
	interp.Range
	at *Device
	// owed is the bytes that a first touch has claimed for that GPU, but that no kernel has yet waited for.
	owed uint64
	from *Device // of those

	advised   bool
	preferred *Device
	inPlace   uint64 // a bit for each GPU that is to reach them where they are
}

// within returns the spans that cover the pages of r, which it splits off and adds as needed.
func (m *Managed) within(r interp.Range) (spans []*span) {
	const page = memory.PageSize
	start, end := r.Start&^(page-1), (r.End+page-1)&^(page-1)
	m.split(start)
	m.split(end)
	for start < end {
		s := m.endingAfter(start)
		if s == nil || s.Start > start {
			gap := &span{Range: interp.Range{Start: start, End: end}}
			if s != nil {
				gap.End = min(end, s.Start)
			}
			s = gap
			m.spans.Set(s.End, s)
		}
		spans, start = append(spans, s), s.End
	}
	return spans
}

func (m *Managed) endingAfter(addr uint64) (found *span) {
	m.spans.Ascend(addr+1, func(_ uint64, s *span) bool {
		found = s
		return false
	})
	return found
}

func (m *Managed) split(addr uint64) {
	if upper := m.endingAfter(addr); upper != nil && upper.Start < addr {
		lower := *upper
		lower.End, upper.Start = addr, addr
		upper.owed = min(upper.owed, upper.End-addr)
		lower.owed -= upper.owed
		m.spans.Set(addr, &lower)
	}
}

func (m *Managed) change(r interp.Range, f func(*span)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.within(r) {
		f(s)
	}
}

// Forget is for memory that the program has unmapped.
func (m *Managed) Forget(r interp.Range) { m.change(r, func(s *span) { m.spans.Delete(s.End) }) }

// Open lets a GPU reach some memory, and says whether it is to do so in place. HIP opens each new
// allocation without that, so doing so starts afresh unless it only takes the advice back.
func (m *Managed) Open(r interp.Range, d *Device, inPlace bool) {
	bit := uint64(1) << d.Index
	m.change(r, func(s *span) {
		switch {
		case inPlace:
			s.inPlace |= bit
		case s.inPlace&bit != 0:
			s.inPlace &^= bit
		default:
			*s = span{Range: s.Range}
		}
	})
}

// Prefer says where some memory is to lie, or unless advised that it may lie anywhere.
func (m *Managed) Prefer(r interp.Range, place *Device, advised bool) {
	m.change(r, func(s *span) { s.preferred, s.advised = place, advised })
}

func routeBetween(to, from *Device) timing.Route {
	if to == nil || from == nil {
		return timing.HostLink
	}
	return timing.PeerLink
}

// Prefetch moves managed memory, and returns the cost.
func (s *System) Prefetch(r interp.Range, to *Device) (cost timeline.Cost) {
	if s.GPU.UnifiedMemory {
		return cost
	}
	bytes := map[*Device]uint64{}
	s.Managed.change(r, func(p *span) {
		if bytes[p.at] += p.End - p.Start - p.owed; p.owed > 0 {
			bytes[p.from] += p.owed
		}
		p.at, p.owed = to, 0
	})
	// The sources take turns. The loads are those of the longest turn.
	longest := 0.0
	for _, from := range append([]*Device{nil}, s.Devices...) {
		if from == to || bytes[from] == 0 {
			continue
		}
		turn := s.CopyCost(routeBetween(to, from), bytes[from], to, from)
		if cost.Seconds += turn.Seconds; turn.Seconds > longest {
			longest, cost.Latency, cost.Loads = turn.Seconds, turn.Latency, turn.Loads
		}
	}
	return cost
}

// Touch returns the managed pages around an address that the dispatch uses, and where they lie once it has. They
// come to its GPU if that is their preferred place, or with XNACK unless they are advised to stay.
func (w *Work) Touch(addr uint64) (pages interp.Range, at *Device, managed bool) {
	s, d := w.System(), w.Queue.Device
	m := &s.Managed
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.endingAfter(addr)
	if p == nil || p.Start > addr || s.GPU.UnifiedMemory {
		return pages, nil, false
	}
	if moves := p.advised && p.preferred == d || s.Options.Xnack && !p.advised && p.inPlace>>d.Index&1 == 0; moves && p.at != d {
		p.from, p.at, p.owed = p.at, d, p.End-p.Start
	}
	if p.at == d && p.owed > 0 {
		w.migrating = append(w.migrating, p)
	}
	return p.Range, p.at, true
}

// Migrate has the dispatch wait for the pages that it has touched first. It has missed the caches with so many bytes, and
// so cannot have brought many more. It returns the bytes that come by each link.
func (w *Work) Migrate(missed uint64) (fromHost, fromPeers uint64) {
	const granule = 2 << 20 // that a fault brings
	m := &w.System().Managed
	m.mu.Lock()
	defer m.mu.Unlock()
	left := (missed + granule - 1) / granule * granule
	for _, p := range w.migrating {
		bytes := min(left, p.owed)
		if left, p.owed = left-bytes, p.owed-bytes; p.from == nil {
			fromHost += bytes
		} else {
			fromPeers += bytes
			w.NotePeer(p.from)
		}
	}
	w.migrating = nil
	return fromHost, fromPeers
}
