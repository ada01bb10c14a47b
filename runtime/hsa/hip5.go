//go:build linux

package hsa

import "slices"

// HIP 5 assumes that pinned memory gets an address on the GPU other than the host's, and ours never
// does. It then never unlocks, and it aborts in hipHostUnregister. Both are put right from the cell
// in which it keeps the GPU's address, which is the one that it has the lock call fill.

// lockForHIP5 is hsa_amd_memory_lock_to_pool. A cell is used again only once HIP is done with the
// pin that it held.
func (r *Runtime) lockForHIP5(addr, size uint64, p *pool, cell ptr[uint64]) status {
	r.unpin(func(blocks []*block) int {
		return slices.IndexFunc(blocks, func(b *block) bool { return b.cell == cell })
	})
	return r.pin(addr, size, p, cell)
}

// BeforeHostUnregister must come before hipHostUnregister(addr). It gives HIP 5 another address for
// the memory, which it will not use again, after which HIP unlocks it.
func (r *Runtime) BeforeHostUnregister(addr uint64) {
	const elsewhere = 1
	r.pins.mu.Lock()
	defer r.pins.mu.Unlock()
	for _, b := range r.pins.blocks {
		// HIP pins to the coarse pool for its own copies, and those cells may be long gone.
		if b.Start == addr && b.cell != 0 && b.pool.flags&fineGrained != 0 {
			b.cell.set(elsewhere)
			b.cell, b.unregistered = 0, true
		}
	}
}
