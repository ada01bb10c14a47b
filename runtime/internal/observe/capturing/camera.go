package capturing

import (
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

// camera chooses the memory of a snapshot.
type camera struct {
	reader  *memory.Reader
	pages   snapshot.Camera
	serials map[memory.Allocation]int
	serial  int
	pools   map[int]bool // by serial: where a language runtime keeps the arguments of its own kernels
}

// take copies the GPUs' buffers, the kernel's image, and whatever else they or its arguments
// point to.
func (c *camera) take(s *device.System, k *device.Kernel, kernargAt uint64, kernarg []byte) snapshot.Snapshot {
	if c.reader == nil {
		c.reader, c.pools = s.Space.NewReader(), map[int]bool{}
	}
	c.reader.Refresh() // The program cannot take its memory back while it is being copied.
	defer c.reader.Idle()

	var required, optional []snapshot.Region
	serials := map[memory.Allocation]int{}
	for _, a := range s.Space.Allocations() {
		if a.Owner == nil {
			continue
		}
		if serials[a] = c.serials[a]; serials[a] == 0 {
			c.serial++
			serials[a] = c.serial
		}
		if k.Module.Blit && kernargAt-a.Addr < a.Size {
			c.pools[serials[a]] = true
		}
		r := snapshot.Region{Addr: a.Addr, Size: a.Size, Kind: snapshot.Image, Serial: serials[a]}
		if b, ok := a.Owner.(*device.Buffer); ok && b.Device != nil {
			r.Kind, r.Device = snapshot.DeviceBuffer, b.Device.Index
		} else if ok {
			r.Kind = snapshot.HostBuffer
		}
		if a.Padded {
			r.Kind = snapshot.PaddedBuffer
		}
		if a.Addr != k.Module.Base && (!r.Kind.OnDevice() || kernargAt-a.Addr < a.Size) {
			optional = append(optional, r)
			continue
		}
		required = append(required, r)
		if slack := a.Slack(); s.Space.Spilt(a.Addr) {
			required = append(required, snapshot.Region{Addr: slack.Start, Size: slack.End - slack.Start, Kind: snapshot.Slack, Serial: r.Serial})
		}
	}
	c.serials = serials
	for _, r := range s.Space.HostRanges() {
		optional = append(optional, snapshot.Region{Addr: r.Start, Size: r.End - r.Start, Kind: snapshot.Lent})
	}
	return c.pages.Take(required, optional, kernarg)
}

// ignorePools undoes their changes during a dispatch, which are the arguments of later ones. A pool is
// in the snapshots once a fill has had its pattern there.
func (c *camera) ignorePools(before, after snapshot.Snapshot) {
	for r, pages := range before {
		if _, kept := after[r]; kept && c.pools[r.Serial] {
			after[r] = pages
		}
	}
}
