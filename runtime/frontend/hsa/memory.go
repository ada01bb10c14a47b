//go:build linux

package hsa

import (
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// blockKind says where a block came from. The values are those of hsa_amd_pointer_type_t.
type blockKind uint32

const (
	allocated blockKind = 1
	locked    blockKind = 2
	attached  blockKind = 4 // from another process
	reserved  blockKind = 5 // addresses with nothing behind them
	mapped    blockKind = 6 // with the virtual memory API
)

// block is memory of a pool, or a range of the program's memory that is pinned to one.
type block struct {
	interp.Range
	kind     blockKind
	pool     *pool
	userData atomic.Uint64
	notices  notices

	// Of a pin of HIP 5's: see hip5.go.
	cell         ptr[uint64]
	unregistered bool
}

func (b *block) span() interp.Range { return b.Range }

func (r *Runtime) regionAllocate(region, size uint64, out ptr[uint64]) status {
	if r.pool(region) == nil {
		return errInvalidRegion
	}
	return r.allocate(region, size, 0, out)
}

func (r *Runtime) allocate(handle, size uint64, _ uint32, out ptr[uint64]) status {
	p := r.pool(handle)
	switch {
	case p == nil:
		return errInvalidPool
	case size == 0 || out == 0:
		return errInvalidArgument
	case p.flags == 0 || size > p.size && p.owner.device != nil:
		return errInvalidAllocation
	}
	b, err := r.newBlock(p, size, allocated)
	if err == nil {
		return out.set(b.Start)
	}
	if s := r.outOfResources(err); size <= p.size {
		return s
	}
	return errInvalidAllocation
}

func (r *Runtime) newBlock(p *pool, size uint64, kind blockKind) (*block, error) {
	b := &block{kind: kind, pool: p}
	addr, err := r.sys.AllocBuffer(size, &device.Buffer{Device: p.owner.device, Padded: p.owner.device != nil, Private: p.owner.device != nil && kind == allocated, Tag: b})
	b.Range = interp.Range{Start: addr, End: addr + size}
	return b, err
}

func (r *Runtime) free(addr uint64) status {
	if addr == 0 {
		return success
	}
	return r.freeBlock(addr, allocated)
}

func (r *Runtime) freeBlock(addr uint64, kind blockKind) status {
	if b := r.blockAt(addr); b == nil || b.kind != kind || b.Start != addr || !r.giveNotice(b) {
		return errInvalidArgument
	}
	r.endExport(addr)
	if r.sys.Free(addr) != nil {
		return errInvalidArgument
	}
	return success
}

// allowAccess opens a GPU's buffer to other GPUs. All of them reach the host's without asking.
func (r *Runtime) allowAccess(count uint32, agents ptr[uint64], _, addr uint64) status {
	if count == 0 || agents == 0 || addr == 0 {
		return errInvalidArgument
	}
	_, buffer := r.sys.BufferAt(addr)
	for _, handle := range agents.slice(uint64(count)) {
		switch a := r.agent(handle); {
		case a == nil:
			return errInvalidAgent
		case a.device != nil && buffer != nil:
			buffer.Admit(a.device)
		}
	}
	return success
}

func (r *Runtime) assignAgent(addr, agent uint64) status {
	switch {
	case addr == 0:
		return errInvalidArgument
	case r.agent(agent) == nil:
		return errInvalidAgent
	}
	return success
}

// pins is the program's memory that is locked. A range may be locked several times.
type pins struct {
	mu     sync.Mutex
	blocks intervals[*block]
	byCell map[ptr[uint64]]*block
}

func (r *Runtime) lock(addr, size, agents uint64, count int32, out ptr[uint64]) status {
	return r.lockToPool(addr, size, agents, count, r.agents[0].pools[0].handle, 0, out, 0)
}

func (r *Runtime) lockToPool(addr, size, _ uint64, _ int32, handle uint64, _ uint32, out ptr[uint64], from caller) status {
	p := r.pool(handle)
	switch {
	case p == nil || p.owner.device != nil:
		return errInvalidPool
	case addr == 0 || size == 0 || out == 0:
		return errInvalidArgument
	}
	out.set(addr)
	if program := thisProgram(); program.hip == "5" && program.hipCode.Holds(uint64(from), 1) {
		return r.lockForHIP5(addr, size, p, out)
	}
	return r.pin(addr, size, p, 0)
}

func (r *Runtime) pin(addr, size uint64, p *pool, cell ptr[uint64]) status {
	if !r.exists(addr, size) {
		return errGeneric
	}
	r.pins.mu.Lock()
	defer r.pins.mu.Unlock()
	b := &block{Range: interp.Range{Start: addr, End: addr + size}, kind: locked, pool: p, cell: cell}
	if r.pins.blocks.add(b); cell != 0 {
		r.pins.byCell[cell] = b
	}
	r.sys.MapHost(addr, size)
	return success
}

// unpin removes the pin that choose returns, if that is not nil.
func (r *Runtime) unpin(choose func() *block) status {
	r.pins.mu.Lock()
	defer r.pins.mu.Unlock()
	b := choose()
	if b == nil {
		return errInvalidArgument
	}
	r.pins.blocks.remove(b)
	delete(r.pins.byCell, b.cell)
	_ = r.sys.UnmapHost(b.Start, b.End-b.Start) // cannot fail: it was mapped with the pin
	return success
}

// unlock is not told which of the pins at addr is meant, so it keeps the larger ones.
func (r *Runtime) unlock(addr uint64) status {
	s := r.unpin(func() (smallest *block) {
		for _, b := range r.pins.blocks.startingAt(addr) {
			if b.unregistered {
				return b
			}
			if smallest == nil || b.End < smallest.End {
				smallest = b
			}
		}
		return smallest
	})
	if _, ofPool := r.sys.BufferAt(addr); ofPool != nil {
		return success // it needs no lock, and ROCr does not ask whether it had one
	}
	return s
}

func (r *Runtime) register(addr, size uint64) status {
	switch {
	case addr == 0:
		return success
	case size == 0:
		return errInvalidArgument
	}
	return r.pin(addr, size, r.agents[0].pools[0], 0)
}

func (r *Runtime) deregister(addr uint64) status {
	r.unlock(addr) // the call has no error for a range that was not registered
	return success
}

// blockAt returns the block that holds addr, if any.
func (r *Runtime) blockAt(addr uint64) *block {
	if a, buffer := r.sys.BufferAt(addr); buffer != nil {
		if from, ok := buffer.Tag.(mappedFrom); ok {
			return &block{Range: interp.Range{Start: a.Addr, End: a.Addr + a.Size}, kind: mapped, pool: from.pool}
		}
		b, _ := buffer.Tag.(*block)
		return b
	}
	r.pins.mu.Lock()
	defer r.pins.mu.Unlock()
	if found := r.pins.blocks.overlapping(interp.Range{Start: addr, End: addr + 1}); found != nil {
		return found[0]
	}
	return nil
}
