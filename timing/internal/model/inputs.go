package model

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/survey"
)

// inputs is the memory whose contents steered a dispatch.
type inputs struct {
	spans []span
	hash  uint64
}

// span is consecutive lines of a region.
type span struct {
	region      *survey.Region
	first, last uint32
}

func (a span) overlaps(b span) bool {
	return a.region == b.region && a.first <= b.last && b.first <= a.last
}

// findInputs follows a survey. It fails if the dispatch may have changed its inputs, or if reading them would cost
// about as much as another survey.
func (s *Sample) findInputs(r *recording) (found inputs, ok bool) {
	traits := s.work.Kernel.traitsSoFar()
	if !traits.FollowsData {
		return inputs{}, true
	}
	var read, written []span
	sites := r.Code.Sites()
	for _, reach := range r.Reaches {
		if op, lines := sites[reach.Site], (span{reach.Region, reach.First, reach.Last}); op.Writes || op.Atomic {
			written = append(written, lines)
		} else if traits.Steers(op.Inst) {
			read = append(read, lines)
		}
	}
	var lines int64
	found.spans = merge(read)
	for _, input := range found.spans {
		if input.region.Home == memory.Fresh || slices.ContainsFunc(written, input.overlaps) {
			return inputs{}, false
		}
		lines += int64(input.last-input.first) + 1
	}
	if lines > r.Lines+int64(s.Instructions()) {
		return inputs{}, false
	}
	found.hash, ok = s.digest(found.spans)
	return found, ok
}

// merge joins the spans that overlap.
func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.region.Start, b.region.Start), cmp.Compare(a.first, b.first))
	})
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && merged[last].overlaps(next) {
			merged[last].last = max(merged[last].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// stillHas reports whether the dispatch is about to read what an earlier one did.
func (s *Sample) stillHas(earlier *inputs) bool {
	hash, ok := s.digest(earlier.spans)
	return ok && hash == earlier.hash
}

func (s *Sample) digest(spans []span) (all uint64, ok bool) {
	line := uint64(s.device.gpu.L1.Line)
	for _, input := range spans {
		buffer := input.region.Range
		if input.region.Argument < len(s.arguments) {
			buffer = s.arguments[input.region.Argument].Range
		}
		start, end := buffer.Start+uint64(input.first)*line, buffer.Start+(uint64(input.last)+1)*line
		hash, ok := s.work.Digest(interp.Range{Start: start, End: min(end, buffer.End)})
		if !ok {
			return 0, false
		}
		all = mix(all, hash)
	}
	return all, true
}
