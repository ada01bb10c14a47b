//go:build linux

package hsa

import "golang.org/x/sys/unix"

// HIP 5 assumes that pinned memory gets an address on the GPU other than the host's, and ours never
// does. It then never unlocks, and it aborts in hipHostUnregister. Both are put right from the cell
// in which it keeps the GPU's address, which is the one that it has the lock call fill.

// lockForHIP5 is hsa_amd_memory_lock_to_pool. A cell is used again only once HIP is done with the
// pin that it held.
func (r *Runtime) lockForHIP5(addr, size uint64, p *pool, cell ptr[uint64]) status {
	r.unpin(func() *block { return r.pins.byCell[cell] })
	return r.pin(addr, size, p, cell)
}

// BeforeHostUnregister must come before hipHostUnregister(addr). It gives HIP 5 another address for
// the memory, which it will not use again, after which HIP unlocks it.
func (r *Runtime) BeforeHostUnregister(addr uint64) {
	const elsewhere = 1
	r.pins.mu.Lock()
	defer r.pins.mu.Unlock()
	for _, b := range r.pins.blocks.startingAt(addr) {
		// HIP pins to the coarse pool for its own copies, and those cells may be long gone.
		if b.cell != 0 && b.pool.flags&fineGrained != 0 {
			b.cell.set(elsewhere)
			delete(r.pins.byCell, b.cell)
			b.cell, b.unregistered = 0, true
		}
	}
}

// HIP 5 gives a marker its timestamp only after it has rung the doorbell. If the marker's handler runs
// before that, the event gets the host's real time, which is far from the simulated one. So the
// handlers that hipEventRecord adds are held back until it returns.

// BeforeEventRecord must come before hipEventRecord. If it returns true, AfterEventRecord must follow
// that call, on the same thread.
func (r *Runtime) BeforeEventRecord() bool {
	if thisProgram().hip != "5" {
		return false
	}
	r.heldHandlers.Store(unix.Gettid(), new([]*handler))
	return true
}

// AfterEventRecord ends what BeforeEventRecord began.
func (r *Runtime) AfterEventRecord() {
	held, _ := r.heldHandlers.LoadAndDelete(unix.Gettid())
	for _, entry := range *held.(*[]*handler) {
		r.handlers.add(entry)
	}
}

// holdHandler keeps a handler for AfterEventRecord, if the calling thread is in hipEventRecord.
func (r *Runtime) holdHandler(entry *handler) bool {
	value, recording := r.heldHandlers.Load(unix.Gettid())
	if recording {
		held := value.(*[]*handler)
		*held = append(*held, entry)
	}
	return recording
}
