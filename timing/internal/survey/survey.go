// Package survey reads the events of every workgroup of a dispatch while it runs in fast-forward. It keeps
// the signature of each, and as many of their watched lines and tapes as there is room for. What it keeps does
// not depend on the engine, or on the order in which threads run the workgroups.
package survey

import (
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Dispatch is what a Survey follows.
type Dispatch struct {
	Code          *tape.Code
	Prices        *memory.Prices
	First, Groups uint64
	Waves, Slots  int // of a workgroup; for workgroups, on the whole GPU
	Room          int // for tapes, in words
	VisitRoom     int // for watched lines. One window of workgroups may take four times that

	Arguments []interp.Range // the extents that its pointers lead to
	Scratch   interp.Range
	Locate    func(addr uint64) (interp.Range, memory.Home)
}

// Survey is what has been learnt of a dispatch. Its exported fields are set by Finish.
type Survey struct {
	Dispatch
	Signatures []Signature
	Regions    []*Region
	Reaches    []Reach // in no order, and without private memory
	Held       Held

	// Tapes has those of all workgroups if it is Complete. Otherwise it has an even sample, and those of
	// Longest, which is the longest workgroup of each class. One that is very long has only its beginning.
	Tapes    [][]tape.Wave
	Complete bool
	Longest  map[Class]int
	Words    int

	// SiteLines counts the lines among which the watched ones were chosen, and Lines all of them. TooLate are
	// those that came after their waves had used up their room.
	SiteLines      []int64
	Lines, TooLate int64

	lineShift             int
	mostVisits, mostWords int // of a wave
	visits                [][]Visit
	scratch               *Region

	mu       sync.Mutex
	readers  []*Reader
	regions  []*Region
	byExtent map[interp.Range]*Region
	ledger   ledger
}

// New begins a survey.
func New(d Dispatch) *Survey {
	const fewGroups = 4
	s := &Survey{
		Dispatch: d, Signatures: make([]Signature, d.Groups), Tapes: make([][]tape.Wave, d.Groups), visits: make([][]Visit, d.Groups),
		lineShift:  bits.TrailingZeros64(uint64(d.Code.GPU.L1.Line)),
		mostVisits: 4 * d.VisitRoom / (min(int(d.Groups), windowRounds*d.Slots) * d.Waves),
		mostWords:  d.Room / (d.Waves * int(min(d.Groups, fewGroups))),
		scratch:    &Region{Range: d.Scratch, Argument: len(d.Arguments)},
	}
	s.regions = []*Region{s.scratch}
	return s
}

// Finish must follow the end of every workgroup. It returns their watched lines, in order of number.
func (s *Survey) Finish() []Visit {
	least, cut := cutoff{}, false
	for _, r := range s.readers {
		least, cut = s.report(&r.unreported), cut || r.cut
	}
	longest, reached := map[Class]champion{}, reaches{}
	for _, r := range s.readers {
		for class, c := range r.longest {
			if best, known := longest[class]; !known || c.beats(best) {
				longest[class] = c
			}
		}
		s.SiteLines = append(s.SiteLines, make([]int64, max(0, len(r.sites)-len(s.SiteLines)))...)
		for i := range r.sites {
			for _, lines := range r.sites[i].lines[least.visits:] {
				s.SiteLines[i] += int64(lines)
			}
			reached.add(r.sites[i].latest)
		}
		for _, reach := range r.reaches {
			reached.add(reach)
		}
		for i, hold := range r.held {
			s.Held[i] += hold
		}
		s.Lines, s.TooLate = s.Lines+r.counted, s.TooLate+r.tooLate
		r.dropBelow(least)
		r.release()
	}
	s.Complete, s.Longest, s.readers = least.tapes == 0 && !cut, map[Class]int{}, nil
	s.Reaches = slices.Collect(maps.Values(reached))
	for class, c := range longest {
		s.Longest[class], s.Tapes[c.group] = c.group, c.tapes
	}

	visits, moved := slices.Concat(s.visits...), s.sortRegions()
	for i := range visits {
		visits[i].Region = moved[visits[i].Region]
	}
	s.Regions, s.visits, s.Locate = s.regions, nil, nil
	return visits
}

// Retraces reports whether AllVisits may be called.
func (s *Survey) Retraces() bool { return s.Complete && len(s.Regions) <= FewRegions }

// AllVisits is like what Finish returned, but has every line.
func (s *Survey) AllVisits() []Visit {
	d := digester{Index: tape.Index{Code: s.Code}, survey: s, every: true, prices: s.Prices, held: new(Held)}
	visits := make([]Visit, 0, s.Lines)
	for group, tapes := range s.Tapes {
		for wave := range tapes {
			visits = d.digest(&tapes[wave], &sums{}, Visit{Group: uint32(group), Wave: uint8(wave)}, visits)
		}
	}
	return visits
}
