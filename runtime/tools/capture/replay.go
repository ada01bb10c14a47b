package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
	"github.com/wavejit/wavejit/runtime/internal/machine"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
	"github.com/wavejit/wavejit/timing"
)

// Replayed is a dispatch that was run again.
type Replayed struct {
	runtime.Dispatch
	// Differences lists the buffers that it left otherwise than it first did.
	Differences []Difference
}

// Setting returns the GPU that Replay uses for the first process, and the options in force.
func (f *File) Setting(options runtime.Options) (*timing.GPU, runtime.Options, error) {
	system, err := f.contents[0].open(options)
	if err != nil {
		return nil, options, err
	}
	return system.GPU, system.Options, system.Close()
}

// Replay runs the dispatches, each from the memory that it first had, and passes each to done.
//
// Without a GPU in options it takes the captured one. Without a timing mode or regions of interest
// it takes the captured regions. No other GPU may be open in the process, as the memory must lie at
// its old addresses. If the capture has dispatches that cannot be replayed, the others run first.
func (f *File) Replay(ctx context.Context, options runtime.Options, done func(Replayed)) error {
	offset := f.start
	var lost losses
	for process, s := range f.contents {
		system, err := s.open(options)
		if err != nil {
			return err
		}
		p := &player{memory: newMemory(system), room: s.PageBytes, queues: map[int]*device.Queue{}, atomics: map[*device.Kernel]bool{}}
		if err = s.fits(system); err == nil {
			err = eachEntry(io.NewSectionReader(f.file, offset, s.Size), func(e snapshot.Entry) error {
				return p.play(ctx, e, func(r Replayed) {
					r.Process = process
					done(r)
				})
			})
		}
		if err = errors.Join(err, system.Close()); err != nil {
			return err
		}
		offset, lost = offset+s.Size, append(lost, p.lost...)
	}
	return lost.err()
}

