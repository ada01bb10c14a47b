package capture

import (
	"slices"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

// heap stands in for the host from which a kernel's malloc got memory. It gives out the buffers that
// appeared during the captured dispatch, so that the pointers into them are the same.
type heap struct {
	gpu     *device.Device
	claimed []snapshot.Region
	unused  []snapshot.Region
	extra   []uint64 // buffers that did not outlast the dispatch, or that another order of waves needs
}

func (m *memory) newHeap(gpu *device.Device, after snapshot.Change) *heap {
	h := &heap{gpu: gpu}
	for _, r := range after.Added {
		if r.Kind.OnDevice() && m.claim(r) == nil {
			h.claimed = append(h.claimed, r)
		}
	}
	h.unused = slices.Clone(h.claimed)
	return h
}

func (h *heap) Alloc(size uint64) (uint64, error) {
	if i := slices.IndexFunc(h.unused, func(r snapshot.Region) bool { return r.Size-size < snapshot.PageSize }); i >= 0 {
		addr := h.unused[i].Addr
		h.unused = slices.Delete(h.unused, i, i+1)
		return addr, nil
	}
	addr, err := h.gpu.Alloc(size)
	if err == nil {
		h.extra = append(h.extra, addr)
	}
	return addr, err
}

// Free leaves that to the end of the dispatch.
func (h *heap) Free(uint64) error { return nil }

// release frees what the capture does not know of.
func (h *heap) release() {
	for _, addr := range h.extra {
		_ = h.gpu.System.Free(addr) // cannot fail: Alloc gave it
	}
	h.extra = nil
}
