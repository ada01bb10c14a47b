// Package capturing records dispatches, with the memory before and after them, for replay.
package capturing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

// warmups is how many dispatches before a region are captured with it, to warm the caches.
const warmups = 8

// Observer writes this process's part of a capture. Captured dispatches take turns.
type Observer struct {
	part   part
	holder atomic.Pointer[turn]

	mu     sync.Mutex // held for a turn
	camera camera
	recent []shot // the latest dispatches outside the regions
}

// turn is that of the dispatch that is being captured.
type turn struct {
	*stall.Dispatch
	shared atomic.Bool // another has run beside it
}

// shot is a dispatch that has not been written yet.
type shot struct {
	snapshot.Dispatch
	code          []byte
	before, after snapshot.Snapshot
}

// await locks mu, unless the dispatch that holds it may be waiting for the caller's.
func (o *Observer) await() (locked bool) {
	for ; !o.mu.TryLock(); time.Sleep(100 * time.Microsecond) {
		if holder := o.holder.Load(); holder != nil && holder.MayBeStalled() {
			holder.shared.Store(true)
			return false
		}
	}
	return true
}

// Begin is device.Observer's.
func (o *Observer) Begin(w *device.Work) (device.End, error) {
	groups, _ := w.Regions()
	inside := w.WhollyOfInterest() || groups != nil
	if !inside && !w.RegionWithin(warmups) {
		return nil, nil
	}
	if !o.await() {
		return nil, o.lose(w, inside, "ran beside one that was waiting")
	}
	taken := describe(w)
	taken.Warmup = !inside
	taken.before = o.look(w, taken.Kernarg)
	own := &turn{Dispatch: w.Job.Thread.Dispatch}
	o.holder.Store(own)

	return func(_ context.Context, err error) error {
		defer o.mu.Unlock()
		o.holder.Store(nil)
		if _, faulted := errors.AsType[*interp.Fault](err); err != nil && !faulted {
			return err // A fault can be replayed, but a dispatch that was stopped cannot.
		}
		if own.shared.Load() || err == nil && own.Stalled() {
			return cmp.Or(err, o.lose(w, inside, "waited for the host program or another kernel"))
		}
		return cmp.Or(err, o.keep(w, taken))
	}, nil
}

func describe(w *device.Work) shot {
	k, p := w.Kernel, abi.At[abi.Packet](w.Plan.Packet)
	taken := shot{code: k.Module.Object.Bytes(), Dispatch: snapshot.Dispatch{
		Index: w.Record.Index, Device: w.Record.Device, Base: k.Module.Base, Kernel: k.Address,
		Dims: int(p.Setup), Grid: p.Grid, Group: p.Group, LDS: p.LDS, Scratch: p.Scratch,
	}}
	if r, ok := w.System().Space.Table.Find(p.Kernarg); ok {
		size := uint64(k.Info.KernargSize)
		if !k.Info.HasMetadata {
			size = max(size, memory.PageSize/4) // The descriptor need not say.
		}
		taken.Kernarg = slices.Clone(interp.HostBytes(p.Kernarg, min(size, r.End-p.Kernarg)))
	}
	return taken
}

// look takes a snapshot. The buffers of the language runtime's services are no reason to copy anything.
func (o *Observer) look(w *device.Work, kernarg []byte) snapshot.Snapshot {
	roots := slices.Clone(kernarg)
	for _, arg := range w.Kernel.Info.Args {
		if service.Provides(arg.Kind) && arg.Offset+arg.Size <= len(roots) {
			abi.PutArg(roots, &arg, 0)
		}
	}
	return o.camera.take(w.System(), w.Kernel, w.Plan.Kernarg, roots)
}

// keep holds a warm-up back until a region comes, and writes any other dispatch after those.
func (o *Observer) keep(w *device.Work, taken shot) error {
	if taken.Warmup {
		o.recent = append(slices.Delete(o.recent, 0, max(0, len(o.recent)+1-warmups)), taken)
		return nil
	}
	taken.after = o.look(w, taken.Kernarg)
	o.camera.ignorePools(taken.before, taken.after)
	shots := append(slices.Clip(o.recent), taken)
	o.recent = nil
	return o.write(w, func(writer *snapshot.Writer) (err error) {
		for _, shot := range shots {
			err = writer.Write(shot.Dispatch, shot.code, shot.before, shot.after) // a failure sticks
		}
		return err
	})
}

// lose notes a dispatch that cannot be replayed, unless it is only a warm-up.
func (o *Observer) lose(w *device.Work, inside bool, why string) error {
	if !inside {
		return nil
	}
	return o.write(w, func(writer *snapshot.Writer) error {
		return writer.Lose(snapshot.Loss{Index: w.Record.Index, Kernel: w.Record.Kernel, Why: why})
	})
}

func (o *Observer) write(w *device.Work, use func(*snapshot.Writer) error) error {
	if err := o.part.write(w.System(), use); err != nil {
		return fmt.Errorf("capturing kernel %s: %w", w.Record.Kernel, err)
	}
	return nil
}

// Close closes the part.
func (o *Observer) Close() error {
	_ = o.part.file.Close() // it may be nil, and each write was checked
	return nil
}
