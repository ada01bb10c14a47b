// Package device is the emulated GPUs as the Go API, OpenCL and HSA all see them: memory, loaded
// code, queues, and the one path by which a kernel is dispatched.
package device

import (
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// System is identical GPUs that share an address space and the host's threads. It is safe for
// concurrent use.
type System struct {
	Options  Options // with the defaults filled in
	GPU      *timing.GPU
	Target   *isa.Target
	Devices  []*Device
	Space    *memory.Space
	Stalls   stall.Monitor
	Timeline *timeline.Timeline
	Managed  Managed
	// OnShift, if set, is told where other queues have moved a dispatch to, after OnDispatch has had its record. It
	// names that by how many came before it.
	OnShift func(serial uint64, start, seconds float64)

	pool      *sched.Pool
	regions   []region
	marked    atomic.Int32 // how many regions the program has begun and not ended
	observers []Observer
	launches  atomic.Int64
	queues    atomic.Int64
	padded    atomic.Bool // some buffer has had slack

	modulesMu sync.RWMutex
	modules   map[*Module]struct{}
	kernels   map[uint64]*Kernel // by the address of the descriptor

	printing sync.Mutex
	recordMu sync.Mutex
	total    record.Cost
	recorded uint64
}

// Device is one GPU.
type Device struct {
	System *System
	Index  int

	used       atomic.Uint64
	globalSync interp.GlobalSync
	heap       deviceHeap
	reach      *interp.Memory // nil if it is the only GPU
}

// Open starts the GPUs that options describes, without the observers that they ask for: see package machine.
func Open(options Options) (*System, error) {
	if err := options.resolve(); err != nil {
		return nil, err
	}
	gpu, err := timing.Load(options.GPU, options.Set...)
	if err != nil {
		return nil, WithKind(ErrInvalid, err)
	}
	target, err := isa.LookupTarget(gpu.Target)
	if err != nil {
		return nil, WithKind(ErrInvalid, err)
	}
	space, err := memory.NewSpace(options.Check, options.Xnack)
	if err != nil {
		return nil, err
	}
	s := &System{
		Options: options, GPU: gpu, Target: target, Space: space,
		pool:    sched.NewPool(space, options.Threads),
		modules: map[*Module]struct{}{}, kernels: map[uint64]*Kernel{},
	}
	for i := range options.Devices {
		d := &Device{System: s, Index: i}
		d.heap.Device, s.Devices = d, append(s.Devices, d)
		if options.Devices > 1 {
			d.limitReach()
		}
	}
	s.Timeline = timeline.New(s.Timed(), options.programClock)
	s.Stalls.Host.Unattended = options.Unattended
	s.regions, _ = parseRegions(options.ROI) // resolve has checked them
	s.observers = slices.Clone(options.observers)
	return s, nil
}

// Close releases everything. Nothing else may be under way, or follow.
func (s *System) Close() error {
	s.pool.Close()
	for m := range s.modules {
		m.dropCode()
	}
	var err error
	for _, o := range s.observers {
		if closer, ok := o.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return errors.Join(err, s.Space.Close())
}

// Timed reports whether every command advances its queue's timeline.
func (s *System) Timed() bool { return s.Options.Timing != TimingOff }

// HasSlack reports whether any buffer has been Padded.
func (s *System) HasSlack() bool { return s.padded.Load() }

// ShowsSource reports whether results will name source lines, so that code is worth compiling with them.
func (s *System) ShowsSource() bool {
	o := &s.Options
	return o.Check || o.CaptureFolder != "" || len(o.ROI) > 0 || o.Timing == TimingDetailed
}

// Total returns the cost of all dispatches so far.
func (s *System) Total() record.Cost {
	s.recordMu.Lock()
	defer s.recordMu.Unlock()
	return s.total
}

// Progress returns how many workgroups the running dispatches have, and how many have begun.
func (s *System) Progress() (begun, total uint64) { return s.pool.Progress() }

// Record counts a dispatch and hands it to OnDispatch. It returns how many came before.
func (s *System) Record(d *record.Dispatch) (serial uint64) {
	s.recordMu.Lock()
	defer s.recordMu.Unlock()
	s.total.Add(d.Cost)
	if s.Options.OnDispatch != nil {
		s.Options.OnDispatch(*d)
	}
	s.recorded++
	return s.recorded - 1
}

// Buffer is the Owner of the allocations that a program asked for.
type Buffer struct {
	Device *Device // nil for host memory
	Padded bool    // slack is to follow it: see memory.Space.AllocPadded
	Tag    any     // for the API through which it was allocated

	// Private keeps the kernels of other GPUs out, until they are admitted.
	Private  bool
	admitted atomic.Uint64
}

// Alloc returns the address of size zeroed bytes of the GPU's memory, aligned to a page.
func (d *Device) Alloc(size uint64) (uint64, error) {
	return d.System.AllocBuffer(size, &Buffer{Device: d})
}

// AllocBuffer allocates where b says, and keeps b for Space.Lookup to return.
func (s *System) AllocBuffer(size uint64, b *Buffer) (uint64, error) {
	if d := b.Device; d != nil && !d.reserve(size) {
		return 0, d.isFull(size)
	}
	alloc := s.Space.Alloc
	if b.Padded {
		alloc = s.Space.AllocPadded
		s.padded.Store(true)
	}
	addr, err := alloc(size, b)
	if err != nil && b.Device != nil {
		b.Device.used.Add(-size)
	}
	return addr, err
}

func (d *Device) reserve(size uint64) bool {
	for {
		used := d.used.Load()
		if size > d.System.GPU.Memory-used {
			return false
		}
		if d.used.CompareAndSwap(used, used+size) {
			return true
		}
	}
}

// Available returns how many more bytes can be allocated: the host may have fewer than the GPU.
func (d *Device) Available() uint64 {
	return min(d.System.GPU.Memory-d.used.Load(), d.System.Space.Available())
}

// BufferAt returns the program's allocation that holds addr, or a nil Buffer.
func (s *System) BufferAt(addr uint64) (memory.Allocation, *Buffer) {
	a, _ := s.Space.Lookup(addr)
	b, _ := a.Owner.(*Buffer)
	return a, b
}

// Free releases the buffer that begins at addr. A running kernel that goes on using it faults.
func (s *System) Free(addr uint64) error {
	a, b := s.BufferAt(addr)
	if b == nil || a.Addr != addr {
		return Invalidf("no buffer begins at %#x", addr)
	}
	if _, err := s.Space.Free(addr); err != nil {
		return WithKind(ErrInvalid, err)
	}
	if b.Device != nil {
		b.Device.used.Add(-a.Size)
	}
	return nil
}

// MapHost lets kernels touch size bytes that the host program owns, outside Go's heap, until the
// matching UnmapHost. Such ranges may overlap.
func (s *System) MapHost(addr, size uint64) { s.Space.MapHost(addr, size) }

// UnmapHost undoes one MapHost. The program may then free the bytes.
func (s *System) UnmapHost(addr, size uint64) error { return s.Space.UnmapHost(addr, size) }
