package timed

import (
	"weak"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/timing"
)

// kernel is what timing keeps for a device.Kernel.
type kernel struct {
	model    weak.Pointer[timing.Model] // which Evict may have replaced
	learnt   *timing.Kernel
	argBytes uint64 // up to the last argument that the grid and the group do not decide
}

func kernelOf(w *device.Work, model *timing.Model) *kernel {
	k, key := w.Kernel, keyOf(w)
	kept, known := k.Notes.Load(key)
	if !known || kept.(*kernel).model.Value() != model {
		desc, firstPreloaded := &k.Info.Descriptor, -1
		if desc.PreloadLength > 0 {
			firstPreloaded = desc.UserSGPRs - desc.PreloadLength
		}
		fresh := &kernel{weak.Make(model), model.NewKernel(k.Program(), w.Plan.Entry(), firstPreloaded), uint64(desc.KernargSize)}
		for _, arg := range k.Info.Args {
			if arg.Kind == loader.HiddenGlobalOffsetZ || !arg.Kind.Hidden() {
				fresh.argBytes = uint64(arg.Offset + arg.Size)
			}
		}
		k.Notes.Store(key, fresh)
		return fresh
	}
	return kept.(*kernel)
}

// describe returns a dispatch as a model sees it, but for its workgroups.
func describe(w *device.Work, model *timing.Model) *timing.Dispatch {
	k := kernelOf(w, model)
	d := &timing.Dispatch{
		Kernel: k.learnt, Resources: device.Resources(w.Plan), Grid: w.Plan.Grid, Group: w.Plan.Group,
		Locate: func(addr uint64) (interp.Range, timing.Home) { return locate(w, addr) },
		Digest: func(r interp.Range) (uint64, bool) { return w.System().Space.Digest(w.Job.Placement.Real(r)) },
	}
	if r, _ := w.System().Space.Table.Find(w.Plan.Kernarg); r.Holds(w.Plan.Kernarg, k.argBytes) {
		d.Args = w.Job.Placement.Args(interp.HostBytes(w.Plan.Kernarg, k.argBytes))
	}
	return d
}

// locate says whose memory an address of a dispatch is.
func locate(w *device.Work, addr uint64) (interp.Range, timing.Home) {
	for _, r := range w.Queue.Borrowed() {
		if r.Holds(addr, 1) {
			return r, timing.Local
		}
	}
	space := w.System().Space
	a, found := space.Lookup(addr)
	for _, fresh := range []interp.Range{
		{Start: w.Plan.Kernarg, End: w.Plan.Kernarg + memory.PageSize/2},
		{Start: w.Plan.Packet, End: w.Plan.Packet + abi.PacketSize},
	} {
		if fresh.Holds(addr, 1) && (!found || a.Addr <= fresh.Start) {
			return fresh, timing.Fresh
		}
	}
	within := interp.Range{Start: a.Addr, End: a.Addr + a.Size}
	if !found {
		if a, found = space.Overrun(addr); !found {
			return locateOnHost(w, addr)
		}
		within = a.Slack()
	}
	home := timing.Local
	switch owner := a.Owner.(type) {
	case nil:
		home = timing.Fresh
	case *device.Buffer:
		if owner.Device == nil {
			home = timing.Host
		} else if owner.Device != w.Queue.Device {
			home = timing.Peer
			w.NotePeer(owner.Device)
		}
	}
	return within, home
}

// locateOnHost is for the program's own memory, which may be managed.
func locateOnHost(w *device.Work, addr uint64) (interp.Range, timing.Home) {
	switch pages, at, managed := w.Touch(addr); {
	case !managed:
		r, _ := w.System().Space.Table.Find(addr)
		return r, timing.Host
	case at == nil:
		return pages, timing.Host
	case at == w.Queue.Device:
		return pages, timing.Local
	default:
		w.NotePeer(at)
		return pages, timing.Peer
	}
}
