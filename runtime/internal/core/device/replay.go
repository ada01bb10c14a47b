package device

import (
	"cmp"
	"context"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// AllocBufferAt is AllocBuffer at an address that it gave in another process. It leaves the GPU's own
// capacity alone, which may since have been set lower.
func (s *System) AllocBufferAt(addr, size uint64, b *Buffer) error {
	if b.Padded {
		s.padded.Store(true)
	}
	return s.Space.AllocAt(addr, size, b.Padded, b)
}

// Adopt is Load for an object whose image already lies at base.
func (d *Device) Adopt(obj *loader.Object, base uint64) (*Module, error) {
	if err := d.System.checkTarget(obj); err != nil {
		return nil, err
	}
	m := &Module{Device: d, Object: obj, Base: base}
	m.register()
	return m, nil
}

// Redispatch is a dispatch that another process made.
type Redispatch struct {
	Kernel  *Kernel
	Index   int // -1 for a blit
	Kernarg []byte

	Dims         int
	Grid         [3]uint32
	Group        [3]uint16
	LDS, Scratch uint32
}

// Replay runs d under its old index.
func (q *Queue) Replay(ctx context.Context, d *Redispatch) (record.Dispatch, error) {
	packet, err := q.restorePacket(d)
	if err != nil {
		return record.Dispatch{}, err
	}
	if d.Index >= 0 {
		q.Device.System.launches.Store(int64(d.Index))
	}
	return q.Dispatch(ctx, d.Kernel, packet)
}

// Rerun is Replay with no record and no observer, and with one reader.
func (q *Queue) Rerun(ctx context.Context, d *Redispatch, reader sched.Reader) error {
	packet, err := q.restorePacket(d)
	if err != nil {
		return err
	}
	w, err := q.planWork(d.Kernel, packet)
	if err != nil {
		return err
	}
	s := q.Device.System
	w.Job.Readers, w.Job.Thread = append(w.Job.Readers, reader), s.Stalls.Begin(nil)
	defer w.Job.Thread.End()
	_, err = s.pool.Run(ctx, &w.Job)
	return cmp.Or(err, q.Services.End(err == nil))
}

// restorePacket gives the dispatch this queue's own services in place of its old runtime's.
func (q *Queue) restorePacket(d *Redispatch) (packet uint64, err error) {
	k := d.Kernel
	kernarg, err := q.clearKernarg(max(len(d.Kernarg), k.Info.KernargSize))
	if err != nil {
		return 0, err
	}
	copy(kernarg, d.Kernarg)
	services, err := q.Services.Begin(k.Module.Object, k.Info)
	if err != nil {
		return 0, err
	}
	for i, arg := range k.Info.Args {
		switch arg.Kind {
		case loader.HiddenQueuePtr:
			abi.PutArg(kernarg, &k.Info.Args[i], q.Header)
		case loader.HiddenPrintfBuffer:
			abi.PutArg(kernarg, &k.Info.Args[i], services.Printf)
		case loader.HiddenHostcallBuffer:
			abi.PutArg(kernarg, &k.Info.Args[i], services.Hostcall)
		}
	}
	packet = q.Header + abi.QueueSize
	*abi.At[abi.Packet](packet) = abi.Packet{
		Header: abi.DispatchPacket, Setup: uint16(d.Dims), Group: d.Group, Grid: d.Grid,
		Scratch: d.Scratch, LDS: d.LDS, Object: k.Address, Kernarg: q.kernarg.Start,
	}
	return packet, nil
}
