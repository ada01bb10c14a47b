package device

import (
	"cmp"
	"context"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/abi"
	"github.com/wavejit/wavejit/runtime/internal/record"
	"github.com/wavejit/wavejit/runtime/internal/sched"
	"github.com/wavejit/wavejit/runtime/internal/snapshot"
)

// Claim makes a captured region again, at its old address.
func (s *System) Claim(r snapshot.Region) error {
	switch {
	case r.Kind == snapshot.Lent:
		return s.Space.MapHostAt(r.Addr, r.Size)
	case r.Kind == snapshot.Image:
		return s.Space.AllocAt(r.Addr, r.Size, false, new(Module))
	case r.Kind == snapshot.HostBuffer:
		return s.Space.AllocAt(r.Addr, r.Size, false, &Buffer{})
	case r.Kind == snapshot.Slack:
		if a, _ := s.Space.Below(r.Addr); a.Padded && a.Slack().Holds(r.Addr, r.Size) {
			return nil
		}
	case r.Kind.OnDevice() && r.Device >= 0 && r.Device < len(s.Devices):
		b := &Buffer{Device: s.Devices[r.Device], Padded: r.Kind == snapshot.PaddedBuffer}
		if b.Padded {
			s.padded.Store(true)
		}
		return s.Space.AllocAt(r.Addr, r.Size, b.Padded, b)
	}
	return Invalidf("the memory is of an unknown kind or GPU")
}

// Release undoes Claim.
func (s *System) Release(r snapshot.Region) {
	if r.Kind == snapshot.Lent {
		_ = s.Space.UnmapHost(r.Addr, r.Size) // cannot fail after Claim
	} else if r.Kind != snapshot.Slack {
		_, _ = s.Space.Free(r.Addr) // fails only for an image that Unload has freed
	}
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

// Replay runs a captured dispatch of k, under its old index.
func (q *Queue) Replay(ctx context.Context, k *Kernel, d *snapshot.Dispatch) (record.Dispatch, error) {
	packet, err := q.restorePacket(k, d)
	if err != nil {
		return record.Dispatch{}, err
	}
	if d.Index >= 0 {
		q.Device.System.launches.Store(int64(d.Index))
	}
	return q.Dispatch(ctx, k, packet)
}

// Rerun is Replay with no record and no observer, and with one reader.
func (q *Queue) Rerun(ctx context.Context, k *Kernel, d *snapshot.Dispatch, reader sched.Reader) error {
	packet, err := q.restorePacket(k, d)
	if err != nil {
		return err
	}
	w, err := q.planWork(k, packet)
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
func (q *Queue) restorePacket(k *Kernel, d *snapshot.Dispatch) (packet uint64, err error) {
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
