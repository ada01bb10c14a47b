package device

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/abi"
	"github.com/wavejit/wavejit/runtime/internal/memory"
	"github.com/wavejit/wavejit/runtime/internal/record"
	"github.com/wavejit/wavejit/runtime/internal/snapshot"
	"github.com/wavejit/wavejit/runtime/internal/stall"
	"github.com/wavejit/wavejit/timing"
)

// warmups is how many dispatches before a region are captured with it, to warm the caches.
const warmups = 8

// capturer writes this process's part of a capture. Captured dispatches take turns.
type capturer struct {
	mu      sync.Mutex
	holder  atomic.Pointer[stall.Dispatch] // whose turn it is
	writing sync.Mutex                     // guards file and writer
	file    *os.File
	writer  *snapshot.Writer
	reader  *memory.Reader
	camera  snapshot.Camera
	serials map[memory.Allocation]int
	serial  int
	recent  []shot // the latest dispatches outside the regions
}

// await locks mu, unless the dispatch that holds it cannot go on by itself, and so may be waiting for
// the caller's.
func (c *capturer) await() (locked bool) {
	for ; !c.mu.TryLock(); time.Sleep(100 * time.Microsecond) {
		if holder := c.holder.Load(); holder != nil && holder.Stalled() {
			return false
		}
	}
	return true
}

// shot is a dispatch that has not been written yet.
type shot struct {
	snapshot.Dispatch
	code          []byte
	before, after snapshot.Snapshot
}

// captured calls run, which executes the packet, and records the dispatch if the capture needs it.
func (q *Queue) captured(w *Work, run func() error) error {
	s, k, packet, rec, running := w.System(), w.Kernel, w.Plan.Packet, &w.Record, w.Job.Thread.Dispatch
	if s.Options.CaptureFolder == "" {
		return run()
	}
	groups, _ := w.Regions()
	inside, near := w.WhollyOfInterest() || groups != nil, w.RegionWithin(warmups)
	c := &s.capture
	if !inside && !near {
		return run()
	}
	if !c.await() {
		return cmp.Or(run(), c.lose(s, rec, inside, "ran beside one that was waiting"))
	}
	defer c.mu.Unlock()
	p := abi.At[abi.Packet](packet)
	taken := shot{code: k.Module.Object.Bytes(), Dispatch: snapshot.Dispatch{
		Index: rec.Index, Device: q.Device.Index, Warmup: !inside, Base: k.Module.Base, Kernel: k.Address,
		Dims: int(p.Setup), Grid: p.Grid, Group: p.Group, LDS: p.LDS, Scratch: p.Scratch,
	}}
	if r, ok := s.Space.Table.Find(p.Kernarg); ok {
		size := uint64(k.Info.KernargSize)
		if !k.Info.HasMetadata {
			size = max(size, memory.PageSize/4) // The descriptor need not say.
		}
		taken.Kernarg = slices.Clone(interp.HostBytes(p.Kernarg, min(size, r.End-p.Kernarg)))
	}
	for _, arg := range k.Info.Args { // Replay brings its own of these buffers.
		if (arg.Kind == loader.HiddenHostcallBuffer || arg.Kind == loader.HiddenPrintfBuffer) && arg.Offset+arg.Size <= len(taken.Kernarg) {
			abi.PutArg(taken.Kernarg, &arg, 0)
		}
	}
	taken.before = c.snapshot(s, k, p.Kernarg, taken.Kernarg)

	c.holder.Store(running)
	err := run()
	c.holder.Store(nil)
	if _, faulted := errors.AsType[*interp.Fault](err); err != nil && !faulted {
		return err // A fault can be replayed, but a dispatch that was stopped cannot.
	}
	if err == nil && running.Stalled() {
		return c.lose(s, rec, inside, "waited for the host program or another kernel")
	}
	if c.recent = append(c.recent, taken); !inside {
		c.recent = slices.Delete(c.recent, 0, max(0, len(c.recent)-warmups))
		return err
	}
	c.recent[len(c.recent)-1].after = c.snapshot(s, k, p.Kernarg, taken.Kernarg)
	if failure := c.flush(s); failure != nil && err == nil {
		return fmt.Errorf("capturing kernel %s: %w", k.Info.Name, failure)
	}
	return err
}

// snapshot copies the GPUs' buffers, the kernel's image, and whatever else they or its arguments
// point to.
func (c *capturer) snapshot(s *System, k *Kernel, kernargAt uint64, kernarg []byte) snapshot.Snapshot {
	if c.reader == nil {
		c.reader = s.Space.NewReader()
	}
	c.reader.Refresh() // The program cannot take its memory back while it is being copied.
	defer c.reader.Idle()

	var required, optional []snapshot.Region
	serials := map[memory.Allocation]int{}
	for _, a := range s.Space.Allocations() {
		if a.Owner == nil {
			continue
		}
		if serials[a] = c.serials[a]; serials[a] == 0 {
			c.serial++
			serials[a] = c.serial
		}
		r := snapshot.Region{Addr: a.Addr, Size: a.Size, Kind: snapshot.Image, Serial: serials[a]}
		if b, ok := a.Owner.(*Buffer); ok && b.Device != nil {
			r.Kind, r.Device = snapshot.DeviceBuffer, b.Device.Index
		} else if ok {
			r.Kind = snapshot.HostBuffer
		}
		if a.Padded {
			r.Kind = snapshot.PaddedBuffer
		}
		if a.Addr != k.Module.Base && (!r.Kind.OnDevice() || kernargAt-a.Addr < a.Size) {
			optional = append(optional, r)
			continue
		}
		required = append(required, r)
		if slack := a.Slack(); s.Space.Spilt(a.Addr) {
			required = append(required, snapshot.Region{Addr: slack.Start, Size: slack.End - slack.Start, Kind: snapshot.Slack, Serial: r.Serial})
		}
	}
	c.serials = serials
	for _, r := range s.Space.HostRanges() {
		optional = append(optional, snapshot.Region{Addr: r.Start, Size: r.End - r.Start, Kind: snapshot.Lent})
	}
	return c.camera.Take(required, optional, kernarg)
}

// lose notes a dispatch that cannot be replayed, unless it is only a warm-up.
func (c *capturer) lose(s *System, rec *record.Dispatch, inside bool, why string) error {
	if !inside {
		return nil
	}
	return c.write(s, func() error { return c.writer.Lose(snapshot.Loss{Index: rec.Index, Kernel: rec.Kernel, Why: why}) })
}

func (c *capturer) flush(s *System) error {
	shots := c.recent
	c.recent = nil
	return c.write(s, func() error {
		for _, shot := range shots {
			if err := c.writer.Write(shot.Dispatch, shot.code, shot.before, shot.after); err != nil {
				return err
			}
		}
		return nil
	})
}

// write calls use once there is a writer.
func (c *capturer) write(s *System, use func() error) (err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.file == nil {
		if c.file, err = files.CreatePart(s.Options.CaptureFolder); err != nil {
			return err
		}
		process := snapshot.Process{
			GPU: s.Options.GPU, Set: s.Options.Set, Devices: len(s.Devices), ROI: s.Options.ROI, Arena: s.Space.Arena().Start,
			Marks: s.Options.WarmCaches,
		}
		if !slices.Contains(timing.Names(), process.GPU) {
			process.GPU, process.Set, process.Description = s.GPU.Name, nil, s.GPU.TOML()
		}
		c.writer = snapshot.NewWriter(c.file, process)
	}
	return use()
}
