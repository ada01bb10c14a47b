package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/wavejit/wavejit/timing"
)

// heat is a part of a kernel's stalls: of them all, and of the most that any of its kind has.
type heat struct{ Share, Heat float64 }

// codeLine is an instruction.
type codeLine struct {
	timing.InstructionTime
	heat
	Gap bool // the one before it in memory is not shown above it
}

// sourceLine is the instructions of one line of the source, or all that have none.
type sourceLine struct {
	Name               string
	Count, StallCycles uint64
	heat
	Open  bool
	Lines []codeLine

	file string
	line int
}

// Listing returns the code that ran by source line, with the hottest unfolded. Of long code it shows only the
// hottest instructions, though the sums are of all.
func (k *kernel) Listing() []*sourceLine {
	type place struct {
		file string
		line int
	}
	var total, hottest, hottestLine uint64
	var listing []*sourceLine
	var at place
	byPlace, lineOf, order := map[place]*sourceLine{}, make([]*sourceLine, len(k.Code)), make([]int, len(k.Code))
	for i, in := range k.Code {
		if in.Line > 0 { // what the compiler merged from several lines has none, and stays with the code before it
			at = place{in.File, in.Line}
		}
		s := byPlace[at]
		if s == nil {
			s = &sourceLine{Name: "no source line", file: at.file, line: at.line}
			if at.line > 0 {
				s.Name = fmt.Sprintf("%s:%d", filepath.Base(at.file), at.line)
			}
			byPlace[at], listing = s, append(listing, s)
		}
		lineOf[i] = s
		s.Count, s.StallCycles = s.Count+in.Count, s.StallCycles+in.StallCycles
		order[i], total = i, total+in.StallCycles
		hottest, hottestLine = max(hottest, in.StallCycles), max(hottestLine, s.StallCycles)
	}
	heatOf := func(cycles, most uint64) heat {
		return heat{ratio(float64(cycles), float64(total)), ratio(float64(cycles), float64(most))}
	}

	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(k.Code[b].StallCycles, k.Code[a].StallCycles) })
	order = order[:min(len(order), listedLines)]
	slices.Sort(order)
	for _, i := range order {
		in, s := k.Code[i], lineOf[i]
		gap := len(s.Lines) > 0 && s.Lines[len(s.Lines)-1].Offset != k.Code[i-1].Offset
		s.Lines = append(s.Lines, codeLine{in, heatOf(in.StallCycles, hottest), gap})
	}

	listing = slices.DeleteFunc(listing, func(s *sourceLine) bool { return s.Lines == nil })
	for _, s := range listing {
		s.heat, s.Open = heatOf(s.StallCycles, hottestLine), s.StallCycles == hottestLine
	}
	slices.SortFunc(listing, func(a, b *sourceLine) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line)) })
	return listing
}
