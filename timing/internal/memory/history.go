package memory

import (
	"slices"

	"github.com/wavejit/wavejit/timing/internal/spec"
)

// The levels that a Guess covers.
const (
	levelL2 = iota
	levelL3
	levels
)

// Volume is lines at each level: of one die's L2, and of L3.
type Volume [levels]float64

// Past is the latest use of a buffer.
type Past struct {
	Lines  Volume // how many were touched
	Ended  Volume // the History's clock after that dispatch
	Total  Volume // the lines of that whole dispatch
	Dirty  bool   // it has been written, and may not have been written back
	Mapped bool   // it has been touched at all
}

// Use is what a whole dispatch does to one buffer.
type Use struct {
	Buffer  *Buffer
	Lines   Volume  // the distinct ones
	Sharers float64 // for a line that one workgroup of the sample touched, how many of all do
	Twice   float64 // of the lines that one or two touched, the part that two did
	Visits  float64 // to a line, at different times
	Writes  bool

	// The addresses that the sample spans, and the lines of one workgroup.
	Low, High uint64
	PerGroup  float64
}

// History keeps track of what the caches hold by whole buffers, for dispatches that are not
// simulated line by line. Its clock counts lines touched, each once a dispatch.
type History struct {
	capacity Volume
	clock    Volume
	recent   []visit  // oldest first; a buffer appears once
	code     []uint32 // a line of each recent kernel, oldest first
	passes   uint64   // of forget
}

type visit struct {
	Use
	dispatch Volume // the clock at its end, which tells dispatches apart
}

const mostVisits = 256

// NewHistory returns the history of empty caches.
func NewHistory(gpu *spec.GPU) *History {
	return &History{capacity: Volume{float64(gpu.L2.Size / gpu.L1.Line), float64(gpu.L3.Size / gpu.L1.Line)}}
}

func total(uses []Use) (sum Volume) {
	for i := range uses {
		for level, lines := range uses[i].Lines {
			sum[level] += lines
		}
	}
	return sum
}

// Record notes a dispatch.
func (h *History) Record(uses []Use) {
	sum := total(uses)
	for level := range levels {
		h.clock[level] += sum[level]
	}
	for _, use := range uses {
		b := use.Buffer
		if b.Home != Local {
			continue
		}
		b.Past = Past{
			Lines: use.Lines, Ended: h.clock, Total: sum, Mapped: true,
			Dirty: use.Writes || b.Past.Dirty,
		}
		h.recent = append(h.recent, visit{use, h.clock})
	}
	h.forget()
}

// forget keeps the last visit to each of the buffers that were visited last.
func (h *History) forget() {
	h.passes++
	first := len(h.recent)
	for _, v := range slices.Backward(h.recent) {
		if v.Buffer.kept != h.passes && len(h.recent)-first < mostVisits {
			first--
			h.recent[first], v.Buffer.kept = v, h.passes
		}
	}
	h.recent = slices.Delete(h.recent, 0, first)
}

// RecordCode notes that the page of a kernel's code has been translated.
func (h *History) RecordCode(space *Space, entry uint64) {
	b := space.Find(entry)
	b.Past.Mapped = true
	if line := space.Line(b, entry); !slices.Contains(h.code, line) {
		h.code = append(h.code[max(0, len(h.code)+1-mostVisits):], line)
	}
}

// retained returns the chance that a line survives while that many others are touched. Sets fill
// unevenly, which softens the step.
func retained(lines, capacity float64) float64 {
	const softness = 0.15
	return min(1, max(0, (1+softness-lines/max(capacity, 1))/(2*softness)))
}

// Warmth returns for each of uses the chance, at each level, that the first touch of a line finds it
// there. It takes each dispatch to sweep its buffers together and in one direction.
func (h *History) Warmth(uses []Use) []Volume {
	now, chances := total(uses), make([]Volume, len(uses))
	for i := range uses {
		chances[i] = h.warmth(&uses[i], now)
	}
	return chances
}

