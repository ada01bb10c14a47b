package model

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/survey"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Most dispatches pass through neither the shadow nor the whole GPU's tags. Each of those catches up when
// it is next needed.

// past is a dispatch that has ended.
type past struct {
	*footprint
	buffers []*memory.Buffer // by region
	id      uint64           // equal for dispatches that touch the same lines from the same dies

	kernel *Kernel
	code   *memory.Buffer
}

type history struct {
	forShadow, forTags backlog

	// sequence is a sum over each pair of consecutive dispatches. So the difference between two of its values
	// names all that ran between them.
	sequence, latest uint64

	guessed bool // the tags have had to catch up, in an order that is a guess
}

func mix(a, b uint64) uint64 {
	const golden = 0x9E37_79B9_7F4A_7C15
	hash := (a ^ a>>29 + b + golden) * golden
	return (hash ^ hash>>32) * golden
}

func (h *history) advance(id uint64) { h.sequence, h.latest = h.sequence+mix(h.latest, id), id }

// interrupt notes a dispatch that is like no other.
func (h *history) interrupt() { h.advance(mix(h.sequence, 1)) }

// backlog is dispatches, the oldest first.
type backlog struct {
	entries []past
	tidyAt  int // visits
	visits  int
}

func (b *backlog) add(p past) {
	const slack = 1 << 18
	b.entries = append(b.entries, p)
	if b.visits += p.weight(); b.visits > b.tidyAt+slack {
		b.tidy()
		b.tidyAt = 2 * b.visits
	}
}

// tidy keeps the last of equal dispatches, which is all that LRU remembers, as far back as any cache could.
func (b *backlog) tidy() {
	const mostVisits = 1 << 21
	seen, first := map[uint64]bool{}, len(b.entries)
	b.visits = 0
	for _, p := range slices.Backward(b.entries) {
		if !seen[p.id] && b.visits < mostVisits {
			first--
			b.entries[first], seen[p.id] = p, true
			b.visits += p.weight()
		}
	}
	b.entries = slices.Delete(b.entries, 0, first)
}

func (b *backlog) take() []past {
	if len(b.entries) > 1 {
		b.tidy()
	}
	entries := b.entries
	*b = backlog{}
	return entries
}

func (p *past) request(v *survey.Visit) memory.Request {
	b := p.buffers[v.Region]
	return memory.Request{Buffer: b, Line: b.FirstLine + v.Line, Kind: v.Kind, Gather: v.Gather}
}

func (d *Device) updateShadow() *memory.Shadow {
	if d.shadow == nil {
		d.shadow = memory.NewShadow(d.gpu)
	}
	for _, p := range d.history.forShadow.take() {
		d.shadow.BeginDispatch()
		for i := range p.visits {
			d.shadow.Pass(p.dieOf(&p.visits[i]), p.request(&p.visits[i]))
		}
	}
	return d.shadow
}

// mostRetraced is the most lines that are worth taking from tapes, to warm the caches for a dispatch.
const mostRetraced = 1 << 22

// updateTags passes the latest dispatches through the whole GPU's caches line by line, as far as their
// tapes are kept and have no more than so many. Of earlier ones, each watched line brings its neighbours.
func (d *Device) updateTags(lines int64) {
	const alwaysRetraced = 1 << 19 // lines, of the very latest
	entries := d.history.forTags.take()
	retraced := len(entries)
	for ; retraced > 0; retraced-- {
		r := entries[retraced-1].recording
		if r == nil || !r.Retraces() || r.Lines > lines && (retraced < len(entries) || r.Lines > alwaysRetraced) {
			break
		}
		lines -= r.Lines + int64(len(r.Signatures))
	}
	d.history.guessed = d.history.guessed || len(entries) > 0
	remains, lastOf := d.remains(entries[:retraced]), map[*Kernel]int{}
	for i, p := range entries {
		lastOf[p.kernel] = i
	}
	for i, p := range entries {
		d.whole.Clock++
		d.whole.Memory.Warm(d.whole.Clock, func(request func(die int, r *memory.Request)) {
			if lastOf[p.kernel] == i {
				d.warmCode(&p, request)
			}
			if i < retraced {
				d.warmAround(&p, remains[i], request)
				return
			}
			var r memory.Request
			for _, v := range p.recording.inOrderOfTime(p.recording.AllVisits()) {
				r = p.request(&v)
				request(p.dieOf(&v), &r)
			}
		})
	}
	d.whole.Clock++
}

// allowForTags widens the estimate of a run on the whole GPU, if its caches may not be quite as they should.
func (d *Device) allowForTags(e Estimate) Estimate {
	if !d.history.guessed {
		return e
	}
	return e.widen(leastDoubt * e.Cycles)
}

// remains returns for each dispatch, latest first, the visits that may have left a line in a cache.
func (d *Device) remains(entries []past) [][]survey.Visit {
	const sureToEvict = 1.5
	perLine := sureToEvict / float64(d.gpu.L1.Line) / memory.Thinning
	inL2, inL3 := int(float64(d.gpu.L2.Size)*float64(d.gpu.ActiveDies())*perLine), int(float64(d.gpu.L3.Size)*perLine)
	type touched struct {
		dies    uint64
		written bool
	}
	remains, lines, copies := make([][]survey.Visit, len(entries)), map[uint32]touched{}, 0
	for i, p := range slices.Backward(entries) {
		for j := len(p.visits) - 1; j >= 0 && (copies < inL2 || len(lines) < inL3); j-- {
			v := &p.visits[j]
			line, die := p.request(v).Line, uint64(1)<<p.dieOf(v)
			later, writes := lines[line], v.Kind >= memory.Write
			if later.dies == 0 || writes && !later.written || later.dies&die == 0 && copies < inL2 {
				if later.dies&die == 0 {
					copies++
				}
				remains[i], lines[line] = append(remains[i], *v), touched{later.dies | die, later.written || writes}
			}
		}
	}
	return remains
}

func (d *Device) warmAround(p *past, latestFirst []survey.Visit, request func(die int, r *memory.Request)) {
	var r memory.Request
	for _, v := range slices.Backward(latestFirst) {
		b := p.buffers[v.Region]
		first := v.Line / memory.Thinning * memory.Thinning
		end := min(uint64(first+memory.Thinning), (b.End-b.Start-1)/uint64(d.gpu.L1.Line)+1)
		for v.Line = first; uint64(v.Line) < end; v.Line++ {
			r = p.request(&v)
			request(p.dieOf(&v), &r)
		}
	}
}

func (d *Device) warmCode(p *past, request func(die int, r *memory.Request)) {
	blocks := slices.SortedFunc(slices.Values(p.kernel.code.Blocks()), func(a, b *tape.Block) int { return cmp.Compare(a.PC, b.PC) })
	r := memory.Request{Buffer: p.code}
	for group := range min(p.groups, p.dies) {
		die := p.dieOf(&survey.Visit{Group: uint32(group)})
		for _, b := range blocks {
			for r.Line = d.space.Line(p.code, b.PC); r.Line <= d.space.Line(p.code, b.End-1)+1; r.Line++ {
				request(die, &r)
			}
		}
	}
}
