package device

import (
	"fmt"

	"github.com/wavejit/wavejit/interp"
)

// Admit lets the kernels of another GPU reach a Private buffer.
func (b *Buffer) Admit(d *Device) { b.admitted.Or(1 << d.Index) }

func (b *Buffer) isOpenTo(d *Device) bool {
	return b == nil || !b.Private || b.Device == d || b.admitted.Load()>>d.Index&1 != 0
}

// reach returns the memory that a kernel may touch. HIP's own copies are let through, as their engines are.
func (k *Kernel) reach() *interp.Memory {
	d := k.Module.Device
	if k.Module.Blit || d.reach == nil {
		return &d.System.Space.Table
	}
	return d.reach
}

// limitReach keeps the GPU's kernels from the Private buffers of the others.
func (d *Device) limitReach() {
	d.reach = d.System.Space.Table.Without(func(addr uint64) bool {
		_, b := d.System.BufferAt(addr)
		return !b.isOpenTo(d)
	})
}

// describeClosed says why an address is out of the GPU's reach, if it is another's.
func (d *Device) describeClosed(addr uint64) string {
	if _, b := d.System.BufferAt(addr); !b.isOpenTo(d) {
		return fmt.Sprintf("memory of GPU %d, to which GPU %d has not enabled peer access", b.Device.Index, d.Index)
	}
	return ""
}
