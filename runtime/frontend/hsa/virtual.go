//go:build linux

package hsa

import (
	"math/bits"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// The bits of hsa_access_permission_t.
const (
	mayRead  = 1
	mayWrite = 2
)

// virtualMemory is what the program has made with the virtual memory API.
type virtualMemory struct {
	mu           sync.Mutex
	reservations intervals[*reservation]
	mappings     intervals[*mapping]
	handles      handles[*physical]
	byLabel      map[string]*physical
}

type reservation struct {
	interp.Range
	owners map[audience]*device.Buffer // of the mappings in it, so that those that are alike join
	// plain is set for a reservation that is ordinary memory of the host, as HIP 7 wants for managed memory.
	plain []byte
}

func (r *reservation) span() interp.Range { return r.Range }

type mapping struct {
	interp.Range
	of      *physical
	within  *reservation
	granted map[uint64]uint32 // by agent, where it is not zero.
}

func (m *mapping) span() interp.Range { return m.Range }

// audience is a pool, and a bit for each GPU that may reach some memory of it.
type audience struct {
	pool *pool
	gpus uint64
}

// mappedFrom is the Tag of a buffer that is made of mappings.
type mappedFrom struct{ pool *pool }

// granule is the unit of reservations and mappings.
var granule = uint64(os.Getpagesize())

func isPages(size uint64) bool { return size > 0 && size%granule == 0 }

func (r *Runtime) reserve(out ptr[uint64], size, hint, flags uint64) status {
	return r.reserveAligned(out, size, hint, 0, flags)
}

func (r *Runtime) reserveAligned(out ptr[uint64], size, hint, alignment, flags uint64) status {
	const noRegister = 1
	plain, alignment := flags&noRegister != 0, max(alignment, granule)
	if out == 0 || size == 0 || !plain && !isPages(size) || bits.OnesCount64(alignment) != 1 {
		return errInvalidArgument
	}
	made := &reservation{owners: map[audience]*device.Buffer{}}
	var err error
	if plain {
		err = made.mapPlain(size, alignment)
	} else {
		made.Range, err = r.sys.Space.Reserve(size, alignment, hint)
	}
	if err != nil {
		r.sayOnce("hsa_amd_vmem_address_reserve: " + err.Error())
		return errOutOfResources
	}
	r.virtual.mu.Lock()
	defer r.virtual.mu.Unlock()
	r.virtual.reservations.add(made)
	return out.set(made.Start)
}

func (r *reservation) mapPlain(size, alignment uint64) (err error) {
	const most = 1 << 56
	if size > most || alignment > most {
		return unix.ENOMEM
	}
	r.plain, err = unix.Mmap(-1, 0, int(size+alignment-granule), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err == nil {
		r.Start = (uint64(uintptr(unsafe.Pointer(&r.plain[0]))) + alignment - 1) &^ (alignment - 1)
		r.End = r.Start + size
	}
	return err
}

func (r *Runtime) unreserve(addr, size uint64) status {
	v := &r.virtual
	v.mu.Lock()
	defer v.mu.Unlock()
	found := v.reservations.startingAt(addr)
	if len(found) == 0 {
		return errInvalidAllocation
	}
	made := found[0]
	switch {
	case made.End-made.Start != size:
		return errInvalidArgument
	case v.mappings.overlapping(made.Range) != nil:
		return errResourceFree
	}
	v.reservations.remove(made)
	if made.plain == nil {
		r.sys.Space.Unreserve(made.Range)
	} else if unix.Munmap(made.plain) != nil {
		return errGeneric
	}
	return success
}

func (r *Runtime) mapPhysical(addr, size, offset, handle uint64) status {
	v, span := &r.virtual, interp.Range{Start: addr, End: addr + size}
	v.mu.Lock()
	defer v.mu.Unlock()
	p, around := v.handles.get(handle), v.reservations.overlapping(span)
	switch {
	case p == nil, !isPages(size), (addr|offset)%granule != 0, !(interp.Range{End: p.Size}).Holds(offset, size),
		around == nil, around[0].plain != nil, !around[0].Holds(addr, size), v.mappings.overlapping(span) != nil:
		return errInvalidArgument
	}
	if err := r.sys.Space.Back(span, p.Pages, offset); err != nil {
		return r.outOfResources(err)
	}
	p.mappings++
	v.mappings.add(&mapping{span, p, around[0], map[uint64]uint32{}})
	return success
}

// tiling returns the mappings that make up exactly those addresses, or nil.
func (v *virtualMemory) tiling(addr, size uint64) []*mapping {
	found, next := v.mappings.overlapping(interp.Range{Start: addr, End: addr + size}), addr
	for _, m := range found {
		if m.Start != next {
			return nil
		}
		next = m.End
	}
	if next != addr+size {
		return nil
	}
	return found
}

func (r *Runtime) unmapPhysical(addr, size uint64) status {
	v := &r.virtual
	v.mu.Lock()
	defer v.mu.Unlock()
	mappings := v.tiling(addr, size)
	if mappings == nil {
		return errInvalidAllocation
	}
	for _, m := range mappings {
		if len(m.granted) > 0 {
			r.sys.Space.Withdraw(m.Range)
			clear(m.granted)
		}
		if err := r.sys.Space.Unback(m.Range); err != nil {
			return r.outOfResources(err)
		}
		v.mappings.remove(m)
		m.of.mappings--
		r.dropIfUnused(m.of)
	}
	return success
}

// grant has the layout of hsa_amd_memory_access_desc_t.
type grant struct {
	permissions uint32
	agent       uint64
}

func (r *Runtime) setAccess(addr, size uint64, list ptr[grant], count uint64) status {
	grants := list.slice(count)
	if len(grants) == 0 {
		return errInvalidArgument
	}
	for _, g := range grants {
		switch {
		case r.agent(g.agent) == nil:
			return errInvalidAgent
		case g.permissions > mayRead|mayWrite:
			return errInvalidArgument
		case g.permissions == mayRead:
			r.sayOnce("hsa_amd_vmem_set_access: read-only access is not enforced, so a kernel that writes will not fault")
		}
	}
	r.virtual.mu.Lock()
	defer r.virtual.mu.Unlock()
	mappings := r.virtual.tiling(addr, size)
	if mappings == nil {
		return errInvalidAllocation
	}
	for _, m := range mappings {
		wasOpen := len(m.granted) > 0
		for _, g := range grants {
			if m.granted[g.agent] = g.permissions; g.permissions == 0 {
				delete(m.granted, g.agent)
			}
		}
		if len(m.granted) > 0 {
			r.sys.Space.Expose(m.Range, r.ownerOf(m))
		} else if wasOpen {
			r.sys.Space.Withdraw(m.Range)
		}
	}
	return success
}

// ownerOf returns the buffer that admits the GPUs to which a mapping has been granted.
func (r *Runtime) ownerOf(m *mapping) *device.Buffer {
	key, home := audience{pool: m.of.pool}, m.of.pool.owner.device
	fresh := &device.Buffer{Device: home, Private: home != nil, Tag: mappedFrom{key.pool}}
	for handle := range m.granted {
		if gpu := r.gpu(handle); gpu != nil {
			key.gpus |= 1 << gpu.device.Index
			fresh.Admit(gpu.device)
		}
	}
	if m.within.owners[key] == nil {
		m.within.owners[key] = fresh
	}
	return m.within.owners[key]
}

func (r *Runtime) withMapping(addr uint64, use func(m *mapping) status) status {
	r.virtual.mu.Lock()
	defer r.virtual.mu.Unlock()
	found := r.virtual.mappings.overlapping(interp.Range{Start: addr, End: addr + 1})
	if found == nil {
		return errInvalidAllocation
	}
	return use(found[0])
}

func (r *Runtime) access(addr uint64, out ptr[uint32], agent uint64) status {
	if r.agent(agent) == nil {
		return errInvalidAgent
	}
	return r.withMapping(addr, func(m *mapping) status { return out.set(m.granted[agent]) })
}

func (r *Runtime) retainPhysical(out ptr[uint64], addr uint64) status {
	if out == 0 {
		return errInvalidArgument
	}
	return r.withMapping(addr, func(m *mapping) status {
		m.of.references++
		return out.set(m.of.handle)
	})
}
