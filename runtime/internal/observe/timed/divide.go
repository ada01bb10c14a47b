package timed

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// divide splits that many workgroups into the parts inside and outside some spans.
func divide(groups uint64, inside []device.Span) (parts []part) {
	slices.SortFunc(inside, func(a, b device.Span) int { return cmp.Compare(a.First, b.First) })
	next := uint64(0)
	extend := func(end uint64, detailed bool) {
		if last := len(parts) - 1; last >= 0 && parts[last].detailed == detailed {
			parts[last].Span.End = end
		} else {
			parts = append(parts, part{Span: device.Span{First: next, End: end}, detailed: detailed})
		}
		next = end
	}
	for _, s := range inside {
		end := min(s.End, groups)
		if end <= max(next, s.First) {
			continue
		}
		if s.First > next {
			extend(s.First, false)
		}
		extend(end, true)
	}
	if next < groups {
		extend(groups, false)
	}
	return parts
}

// limit splits the parts that are not detailed evenly, so that none has more than most workgroups.
func limit(parts []part, most uint64) []part {
	for i := 0; i < len(parts); i++ {
		p := parts[i]
		if groups := p.Span.End - p.First; !p.detailed && groups > most {
			p.First += groups / ((groups + most - 1) / most)
			parts[i].Span.End, parts[i].continues = p.First, true
			parts = slices.Insert(parts, i+1, p)
		}
	}
	return parts
}
