// Package check finds the errors of a dispatch in its event stream.
package check

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// Observer makes the checks that the options ask for. Without any, it still reports the accesses that
// go to a buffer's slack.
type Observer struct{}

// Begin is device.Observer's.
func (Observer) Begin(w *device.Work) (device.End, error) {
	s := w.System()
	if !s.Options.Check && !s.HasSlack() {
		return nil, nil
	}
	c := &checker{work: w, program: w.Kernel.Program()}
	if s.Options.Check && !w.Kernel.Module.Blit {
		c.reach = c.kernelReach()
		c.partitions = c.partitionsInReach()
	}
	if s.Options.Check && !s.Options.CheckMemoryOnly && !w.Kernel.Module.Blit {
		const workgroupProcessorMode = 1 << 29
		c.shadow, c.began = new(shadow), time.Now()
		c.arguments = interp.Range{Start: w.Plan.Kernarg, End: w.Plan.Kernarg + uint64(w.Kernel.Info.Descriptor.KernargSize)}
		c.splitsCache = c.program.Target.Generation >= isa.GFX10 && w.Kernel.Info.Descriptor.Rsrc1&workgroupProcessorMode != 0
	}
	if s.Options.CheckWaits || c.shadow != nil || len(c.partitions) > 0 {
		c.Uniform = sched.Uniform(interp.Everything)
	}
	w.Job.Readers = append(w.Job.Readers, c)
	return func(_ context.Context, err error) error {
		w.Record.Findings = c.finish()
		return err
	}, nil
}

func (c *checker) ForThread() func(*interp.Batch) {
	readers := []func(*interp.Batch){c.readStray}
	if c.shadow != nil {
		readers = append(readers, c.newThread().read)
	} else if len(c.partitions) > 0 {
		readers = append(readers, c.readPartitions)
	}
	if c.work.System().Options.CheckWaits {
		readers = append(readers, c.newWaitReader())
	}
	return func(b *interp.Batch) {
		for _, read := range readers {
			read(b)
		}
	}
}

// explain says what a global address was meant for: a kind of finding, and words that
// follow "a load of 4 bytes".
func (c *checker) explain(addr uint64) (kind, where string) {
	if p := c.partitionAt(addr); p != nil {
		return record.OutOfBounds, describePart(nearestPart(p, addr), addr)
	}
	s := c.work.System()
	a, freed, found := s.Space.Nearest(addr)
	if _, isBuffer := a.Owner.(*device.Buffer); !found || !isBuffer {
		for _, r := range s.Space.HostRanges() {
			if addr >= r.Start && addr-r.Start < 2*(r.End-r.Start) {
				return record.OutOfBounds, fmt.Sprintf("at offset %d of %d bytes of host memory", addr-r.Start, r.End-r.Start)
			}
		}
		return record.OutOfBounds, fmt.Sprintf("at %#x, which is near no buffer", addr)
	}
	kind, buffer := record.OutOfBounds, "buffer"
	if freed {
		kind, buffer = record.UseAfterFree, "freed buffer"
	}
	where = fmt.Sprintf("at offset %d of a %s of %d bytes", int64(addr-a.Addr), buffer, a.Size)
	if i := c.argumentIn(interp.Range{Start: a.Addr, End: a.Addr + a.Size}); i >= 0 {
		where += fmt.Sprint(", argument ", i)
		if name := c.work.Kernel.Info.ExplicitArgs()[i].Name; name != "" {
			where += " (" + name + ")"
		}
	}
	return kind, where
}

// argumentIn returns the first argument that points into a range, or -1.
func (c *checker) argumentIn(r interp.Range) int {
	kernarg := c.work.Plan.Kernarg
	arguments, _ := c.work.System().Space.Table.Find(kernarg)
	return slices.IndexFunc(c.work.Kernel.Info.ExplicitArgs(), func(arg loader.Arg) bool {
		at := kernarg + uint64(arg.Offset)
		return arg.Kind == loader.GlobalBuffer && arguments.Holds(at, 8) && r.Holds(binary.LittleEndian.Uint64(interp.HostBytes(at, 8)), 1)
	})
}
