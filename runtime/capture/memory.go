package capture

import (
	"bytes"
	"fmt"

	"github.com/wavejit/wavejit/runtime/internal/device"
	"github.com/wavejit/wavejit/runtime/internal/snapshot"
)

// memory keeps the regions of a capture at their old addresses, so that pointers hold.
type memory struct {
	system  *device.System
	pages   [][]byte           // by number; the first is zeros
	regions map[uint64]*region // by address
}

// region has the numbers of the pages that the capture says it holds at present.
type region struct {
	snapshot.Region
	pages   []uint32
	modules map[int]*device.Module // placed here, by the number of their code
}

func newMemory(system *device.System) *memory {
	return &memory{system, [][]byte{make([]byte, snapshot.PageSize)}, map[uint64]*region{}}
}

// apply brings the regions, but not their contents, to the next snapshot.
func (m *memory) apply(c snapshot.Change) error {
	for _, addr := range c.Removed {
		r := m.regions[addr]
		if r == nil {
			return corrupt("it frees %#x, which it has not allocated", addr)
		}
		delete(m.regions, addr)
		for _, module := range r.modules {
			module.Unload()
		}
		m.system.Release(r.Region)
	}
	for _, r := range c.Added {
		if m.regions[r.Addr] != nil {
			return corrupt("it allocates %#x twice", r.Addr)
		}
		if err := m.system.Claim(r); err != nil {
			return fmt.Errorf("placing %d bytes of the capture at %#x: %w", r.Size, r.Addr, err)
		}
		m.regions[r.Addr] = &region{r, make([]uint32, r.Pages()), map[int]*device.Module{}}
	}
	for _, w := range c.Written {
		r := m.regions[w.Region]
		if r == nil || w.First < 0 || w.First > len(r.pages)-len(w.Pages) {
			return corrupt("it writes outside its memory")
		}
		for i, number := range w.Pages {
			if int(number) >= len(m.pages) || len(m.pages[number]) < len(r.Page(w.First+i)) {
				return corrupt("it lacks page %d", number)
			}
			r.pages[w.First+i] = number
		}
	}
	return nil
}

// eachDifference visits the pages whose contents are not the snapshot's.
func (m *memory) eachDifference(visit func(r *region, got, want []byte)) {
	for _, r := range m.regions {
		for i, number := range r.pages {
			got := r.Page(i)
			if want := m.pages[number][:len(got)]; !bytes.Equal(got, want) {
				visit(r, got, want)
			}
		}
	}
}

func (m *memory) restore() {
	m.eachDifference(func(_ *region, got, want []byte) { copy(got, want) })
}

// compare counts the wrong bytes of each region.
func (m *memory) compare() map[*region]uint64 {
	wrong := map[*region]uint64{}
	m.eachDifference(func(r *region, got, want []byte) {
		var count uint64
		for i := range got {
			if got[i] != want[i] {
				count++
			}
		}
		wrong[r] += count
	})
	return wrong
}
