package device

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// span is the numbers from first up to, but not including, end.
type span struct{ first, end uint64 }

var everything = span{0, math.MaxUint64}

func (s span) holds(n uint64) bool { return n >= s.first && n < s.end }

// region is a region of interest: where all of its keys hold.
type region struct {
	kernel             string // a glob, or empty
	dispatches, groups span
}

// regionKey finds where a key begins. Any other comma is part of a value, as in a template's name.
var regionKey = regexp.MustCompile(`(?:^|,)\s*(\w+)\s*=`)

func parseRegion(text string) (region, error) {
	r := region{dispatches: everything, groups: everything}
	keys := regionKey.FindAllStringSubmatchIndex(text, -1)
	if len(keys) == 0 || keys[0][0] != 0 {
		return r, Invalidf("region %q is not of the form kernel=GLOB,dispatch=A-B,groups=A-B", text)
	}
	var seen []string
	for i, at := range keys {
		end := len(text)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		key, value := strings.ToLower(text[at[2]:at[3]]), strings.Trim(text[at[1]:end], " \t,")
		err := r.set(key, value)
		if slices.Contains(seen, key) {
			err = errors.New("is given twice; add another region instead")
		}
		if seen = append(seen, key); err != nil {
			return r, Invalidf("region %q: %s %v", text, key, err)
		}
	}
	return r, nil
}

func (r *region) set(key, value string) (err error) {
	switch key {
	case "kernel":
		if _, bad := path.Match(value, ""); bad != nil || value == "" {
			err = fmt.Errorf("needs a name or a glob, not %q", value)
		}
		r.kernel = value
	case "dispatch":
		r.dispatches, err = parseSpan(value)
	case "groups":
		r.groups, err = parseSpan(value)
	default:
		err = errors.New("is no key; the keys are kernel, dispatch and groups")
	}
	return err
}

// parseSpan reads A, A-B, or A- for all from A on.
func parseSpan(text string) (span, error) {
	low, high, ranged := strings.Cut(strings.ReplaceAll(text, " ", ""), "-")
	if !ranged {
		high = low
	}
	first, firstErr := strconv.ParseUint(low, 10, 63)
	last, lastErr := strconv.ParseUint(cmp.Or(high, strconv.Itoa(math.MaxInt)), 10, 63)
	switch {
	case firstErr != nil || lastErr != nil:
		return span{}, fmt.Errorf("needs a number or a range such as 2-5, not %q", text)
	case last < first:
		return span{}, fmt.Errorf("range %s ends before it begins", text)
	}
	return span{first, last + 1}, nil
}

func parseRegions(texts []string) ([]region, error) {
	regions := make([]region, len(texts))
	for i, text := range texts {
		var err error
		if regions[i], err = parseRegion(text); err != nil {
			return nil, err
		}
	}
	return regions, nil
}

func (r *region) matchesKernel(names []string) bool {
	return r.kernel == "" || slices.ContainsFunc(names, func(name string) bool {
		matched, _ := path.Match(r.kernel, name) // parseRegion has checked the pattern
		return matched || name == r.kernel
	})
}

// part is consecutive workgroups of a dispatch that are timed in one way.
type part struct {
	span
	detailed bool
}

// divide splits that many workgroups into the parts inside and outside some spans.
func divide(groups uint64, inside []span) []part {
	slices.SortFunc(inside, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var parts []part
	next := uint64(0)
	for _, s := range inside {
		end := min(s.end, groups)
		switch {
		case end <= max(next, s.first):
			continue
		case s.first > next:
			parts = append(parts, part{span{next, s.first}, false}, part{span{s.first, end}, true})
		case len(parts) == 0:
			parts = append(parts, part{span{0, end}, true})
		default:
			parts[len(parts)-1].end = end
		}
		next = end
	}
	if next < groups {
		parts = append(parts, part{span{next, groups}, false})
	}
	return parts
}

// whollyOfInterest reports whether whatever runs now is captured or traced: the program has marked
// it, or there are to be no regions at all.
func (s *System) whollyOfInterest() bool {
	return s.timed.marked.Load() > 0 || len(s.timed.regions) == 0 && !s.Options.WarmCaches
}

// BeginRegion makes the dispatches that begin from now on a region of interest, until the matching
// EndRegion. Regions may nest.
func (s *System) BeginRegion() { s.timed.marked.Add(1) }

// EndRegion undoes one BeginRegion.
func (s *System) EndRegion() error {
	for {
		depth := s.timed.marked.Load()
		if depth == 0 {
			return Invalidf("a region of interest was ended that had not begun")
		}
		if s.timed.marked.CompareAndSwap(depth, depth-1) {
			return nil
		}
	}
}
