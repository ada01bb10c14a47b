package survey

import (
	"cmp"
	"math"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/memory"
)

// Region is a buffer that a dispatch touches. The one that starts at zero is the waves' private memory.
type Region struct {
	interp.Range
	Home     memory.Home
	Argument int // the first of Dispatch.Arguments that it is, or their number

	index uint16
}

// Reach is the first and the last line of a region that a site touches.
type Reach struct {
	Site        uint16
	Region      *Region
	First, Last uint32
}

// reaches is keyed by a Reach without its lines.
type reaches map[Reach]Reach

func (all *reaches) add(r Reach) {
	if r.Region == nil || r.First > r.Last {
		return
	}
	if *all == nil {
		*all = reaches{}
	}
	key := Reach{Site: r.Site, Region: r.Region}
	if earlier, known := (*all)[key]; known {
		r.First, r.Last = min(r.First, earlier.First), max(r.Last, earlier.Last)
	}
	(*all)[key] = r
}

// Held is, for lines that fall in each bucket, the time for which writes, atomics and coherent reads hold them.
type Held [1 << 12]int64

// Cycles returns that of a bucket.
func (h *Held) Cycles(bucket int) float64 { return float64(h[bucket]) / holdUnit }

// MostAndSum returns the cycles of the fullest bucket, and of all.
func (h *Held) MostAndSum() (most, sum float64) {
	var fullest, all int64
	for _, hold := range h {
		fullest, all = max(fullest, hold), all+hold
	}
	return float64(fullest) / holdUnit, float64(all) / holdUnit
}

// Bucket returns the place in a Held of the line at an index of r. Neighbours never share one.
func (r *Region) Bucket(index uint32) int {
	const buckets = uint32(len(Held{}))
	hash := (index/buckets + uint32(r.Argument)<<20 + uint32(r.End-r.Start)) * 0x9E37_79B9
	return int((index + hash>>16) % buckets)
}

// FewRegions is how many are searched one by one.
const FewRegions = 32

func (s *Survey) regionOf(addr uint64) *Region {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.regions[:min(len(s.regions), FewRegions)] {
		if r != s.scratch && r.Holds(addr, 1) {
			return r
		}
	}
	found, home := s.Locate(addr)
	extent := memory.Extent(found, addr)
	if r := s.byExtent[extent]; r != nil {
		return r
	}
	r := &Region{Range: extent, Home: home, Argument: len(s.Arguments), index: uint16(min(len(s.regions), math.MaxUint16))}
	if at := slices.Index(s.Arguments, extent); at >= 0 {
		r.Argument = at
	}
	if s.regions = append(s.regions, r); len(s.regions) > FewRegions {
		if s.byExtent == nil {
			s.byExtent = map[interp.Range]*Region{}
		}
		s.byExtent[extent] = r
	}
	return r
}

// sortRegions puts them in an order that does not depend on which thread met them first, and returns the
// new index for each old one.
func (s *Survey) sortRegions() (moved []uint16) {
	slices.SortFunc(s.regions, func(a, b *Region) int {
		return cmp.Or(cmp.Compare(a.Argument, b.Argument), cmp.Compare(a.End-a.Start, b.End-b.Start), cmp.Compare(a.Start, b.Start))
	})
	moved = make([]uint16, len(s.regions))
	for i, r := range s.regions {
		at := uint16(min(i, math.MaxUint16))
		moved[r.index], r.index = at, at
	}
	return moved
}
