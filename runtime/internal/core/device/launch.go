package device

import (
	"cmp"
	"context"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// dynamicStack is the scratch, beyond its fixed part, of a work-item that recurses or calls
// through pointers.
const dynamicStack = 16 << 10

// Launch is a dispatch whose packet and kernarg segment are still to be built.
type Launch struct {
	Kernel      *Kernel
	Dims        int
	Grid, Group [3]uint32 // in work-items, and 1 in unused dimensions
	Offset      [3]uint64

	// Args is the explicit arguments. A kernel without metadata takes any, each aligned to its size.
	Args []Arg
	// DynamicLDS is the size of HIP's extern __shared__ array.
	DynamicLDS uint32
	// Partitions has the buffers of which the kernel is given only sub-buffers.
	Partitions []Partition
}

// Arg is the bytes of an argument or, for a pointer to dynamic LDS, the size of what it points to.
type Arg struct {
	Value []byte
	Local uint32
}

// Launch builds a dispatch, and runs it. See Dispatch for the results.
func (q *Queue) Launch(ctx context.Context, l *Launch) (record.Dispatch, error) {
	info := l.Kernel.Info
	if err := checkRequiredShape(info, l.Grid, l.Group); err != nil {
		return record.Dispatch{}, err
	}
	lds, err := q.writeArguments(l)
	if err != nil {
		return record.Dispatch{}, err
	}
	scratch := info.Descriptor.PrivateSegmentSize
	if info.Descriptor.DynamicStack {
		scratch = max(scratch, min(scratch+dynamicStack, MaxScratch))
	}
	packet := q.Header + abi.QueueSize
	*abi.At[abi.Packet](packet) = abi.Packet{
		Header: abi.DispatchPacket, Setup: uint16(l.Dims),
		Group: [3]uint16{uint16(l.Group[0]), uint16(l.Group[1]), uint16(l.Group[2])}, Grid: l.Grid,
		Scratch: scratch, LDS: lds, Object: l.Kernel.Address, Kernarg: q.kernarg.Start,
	}
	q.work.Partitions = l.Partitions
	defer func() { q.work.Partitions = nil }()
	return q.Dispatch(ctx, l.Kernel, packet)
}

// writeArguments fills the queue's kernarg segment, and returns the LDS that a group needs.
func (q *Queue) writeArguments(l *Launch) (uint32, error) {
	info := l.Kernel.Info
	params, size := info.ExplicitArgs(), max(info.KernargSize, int(info.Descriptor.KernargSize))
	if !info.HasMetadata {
		params, size = inferParams(l.Args, size)
	}
	if len(l.Args) != len(params) {
		return 0, Invalidf("kernel %s takes %d arguments, not %d", info.Name, len(params), len(l.Args))
	}
	kernarg, err := q.clearKernarg(size)
	if err != nil {
		return 0, err
	}

	static := uint64(info.Descriptor.GroupSegmentSize)
	lds := static + uint64(l.DynamicLDS)
	for i, arg := range l.Args {
		switch param := &params[i]; {
		case param.Kind == loader.DynamicSharedPointer:
			align := uint64(cmp.Or(max(param.PointeeAlign, 0), 16))
			lds = (lds + align - 1) / align * align
			abi.PutArg(kernarg, param, lds)
			lds += uint64(arg.Local)
		case len(arg.Value) != param.Size:
			return 0, Invalidf("argument %d of kernel %s has %d bytes, not %d", i, info.Name, param.Size, len(arg.Value))
		default:
			copy(kernarg[param.Offset:], arg.Value)
		}
	}
	if err := q.Device.System.checkLDS(info, lds); err != nil {
		return 0, err
	}
	heap, err := q.Device.heap.stateFor(info)
	if err != nil {
		return 0, err
	}
	services, err := q.Services.Begin(l.Kernel.Module.Object, info)
	if err != nil {
		return 0, err
	}
	hidden := abi.Hidden{
		Dims: l.Dims, Grid: l.Grid, Group: l.Group, Offset: l.Offset,
		DynamicLDS: uint32(lds - static), Queue: q.Header, Printf: services.Printf, Hostcall: services.Hostcall, Heap: heap,
	}
	hidden.Write(kernarg, info.Args)
	return uint32(lds), nil
}

// inferParams lays arguments out as C would, and returns at least size as the room that they need.
func inferParams(args []Arg, size int) ([]loader.Arg, int) {
	params := make([]loader.Arg, len(args))
	end := 0
	for i, arg := range args {
		param := loader.Arg{Kind: loader.ByValue, Size: len(arg.Value)}
		if arg.Value == nil {
			param = loader.Arg{Kind: loader.DynamicSharedPointer, Size: 4}
		}
		align := min(max(param.Size&-param.Size, 1), 16)
		param.Offset = (end + align - 1) / align * align
		params[i], end = param, param.Offset+param.Size
	}
	return params, max(size, end)
}

// clearKernarg returns a zeroed kernarg segment. Kernels may read somewhat past its end.
func (q *Queue) clearKernarg(size int) ([]byte, error) {
	if size > loader.MaxKernargSize {
		return nil, Invalidf("the arguments take %d bytes, and the limit is %d", size, loader.MaxKernargSize)
	}
	if room := uint64(size) + memory.PageSize; !q.kernarg.Holds(q.kernarg.Start, room) {
		space := q.Device.System.Space
		addr, err := space.AllocInternal(2 * room)
		if err != nil {
			return nil, err
		}
		_, _ = space.Free(q.kernarg.Start) // fails only the first time, when there is none
		q.kernarg = interp.Range{Start: addr, End: addr + 2*room}
	}
	kernarg := interp.HostBytes(q.kernarg.Start, uint64(size))
	clear(kernarg)
	return kernarg, nil
}
