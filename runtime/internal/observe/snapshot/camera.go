package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

var zeros [PageSize]byte

func isZero(data []byte) bool { return bytes.Equal(zeros[:len(data)], data) }

// page is contents that never change, which snapshots share. A nil page is zeros.
type page struct {
	data   []byte
	number uint32 // in the stream, once it has been written
}

func (p *page) holds(data []byte) bool {
	if p == nil {
		return isZero(data)
	}
	return bytes.Equal(p.data, data)
}

// Snapshot is a copy of some regions.
type Snapshot map[Region][]*page

// Camera takes snapshots that share the pages that have not changed.
type Camera struct {
	last     Snapshot
	excluded map[Region]bool // the optional regions to which nothing in last points
}

// Take copies the required regions, and those optional ones to which roots or any copied memory
// holds a pointer. That leaves out the pools of a language runtime, which change as kernels run.
func (c *Camera) Take(required, optional []Region, roots []byte) Snapshot {
	search := pointerSearch{}
	everywhere := false // a pointer to a region may be older than the region
	for _, r := range optional {
		if _, kept := c.last[r]; kept {
			required = append(required, r)
		} else {
			search.candidates = append(search.candidates, r)
			everywhere = everywhere || !c.excluded[r]
		}
	}
	slices.SortFunc(search.candidates, compareRegions)
	search.found, search.taken = required, make([]bool, len(search.candidates))
	search.scan(roots)

	next := Snapshot{}
	for i := 0; i < len(search.found); i++ { //nolint:intrange // each may lead to more
		r := search.found[i]
		next[r] = copyPages(r, c.last[r], func(data []byte, changed bool) {
			if changed || everywhere {
				search.scan(data)
			}
		})
	}
	c.last, c.excluded = next, map[Region]bool{}
	for i, r := range search.candidates {
		c.excluded[r] = !search.taken[i]
	}
	return next
}

// copyPages returns old itself if nothing has changed.
func copyPages(r Region, old []*page, visit func(data []byte, changed bool)) []*page {
	pages, shared := old, old != nil
	if !shared {
		pages = make([]*page, r.Pages())
	}
	for i := range pages {
		data := r.Page(i)
		changed := !pages[i].holds(data)
		if changed {
			if shared {
				pages, shared = slices.Clone(pages), false
			}
			pages[i] = &page{data: slices.Clone(data)}
		}
		if pages[i] != nil {
			visit(data[min(-r.Addr%8, uint64(len(data))):], changed)
		}
	}
	return pages
}

// Pages returns the number of pages in the region.
func (r Region) Pages() int { return int((r.Size + PageSize - 1) / PageSize) }

// Page returns the memory of one page.
func (r Region) Page(i int) []byte {
	offset := uint64(i) * PageSize
	return interp.HostBytes(r.Addr+offset, min(PageSize, r.Size-offset))
}

func compareRegions(a, b Region) int { return cmp.Compare(a.Addr, b.Addr) }

func (s Snapshot) regions() []Region { return slices.SortedFunc(maps.Keys(s), compareRegions) }

// pointerSearch adds the candidates to which it sees a pointer to found.
type pointerSearch struct {
	candidates, found []Region
	taken             []bool // for each candidate
}

// scan also finds the addresses in the descriptors of buffers and images.
func (s *pointerSearch) scan(data []byte) {
	const addressBits, imageAddressBits, imageTypeByte, firstImageType = 48, 40, 15, 0x80
	for ; len(data) >= 8 && len(s.candidates) > 0; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		s.follow(word & (1<<addressBits - 1))
		if len(data) > imageTypeByte && data[imageTypeByte] >= firstImageType {
			s.follow(word & (1<<imageAddressBits - 1) * isa.ImageAlignment)
		}
	}
}

func (s *pointerSearch) follow(addr uint64) {
	if last := &s.candidates[len(s.candidates)-1]; addr >= s.candidates[0].Addr && addr <= last.Addr+last.Size {
		s.take(addr)
	}
}

func (s *pointerSearch) take(addr uint64) {
	at, found := slices.BinarySearchFunc(s.candidates, Region{Addr: addr}, compareRegions)
	if !found {
		at--
	}
	if r := s.candidates[at]; addr-r.Addr <= r.Size && !s.taken[at] {
		s.found, s.taken[at] = append(s.found, r), true
	}
}
