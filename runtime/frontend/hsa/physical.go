//go:build linux

package hsa

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// physical is the memory behind a handle of the virtual memory API.
type physical struct {
	*memory.Pages
	handle uint64
	pool   *pool

	references, mappings int // virtualMemory.mu guards them
}

// label tells another process what shared pages are. A pool has the same handle in every process.
type label struct {
	pool   uint64
	pinned uint32 // hsa_amd_memory_type_t
	serial uint64 // random, so that it is unique among all processes
}

const labelFormat = "%x-%d-%x"

func newLabel(p *pool, pinned uint32) label { return label{p.handle, pinned, rand.Uint64()} }

func (l label) String() string { return fmt.Sprintf(labelFormat, l.pool, l.pinned, l.serial) }

func labelOf(pages *memory.Pages) (l label) {
	_, _ = fmt.Sscanf(pages.Label, labelFormat, &l.pool, &l.pinned, &l.serial) // no pool has the handle 0
	return l
}

// outOfResources explains an error, unless it is only that the GPU is full.
func (r *Runtime) outOfResources(err error) status {
	if _, ofSystem := errors.AsType[unix.Errno](err); ofSystem {
		r.sayOnce(err.Error())
	} else if errors.Is(err, memory.ErrHostMemory) {
		r.sayOnceOf(memory.ErrHostMemory, err.Error())
	}
	return errOutOfResources
}

func (r *Runtime) createPhysical(poolHandle, size uint64, pinned uint32, _ uint64, out ptr[uint64]) status {
	p := r.pool(poolHandle)
	if p == nil || p.flags == 0 || !isPages(size) || pinned > 1 || out == 0 {
		return errInvalidArgument
	}
	pages, err := memory.NewPages(size, newLabel(p, pinned).String())
	if err != nil {
		return r.outOfResources(err)
	}
	r.virtual.mu.Lock()
	defer r.virtual.mu.Unlock()
	return r.addPhysical(&physical{Pages: pages, pool: p}, out)
}

func (r *Runtime) addPhysical(p *physical, out ptr[uint64]) status {
	if err := r.sys.Charge(p.pool.owner.device, p.Size); err != nil {
		return r.outOfResources(errors.Join(err, p.File.Close()))
	}
	p.handle, p.references = r.virtual.handles.add(p), 1
	r.virtual.byLabel[p.Label] = p
	return out.set(p.handle)
}

// dropIfUnused frees memory that is neither held nor mapped.
func (r *Runtime) dropIfUnused(p *physical) {
	if p.references+p.mappings == 0 {
		r.virtual.handles.remove(p.handle)
		delete(r.virtual.byLabel, p.Label)
		r.sys.Refund(p.pool.owner.device, p.Size)
		_ = p.File.Close() // nothing is waiting to be written
	}
}

func (r *Runtime) withPhysical(handle uint64, use func(p *physical) status) status {
	r.virtual.mu.Lock()
	defer r.virtual.mu.Unlock()
	p := r.virtual.handles.get(handle)
	if p == nil || p.references == 0 {
		return errInvalidAllocation
	}
	return use(p)
}

func (r *Runtime) releasePhysical(handle uint64) status {
	return r.withPhysical(handle, func(p *physical) status {
		p.references--
		r.dropIfUnused(p)
		return success
	})
}

func (r *Runtime) physicalInfo(handle uint64, pool ptr[uint64], pinned ptr[uint32]) status {
	return r.withPhysical(handle, func(p *physical) status { return max(pool.set(p.pool.handle), pinned.set(labelOf(p.Pages).pinned)) })
}

func (r *Runtime) exportPhysical(out ptr[int32], handle uint64) status {
	if out == 0 {
		return errInvalidArgument
	}
	return r.withPhysical(handle, func(p *physical) status {
		fd, err := unix.FcntlInt(p.File.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return r.outOfResources(fmt.Errorf("exporting memory: %w", err))
		}
		return out.set(int32(fd))
	})
}

func (r *Runtime) importPhysical(fd int32, out ptr[uint64]) status {
	if out == 0 {
		return errInvalidArgument
	}
	pages, err := memory.OpenPages(os.Getpid(), int(fd))
	if err != nil {
		r.sayOnce("hsa_amd_vmem_import_shareable_handle: " + err.Error())
		return errIncompatible
	}
	r.virtual.mu.Lock()
	defer r.virtual.mu.Unlock()
	known, p := r.virtual.byLabel[pages.Label], r.pool(labelOf(pages).pool)
	if known == nil && p != nil {
		return r.addPhysical(&physical{Pages: pages, pool: p}, out)
	}
	_ = pages.File.Close() // nothing has been written
	if known == nil {
		return errInvalidAllocation
	}
	known.references++
	return out.set(known.handle)
}