func (h *History) warmth(use *Use, now Volume) (chance Volume) {
	past := &use.Buffer.Past
	if !past.Mapped {
		return chance
	}
	var between Volume // the other buffers touched since
	for j := len(h.recent) - 1; j >= 0 && h.recent[j].dispatch != past.Ended; j-- {
		for level, lines := range h.recent[j].Lines {
			between[level] += lines
		}
	}
	for level := range levels {
		// A line at fraction x of the sweep has the rest of the last sweep and x of this one behind it.
		const points = 4
		for point := range points {
			x := (float64(point) + 0.5) / points
			distance := (1-x)*past.Total[level] + max(between[level], x*now[level])
			if between[level] > 0 {
				distance = max(distance, past.Lines[level]+between[level])
			}
			chance[level] += retained(distance, h.capacity[level]) / points
		}
		chance[level] *= min(1, past.Lines[level]/max(use.Lines[level], 1))
	}
	return chance
}

// Restore fills the caches of s with what the history suggests they hold.
func (h *History) Restore(s *System, space *Space, now int64) {
	for i := range s.dies {
		s.dies[i].l2.clear()
	}
	s.l3.clear()
	for level := range levels {
		first, room := len(h.recent), h.capacity[level]
		for first > 0 && (room > 0 || first < len(h.recent) && h.recent[first-1].dispatch == h.recent[first].dispatch) {
			first--
			room -= h.recent[first].Lines[level]
		}
		for first < len(h.recent) {
			end := first + 1
			for end < len(h.recent) && h.recent[end].dispatch == h.recent[first].dispatch {
				end++
			}
			h.sweep(s, space, level, h.recent[first:end], now-1)
			first = end
		}
	}
	translate := func(low, lines uint32) {
		first, last := low>>s.pageShift, (low+lines-1)>>s.pageShift
		for page := max(first, last-min(last, uint32(s.gpu.TLB.L2Entries))); page <= last; page++ {
			for i := range s.dies {
				s.dies[i].tlb.touch(page, now)
			}
		}
	}
	for _, line := range h.code {
		translate(line, 1)
	}
	for _, v := range h.recent {
		translate(v.extent(space))
	}
}

// extent returns the first of the lines that the dispatch is taken to have touched, and their number.
func (u *Use) extent(space *Space) (first, lines uint32) {
	b := u.Buffer
	size := uint32(space.Lines(b))
	lines = min(size, uint32(u.Lines[levelL3]+0.5))
	if 10*uint64(lines) > 9*uint64(size) {
		lines = size
	}
	start := space.Line(b, b.Start)
	middle := space.Line(b, u.Low/2+u.High/2) - start
	return start + min(middle-min(middle, lines/2), size-lines), max(lines, 1)
}

// sweep touches the buffers of one dispatch in step, leaving out what would be evicted again.
func (h *History) sweep(s *System, space *Space, level int, visits []visit, now int64) {
	const steps = 256
	kept := min(1, 1.5*h.capacity[level]/max(visits[0].Buffer.Past.Total[level], 1))
	for step := uint64((1 - kept) * steps); step < steps; step++ {
		for i := range visits {
			v := &visits[i]
			first, lines := v.extent(space)
			everywhere := v.Lines[levelL2] > v.Lines[levelL3]/2 && !v.Writes
			install := func(c *cache, offset uint64) {
				if e, _ := c.touch(first+uint32(offset), now); v.Buffer.Past.Dirty {
					e.stamp |= dirtyBit
				}
			}
			for offset := uint64(lines) * step / steps; offset < uint64(lines)*(step+1)/steps; offset++ {
				switch {
				case level == levelL3:
					install(&s.l3, offset)
				case everywhere:
					for d := range s.dies {
						install(&s.dies[d].l2, offset)
					}
				default: // workgroups go to the dies in turn
					install(&s.dies[offset/uint64(max(1, v.PerGroup+0.5))%uint64(len(s.dies))].l2, offset)
				}
			}
		}
	}
}
