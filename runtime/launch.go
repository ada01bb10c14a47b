package runtime

import (
	"context"
	"errors"
	"math"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// Launch is the shape and the arguments of a kernel launch.
type Launch struct {
	// Grid and Group are sizes in work-items, with the same one to three dimensions.
	Grid, Group []int

	// Args is the kernel's explicit arguments. A pointer takes a *Buffer, nil, or an address as a
	// uint64, and a pointer to LDS takes a Local. A number is converted to the argument's type, as
	// far as the metadata tells it. A []byte, and any struct, array or slice that encoding/binary
	// can write, is passed as it is, and must have the argument's size.
	Args []any

	// DynamicLDS is the size in bytes of HIP's extern __shared__ array.
	DynamicLDS int

	// Borrowed is memory of the program, outside Go's heap, that the kernel may read and write for this
	// launch, exactly to the byte. Each piece is timed as a buffer of the GPU.
	Borrowed [][]byte
}

// Local is the argument for a pointer to that many bytes of dynamic LDS.
type Local int

// Launch runs a kernel to its end. The error is a *FaultError if the kernel went wrong, and the
// context's if that ended first; the record then counts what did run.
func (g *GPU) Launch(ctx context.Context, k *Kernel, launch Launch) (Dispatch, error) {
	if k == nil || k.gpu != g {
		return Dispatch{}, device.Invalidf("the kernel was not loaded on this GPU")
	}
	l := device.Launch{Kernel: k.kernel, Dims: len(launch.Grid)}
	err := launch.setShape(&l)
	if err != nil {
		return Dispatch{}, err
	}
	if l.Args, err = g.encodeArgs(k.Info(), launch.Args); err != nil {
		return Dispatch{}, err
	}
	if err := g.use(); err != nil {
		return Dispatch{}, err
	}
	defer g.users.Done()
	q, err := g.takeQueue()
	if err != nil {
		return Dispatch{}, err
	}
	defer g.returnQueue(q)
	q.Borrow(launch.Borrowed)
	defer q.GiveBack()

	running := g.closing
	if ctx.Done() != nil {
		var cancel context.CancelFunc
		running, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(g.closing, cancel)()
	}
	rec, err := q.Launch(running, &l)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = errGPUClosed
	}
	return rec, err
}

func (launch *Launch) setShape(l *device.Launch) error {
	if l.Dims < 1 || l.Dims > 3 || len(launch.Group) != l.Dims {
		return device.Invalidf("grid %v and group %v must have the same 1 to 3 dimensions", launch.Grid, launch.Group)
	}
	l.Grid, l.Group = [3]uint32{1, 1, 1}, [3]uint32{1, 1, 1}
	for dim, size := range launch.Grid {
		group := launch.Group[dim]
		if min(size, group) < 1 || max(size, group) > math.MaxUint32 {
			return device.Invalidf("the sizes in grid %v and group %v must be from 1 to %d",
				launch.Grid, launch.Group, math.MaxUint32)
		}
		l.Grid[dim], l.Group[dim] = uint32(size), uint32(group)
	}
	if launch.DynamicLDS < 0 || launch.DynamicLDS > math.MaxUint32 {
		return device.Invalidf("dynamic LDS cannot have %d bytes", launch.DynamicLDS)
	}
	l.DynamicLDS = uint32(launch.DynamicLDS)
	return nil
}