func (s *stream) open(options runtime.Options) (*device.System, error) {
	options.Devices, options.Unattended = max(options.Devices, s.Process.Devices), true
	asCaptured := options.Timing == "" && len(options.ROI) == 0
	switch {
	case asCaptured && !s.Process.Marks:
		options.ROI = s.Process.ROI
	case asCaptured, options.Timing == "detailed" && s.Warmups && (len(s.Process.ROI) > 0 || s.Process.Marks):
		// The warm-ups need only be followed, as they were when captured.
		options.Timing, options.ROI = "", slices.Clone(options.ROI)
		for _, run := range s.Runs {
			options.ROI = append(options.ROI, fmt.Sprintf("dispatch=%d-%d", run[0], run[1]))
		}
	}
	if options.GPU != "" {
		return machine.Open(options)
	}
	if s.Process.Description == "" {
		if !slices.Contains(timing.Names(), s.Process.GPU) {
			return nil, fmt.Errorf("the capture is of the GPU %.40q, which this wavejit lacks: choose another", s.Process.GPU)
		}
		options.GPU, options.Set = s.Process.GPU, slices.Concat(s.Process.Set, options.Set)
		return machine.Open(options)
	}
	file, err := os.CreateTemp("", "wavejit-*.toml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(s.Process.Description)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	options.GPU = file.Name()
	return machine.Open(options)
}

func (s *stream) fits(system *device.System) error {
	if available := system.Space.Available(); s.PageBytes > available {
		return fmt.Errorf("%w: the capture has %d bytes of pages, and the host has %d", runtime.ErrOutOfMemory, s.PageBytes, available)
	}
	if start := system.Space.Arena().Start; start != s.Process.Arena {
		return fmt.Errorf("the capture's memory lay at %#x, but this process has its GPU's at %#x", s.Process.Arena, start)
	}
	return nil
}

// player runs the stream of one process.
type player struct {
	*memory
	room    uint64 // the bytes of pages still to come
	objects []*loader.Object
	queues  map[int]*device.Queue // one for each device
	atomics map[*device.Kernel]bool
	lost    losses
}

func (p *player) play(ctx context.Context, e snapshot.Entry, done func(Replayed)) error {
	for _, page := range e.Pages {
		if len(page) == 0 || uint64(len(page)) > p.room {
			return corrupt("it has more pages than it says")
		}
		p.pages, p.room = append(p.pages, page), p.room-uint64(len(page))
	}
	if e.Code != nil {
		object, err := loader.Parse(e.Code)
		p.objects = append(p.objects, object)
		return err
	}
	if e.Loss != nil {
		p.lost = append(p.lost, *e.Loss)
	}
	if e.Dispatch == nil {
		return ctx.Err()
	}
	return p.dispatch(ctx, e.Dispatch, done)
}

func (p *player) dispatch(ctx context.Context, d *snapshot.Dispatch, done func(Replayed)) error {
	if err := p.apply(d.Before); err != nil {
		return err
	}
	p.restore()
	k, q, err := p.kernelOf(d)
	if err != nil {
		return err
	}
	if d.CallsHost && !service.Takes(k.Info, loader.HiddenHostcallBuffer) {
		if !d.Warmup {
			p.lost = append(p.lost, snapshot.Loss{Index: d.Index, Kernel: k.Info.Name, Why: "waited for the host program or another kernel"})
		}
		return p.apply(d.After)
	}

	heap, services := p.newHeap(q.Device, d.After), q.Services
	defer heap.release()
	stdout, stderr := services.Stdout, services.Stderr
	defer func() { services.Stdout, services.Stderr = stdout, stderr }()
	if services.Heap = heap; d.Warmup {
		services.Stdout, services.Stderr = io.Discard, io.Discard
	}
	var r Replayed
	again := &device.Redispatch{
		Kernel: k, Index: d.Index, Kernarg: d.Kernarg, Dims: d.Dims, Grid: d.Grid, Group: d.Group, LDS: d.LDS, Scratch: d.Scratch,
	}
	r.Dispatch, err = q.Replay(ctx, again)
	if d.Warmup {
		return ctx.Err() // One that fails leaves the caches colder, and harms nothing.
	}
	heap.release()
	if failure := p.apply(d.After, heap.claimed...); err == nil && failure == nil {
		wrong := p.compare(k.Info, d.Kernarg)
		if len(wrong) > 0 && p.hasAtomics(k) {
			services.Stdout, services.Stderr = io.Discard, io.Discard
			p.excuse(ctx, q, again, wrong, func() {
				p.rewind()
				heap.unused = slices.Clone(heap.claimed)
			})
		}
		r.Differences, err = listDifferences(k.Info, d.Kernarg, wrong), ctx.Err()
	} else {
		err = cmp.Or(err, failure)
	}
	if r.Kernel != "" {
		done(r)
	}
	return err
}

func (p *player) kernelOf(d *snapshot.Dispatch) (*device.Kernel, *device.Queue, error) {
	image := p.regions[d.Base]
	if d.Code < 0 || d.Code >= len(p.objects) || d.Device < 0 || d.Device >= len(p.system.Devices) ||
		image == nil || image.Size < p.objects[d.Code].ImageSize {
		return nil, nil, corrupt("dispatch %d has no code or no GPU", d.Index)
	}
	var err error
	gpu := p.system.Devices[d.Device]
	if image.modules[d.Code] == nil {
		if image.modules[d.Code], err = gpu.Adopt(p.objects[d.Code], d.Base); err != nil {
			return nil, nil, err
		}
		image.modules[d.Code].Blit = d.Index < 0
	}
	k := p.system.KernelAt(d.Kernel)
	if k == nil {
		return nil, nil, corrupt("dispatch %d has no kernel", d.Index)
	}
	if p.queues[d.Device] == nil {
		p.queues[d.Device], err = gpu.NewQueue()
	}
	return k, p.queues[d.Device], err
}
