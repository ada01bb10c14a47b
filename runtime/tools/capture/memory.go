package capture

import (
	"bytes"
	"fmt"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

// memory keeps the regions of a capture at their old addresses, so that pointers hold.
type memory struct {
	system  *device.System
	pages   [][]byte           // by number; the first is zeros
	regions map[uint64]*region // by address

	replaced []pastPage // by the last apply
}

// pastPage is what a page of a region held in the snapshot before.
type pastPage struct {
	region *region
	index  int
	number uint32
}

// region has the numbers of the pages that the capture says it holds at present.
type region struct {
	snapshot.Region
	pages   []uint32
	modules map[int]*device.Module // placed here, by the number of their code
}

func newMemory(system *device.System) *memory {
	return &memory{system: system, pages: [][]byte{make([]byte, snapshot.PageSize)}, regions: map[uint64]*region{}}
}

// claim makes a captured region again, at its old address.
func (m *memory) claim(r snapshot.Region) error {
	switch s := m.system; {
	case r.Kind == snapshot.Lent:
		return s.Space.MapHostAt(r.Addr, r.Size)
	case r.Kind == snapshot.Image:
		return s.Space.AllocAt(r.Addr, r.Size, false, new(device.Module))
	case r.Kind == snapshot.HostBuffer:
		return s.AllocBufferAt(r.Addr, r.Size, &device.Buffer{})
	case r.Kind == snapshot.Slack:
		if a, _ := s.Space.Below(r.Addr); a.Padded && a.Slack().Holds(r.Addr, r.Size) {
			return nil
		}
	case r.Kind.OnDevice() && r.Device >= 0 && r.Device < len(s.Devices):
		return s.AllocBufferAt(r.Addr, r.Size, &device.Buffer{Device: s.Devices[r.Device], Padded: r.Kind == snapshot.PaddedBuffer})
	}
	return device.Invalidf("the memory is of an unknown kind or GPU")
}

// release undoes claim.
func (m *memory) release(r snapshot.Region) {
	switch r.Kind {
	case snapshot.Lent:
		_ = m.system.Space.UnmapHost(r.Addr, r.Size) // cannot fail after claim
	case snapshot.Image:
		m.system.FreeCode(r.Addr)
	case snapshot.Slack:
	default:
		_, _ = m.system.Space.Free(r.Addr) // cannot fail after claim
	}
}

// apply brings the regions, but not their contents, to the next snapshot. Some have been claimed already.
func (m *memory) apply(c snapshot.Change, claimed ...snapshot.Region) error {
	m.replaced = m.replaced[:0]
	for _, addr := range c.Removed {
		r := m.regions[addr]
		if r == nil {
			return corrupt("it frees %#x, which it has not allocated", addr)
		}
		delete(m.regions, addr)
		for _, module := range r.modules {
			module.Unload()
		}
		m.release(r.Region)
	}
	for _, r := range c.Added {
		if m.regions[r.Addr] != nil {
			return corrupt("it allocates %#x twice", r.Addr)
		}
		if len(claimed) > 0 && claimed[0] == r {
			claimed = claimed[1:]
		} else if err := m.claim(r); err != nil {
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
			m.replaced = append(m.replaced, pastPage{r, w.First + i, r.pages[w.First+i]})
			r.pages[w.First+i] = number
		}
	}
	return nil
}

// eachDifference visits the pages whose contents are not the snapshot's.
func (m *memory) eachDifference(visit func(r *region, page int, got, want []byte)) {
	for _, r := range m.regions {
		for i, number := range r.pages {
			got := r.Page(i)
			if want := m.pages[number][:len(got)]; !bytes.Equal(got, want) {
				visit(r, i, got, want)
			}
		}
	}
}

func (m *memory) restore() {
	m.eachDifference(func(_ *region, _ int, got, want []byte) { copy(got, want) })
}

// rewind is restore to the snapshot before the last apply.
func (m *memory) rewind() {
	m.restore()
	for _, p := range m.replaced {
		copy(p.region.Page(p.index), m.pages[p.number])
	}
}
