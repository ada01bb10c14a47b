//go:build linux

package hsa

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// pointerInfo has the layout of hsa_amd_pointer_info_t.
type pointerInfo struct {
	size                                        uint32
	kind                                        blockKind
	agentBase, hostBase, bytes, userData, owner uint64
	flags                                       uint32
	registered                                  bool // with the driver
}

func (b *block) info() pointerInfo {
	return pointerInfo{
		kind: b.kind, agentBase: b.Start, hostBase: b.Start, bytes: b.End - b.Start,
		userData: b.userData.Load(), owner: b.pool.owner.handle, flags: b.pool.flags, registered: true,
	}
}

// describe says what an address is, and which agents reach it.
func (r *Runtime) describe(addr uint64) (info pointerInfo, accessible []uint64) {
	if b := r.blockAt(addr); b != nil && b.kind != mapped {
		return b.info(), r.visible
	}
	a, _ := r.sys.Space.Lookup(addr)
	if m, isCode := a.Owner.(*device.Module); isCode {
		image := &block{Range: interp.Range{Start: a.Addr, End: a.Addr + a.Size}, kind: allocated, pool: r.agents[1+m.Device.Index].pools[0]}
		return image.info(), r.visible
	}
	v, at := &r.virtual, interp.Range{Start: addr, End: addr + 1}
	v.mu.Lock()
	defer v.mu.Unlock()
	if found := v.mappings.overlapping(at); found != nil {
		m := found[0]
		return (&block{Range: m.Range, kind: mapped, pool: m.of.pool}).info(), slices.Sorted(maps.Keys(m.granted))
	}
	if found := v.reservations.overlapping(at); found != nil {
		around := found[0]
		info = pointerInfo{kind: reserved, hostBase: around.Start, bytes: around.End - around.Start, registered: around.plain == nil}
	}
	return info, nil
}

func (r *Runtime) pointerInfo(addr uint64, out ptr[uint32], malloc uint64, count ptr[uint32], agents ptr[uint64]) status {
	if addr == 0 || out == 0 {
		return errInvalidArgument
	}
	info, accessible := r.describe(addr)
	info.size = min(*out.at(), uint32(unsafe.Sizeof(info))) // older programs have a shorter struct
	copy(ptr[byte](out).slice(uint64(info.size)), unsafe.Slice((*byte)(unsafe.Pointer(&info)), info.size))

	count.set(uint32(len(accessible)))
	if malloc != 0 && agents != 0 && len(accessible) > 0 {
		list := ptr[uint64](r.host.Call(malloc, 8*uint64(len(accessible))))
		if list == 0 {
			return errOutOfResources
		}
		copy(list.slice(uint64(len(accessible))), accessible)
		agents.set(uint64(list))
	}
	return success
}

func (r *Runtime) setUserData(addr, data uint64) status {
	b := r.blockAt(addr)
	if b == nil || b.kind == mapped {
		return errInvalidArgument
	}
	b.userData.Store(data)
	return success
}
