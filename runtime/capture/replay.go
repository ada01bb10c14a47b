package capture

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/device"
	"github.com/wavejit/wavejit/runtime/internal/machine"
	"github.com/wavejit/wavejit/runtime/internal/snapshot"
	"github.com/wavejit/wavejit/timing"
)

// Replayed is a dispatch that was run again.
type Replayed struct {
	runtime.Dispatch
	// Skipped says that it was not run, since it needs its host program, as HIP's printf does.
	Skipped bool
	// Differences lists the buffers that it left otherwise than it first did.
	Differences []Difference
	// Atomics says that the kernel has atomics, whose order may explain the Differences.
	Atomics bool
}

// Difference is a buffer whose contents are not the captured ones.
type Difference struct {
	Buffer      string // the argument that points to it, or else its address
	Wrong, Size uint64 // in bytes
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
// its old addresses.
func (f *File) Replay(ctx context.Context, options runtime.Options, done func(Replayed)) error {
	offset := f.start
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
		offset += s.Size
	}
	return nil
}

func (s *stream) open(options runtime.Options) (*device.System, error) {
	options.Devices = max(options.Devices, s.Process.Devices)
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
	if e.Dispatch == nil {
		return ctx.Err()
	}
	d := e.Dispatch
	if err := p.apply(d.Before); err != nil {
		return err
	}
	p.restore()
	k, q, err := p.kernelOf(d)
	if err != nil {
		return err
	}
	r := Replayed{Dispatch: runtime.Dispatch{Index: d.Index, Kernel: k.Info.Name}, Skipped: d.CallsHost}
	if !r.Skipped {
		r.Dispatch, err = q.Replay(ctx, k, d)
	}
	if d.Warmup {
		return ctx.Err() // One that fails leaves the caches colder, and harms nothing.
	}
	if err == nil {
		err = p.apply(d.After)
	}
	if err == nil && !r.Skipped {
		r.Differences = p.differences(k.Info, d.Kernarg)
		r.Atomics = len(r.Differences) > 0 && p.hasAtomics(k)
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

func (p *player) differences(k *loader.Kernel, kernarg []byte) []Difference {
	var found []Difference
	for r, wrong := range p.compare() {
		name := fmt.Sprintf("the buffer at %#x", r.Addr)
		if r.Kind == snapshot.Image {
			name = "the global variables"
		}
		for i, arg := range slices.Backward(k.ExplicitArgs()) {
			if arg.Kind == loader.GlobalBuffer && arg.Offset+8 <= len(kernarg) && binary.LittleEndian.Uint64(kernarg[arg.Offset:])-r.Addr < r.Size {
				name = fmt.Sprintf("argument %d (%s)", i, cmp.Or(arg.Name, arg.TypeName, "a pointer"))
			}
		}
		found = append(found, Difference{name, wrong, r.Size})
	}
	slices.SortFunc(found, func(a, b Difference) int { return cmp.Compare(a.Buffer, b.Buffer) })
	return found
}

// hasAtomics looks at a kernel's code and, if that calls functions, at all of its object's.
func (p *player) hasAtomics(k *device.Kernel) bool {
	if found, known := p.atomics[k]; known {
		return found
	}
	decoder, err := isa.NewDecoder(p.system.Target, k.Info.Descriptor.WaveSize)
	if err != nil {
		return false
	}
	var own, anywhere bool
	calls := k.Info.CodeSize == 0
	for _, section := range k.Module.Object.Code {
		for at := uint64(0); at < uint64(len(section.Data)); {
			in, err := decoder.Decode(section.Data[at:])
			if err != nil {
				at += 4
				continue
			}
			inside, flow := section.Offset+at-k.Info.CodeOffset < k.Info.CodeSize, in.Op.Flow()
			anywhere = anywhere || in.Op == isa.Atomic
			own = own || inside && in.Op == isa.Atomic
			calls = calls || inside && (flow == isa.FlowCall || flow == isa.FlowIndirectCall)
			at += uint64(in.Size)
		}
	}
	p.atomics[k] = own || calls && anywhere
	return p.atomics[k]
}
