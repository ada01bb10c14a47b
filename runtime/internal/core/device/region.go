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

// Span is the numbers from First up to, but not including, End.
type Span struct{ First, End uint64 }

// AllNumbers holds every workgroup or dispatch.
var AllNumbers = Span{0, math.MaxUint64}

// Holds reports whether n is one of them.
func (s Span) Holds(n uint64) bool { return n >= s.First && n < s.End }

// region is a region of interest: where all of its keys hold.
type region struct {
	kernel             string // a glob, or empty
	dispatches, groups Span
}

// regionKey finds where a key begins. Any other comma is part of a value, as in a template's name.
var regionKey = regexp.MustCompile(`(?:^|,)\s*(\w+)\s*=`)

func parseRegion(text string) (region, error) {
	r := region{dispatches: AllNumbers, groups: AllNumbers}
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
func parseSpan(text string) (Span, error) {
	low, high, ranged := strings.Cut(strings.ReplaceAll(text, " ", ""), "-")
	if !ranged {
		high = low
	}
	first, firstErr := strconv.ParseUint(low, 10, 63)
	last, lastErr := strconv.ParseUint(cmp.Or(high, strconv.Itoa(math.MaxInt)), 10, 63)
	switch {
	case firstErr != nil || lastErr != nil:
		return Span{}, fmt.Errorf("needs a number or a range such as 2-5, not %q", text)
	case last < first:
		return Span{}, fmt.Errorf("range %s ends before it begins", text)
	}
	return Span{first, last + 1}, nil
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
