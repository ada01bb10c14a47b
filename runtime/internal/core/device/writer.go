package device

import (
	"encoding/binary"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
)

// A kernel in fast-forward is executed all at once, so what it writes is there before its time. A kernel that polls
// for that must not go on until the writer has ended on the timeline.

// pointers is what may lead a dispatch to memory: its arguments, and its module with the variables there.
type pointers []uint64

func (w *Work) pointers() pointers {
	size := uint64(w.Plan.Descriptor.KernargSize)
	if explicit := w.Kernel.Info.ExplicitArgs(); len(explicit) > 0 {
		last := explicit[len(explicit)-1]
		size = uint64(last.Offset + last.Size)
	} else if w.Kernel.Info.HasMetadata {
		size = 0
	}
	all := append(make(pointers, 0, 1+size/8), w.Kernel.Address)
	if size == 0 {
		return all
	}
	if r, _ := w.System().Space.Table.Find(w.Plan.Kernarg); r.Holds(w.Plan.Kernarg, size) {
		for args := interp.HostBytes(w.Plan.Kernarg, size); len(args) >= 8; args = args[8:] {
			all = append(all, binary.LittleEndian.Uint64(args))
		}
	}
	return all
}

// EarlyWriter returns the command of another queue that may have written to some memory ahead of its time, if any.
func (w *Work) EarlyWriter(r interp.Range) *timeline.Command {
	return w.Queue.Lane.LatestAhead(func(note any) bool {
		p, _ := note.(pointers)
		return slices.ContainsFunc(p, func(addr uint64) bool { return r.Holds(addr, 1) })
	})
}
