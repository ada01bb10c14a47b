package opencl

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// The flags of a buffer.
const (
	readWrite     = 1 << 0
	writeOnly     = 1 << 1
	readOnly      = 1 << 2
	useHostPtr    = 1 << 3
	allocHostPtr  = 1 << 4
	copyHostPtr   = 1 << 5
	hostWriteOnly = 1 << 7
	hostReadOnly  = 1 << 8
	hostNoAccess  = 1 << 9

	kernelAccess = readWrite | writeOnly | readOnly
	hostAccess   = hostWriteOnly | hostReadOnly | hostNoAccess
	hostPtrFlags = useHostPtr | allocHostPtr | copyHostPtr

	forbidsHostRead  = hostWriteOnly | hostNoAccess
	forbidsHostWrite = hostReadOnly | hostNoAccess
)

// buffer is a memory object. Unless it is an image, it is one range of bytes that the host and all
// devices use in place, so mapping copies nothing.
type buffer struct {
	counted
	context     *clContext
	parent      *buffer // of a sub-buffer, or of an image that was made from a buffer
	image       *image
	flags       uint64
	addr        address
	size        uint64
	mapped      []mapping
	destructors []func()
}

func (*buffer) invalid() status { return invalidMemObject }

func (b *buffer) destroy() {
	system := thePlatform.system
	// This waits for kernels to let go of the range. It cannot fail: only this frees it.
	switch {
	case b.image != nil:
		unlocked(b.freeImage)
	case b.parent != nil:
	case b.flags&useHostPtr != 0:
		unlocked(func() { _ = system.UnmapHost(b.addr, b.size) })
	default:
		unlocked(func() { _ = system.Free(b.addr) })
	}
	for _, destructor := range slices.Backward(b.destructors) {
		destructor()
	}
	if b.parent != nil {
		drop(b.parent)
	}
	drop(b.context)
}

func checkFlags(flags uint64) {
	check(flags&^(kernelAccess|hostAccess|hostPtrFlags) == 0 &&
		bits.OnesCount64(flags&kernelAccess) <= 1 && bits.OnesCount64(flags&hostAccess) <= 1 &&
		(flags&useHostPtr == 0 || flags&hostPtrFlags == useHostPtr), invalidValue)
}

func createBuffer(c *clContext, flags, size uint64, hostPtr address) handle {
	checkFlags(flags)
	d := c.devices[0]
	check(size > 0 && size <= d.maxAlloc, invalidBufferSize)
	check((hostPtr != 0) == (flags&(useHostPtr|copyHostPtr) != 0), invalidHostPtr)
	if flags == 0 {
		flags = readWrite
	}
	b := &buffer{context: c, flags: flags, addr: hostPtr, size: size}
	if flags&useHostPtr != 0 {
		d.System.MapHost(hostPtr, size)
	} else {
		var err error
		if b.addr, err = d.Alloc(size); err != nil {
			guest.Warn("clCreateBuffer: %v", err)
			fail(memObjectAllocationFailed)
		}
	}
	hold(c)
	if flags&copyHostPtr != 0 {
		unlocked(func() { copy(interp.HostBytes(b.addr, size), interp.HostBytes(hostPtr, size)) })
	}
	return publish(b)
}

func createSubBuffer(parent *buffer, flags uint64, kind uint32, region *struct{ origin, size uint64 }) handle {
	const regionKind = 0x1220
	check(parent.parent == nil && parent.image == nil, invalidMemObject)
	checkFlags(flags)
	check(kind == regionKind && region != nil, invalidValue)
	flags = parent.narrowed(flags)
	check(region.size > 0, invalidBufferSize)
	addr := parent.span(region.origin, region.size)
	check(region.origin%subBufferAlign == 0, misalignedSubBufferOffset)
	return publish(&buffer{context: hold(parent.context), parent: hold(parent),
		flags: flags, addr: addr, size: region.size})
}

// narrowed returns the flags of a child of b, which inherits each kind of access that it does not
// name, and may only narrow it.
func (b *buffer) narrowed(flags uint64) uint64 {
	check(flags&hostPtrFlags == 0, invalidValue)
	if flags&kernelAccess == 0 {
		flags |= b.flags & kernelAccess
	}
	if flags&hostAccess == 0 {
		flags |= b.flags & hostAccess
	}
	check(b.flags&(readOnly|writeOnly)&^flags == 0, invalidValue)
	check(b.flags&hostAccess&^flags == 0 || flags&hostNoAccess != 0, invalidValue)
	return flags | b.flags&hostPtrFlags
}

func (b *buffer) parentHandle() handle {
	if b.parent == nil {
		return 0
	}
	return b.parent.handle
}

func (b *buffer) bounds() interp.Range { return interp.Range{Start: b.addr, End: b.addr + b.size} }

// span returns the address of a part of b, which must not be empty.
func (b *buffer) span(offset, size uint64) address {
	check(size > 0 && offset <= b.size && size <= b.size-offset, invalidValue)
	return b.addr + offset
}

func setMemObjectDestructorCallback(b *buffer, function callback, userData uintptr) {
	check(function != 0, invalidValue)
	b.destructors = append(b.destructors, func() { function.run(uintptr(b.handle), userData) })
}

func (b *buffer) info() answers {
	kind, hostPtr, offset := typeBuffer, b.addr, uint64(0)
	if b.image != nil {
		kind, hostPtr = b.image.kind, b.image.hostRows
	} else if b.parent != nil {
		offset = b.addr - b.parent.addr
	}
	if b.flags&useHostPtr == 0 {
		hostPtr = 0
	}
	return answers{
		0x1100: kind,                  // TYPE
		0x1101: b.flags,               // FLAGS
		0x1102: b.size,                // SIZE
		0x1103: hostPtr,               // HOST_PTR
		0x1104: uint32(len(b.mapped)), // MAP_COUNT
		0x1105: b.refs,                // REFERENCE_COUNT
		0x1106: b.context.handle,      // CONTEXT
		0x1107: b.parentHandle(),      // ASSOCIATED_MEMOBJECT
		0x1108: offset,                // OFFSET
	}
}
