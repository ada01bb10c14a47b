// Package runtime runs AMDGPU kernels on an emulated GPU.
//
// Open a GPU, Load a code object, Alloc or Upload buffers, and Launch. A launch returns when its
// kernel has finished, with a record of what it cost. Everything here is safe for concurrent use,
// and launches from several goroutines run side by side, as on several queues of a real GPU.
package runtime

import (
	"context"
	"errors"
	"sync"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/runtime/internal/machine"
	"github.com/wavejit/wavejit/timing"
)

type (
	// Options says what to emulate, and how. The zero value is the default GPU on the fastest engine.
	Options = device.Options
	// FaultError is an error in a kernel, such as a stray address. The GPU stays usable.
	FaultError = device.FaultError

	// Result is the record of a run, which encodes as the JSON that the commands write.
	Result = record.Result
	// Dispatch is the record of one launch.
	Dispatch = record.Dispatch
	// Finding is an error that Options.Check found in a kernel.
	Finding = record.Finding
	// Cost is the instructions and time of one launch or of many.
	Cost = record.Cost
)

// Overrun is the Kind of the one Finding that is only a warning: an access shortly past a buffer of a
// HIP or HSA program, or of its capture.
const Overrun = record.Overrun

// The kinds of error, for errors.Is.
var (
	ErrInvalid     = device.ErrInvalid // bad options, code, arguments or sizes
	ErrNotFound    = device.ErrNotFound
	ErrOutOfMemory = device.ErrOutOfMemory
	ErrClosed      = device.ErrClosed // a closed GPU, an unloaded module or a freed buffer
)

var errGPUClosed = device.WithKind(ErrClosed, errors.New("the GPU is closed"))

// NewResult returns an empty record for the named GPU.
func NewResult(gpu string) *Result { return record.New(gpu) }

// GPU is an emulated GPU.
type GPU struct {
	*shared
	device *device.Device

	mu   sync.Mutex
	idle []*device.Queue
}

// shared is what the GPUs of one Open share.
type shared struct {
	system *device.System
	gpus   []*GPU

	state   sync.Mutex
	closed  bool
	users   sync.WaitGroup
	closing context.Context // ends the running kernels
	cancel  context.CancelFunc
}

// Open starts a GPU, or the first of Options.Devices.
func Open(options Options) (*GPU, error) {
	system, err := machine.Open(options)
	if err != nil {
		return nil, err
	}
	m := &shared{system: system}
	m.closing, m.cancel = context.WithCancel(context.Background())
	for _, d := range system.Devices {
		m.gpus = append(m.gpus, &GPU{shared: m, device: d})
	}
	return m.gpus[0], nil
}

// Close stops any running kernels, and releases the memory and modules of all the Devices. Doing so
// twice is harmless.
func (g *GPU) Close() error {
	g.state.Lock()
	closed := g.closed
	g.closed = true
	g.state.Unlock()
	if closed {
		return nil
	}
	g.cancel()
	g.users.Wait()
	return g.system.Close()
}

// use keeps the GPUs open until users.Done.
func (m *shared) use() error {
	m.state.Lock()
	defer m.state.Unlock()
	if m.closed {
		return errGPUClosed
	}
	m.users.Add(1)
	return nil
}

// Devices returns all the GPUs that were opened with g. Each can reach the others' buffers.
func (g *GPU) Devices() []*GPU { return append([]*GPU(nil), g.gpus...) }

// Options returns the options in force, with the defaults filled in.
func (g *GPU) Options() Options { return g.system.Options }

// Description returns the figures of the GPU that is emulated.
func (g *GPU) Description() *timing.GPU { return g.system.GPU }

// Total returns the cost of all launches so far, on all the Devices.
func (g *GPU) Total() Cost { return g.system.Total() }

// Progress returns how many workgroups the running launches have, and how many of them have begun.
func (g *GPU) Progress() (begun, total uint64) { return g.system.Progress() }

// BeginRegion gives the launches that begin from now on, on any of the Devices, detailed timing,
// until the matching EndRegion. With timing off, set Options.WarmCaches or the caches start cold.
func (g *GPU) BeginRegion() { g.system.BeginRegion() }

// EndRegion undoes one BeginRegion.
func (g *GPU) EndRegion() error { return g.system.EndRegion() }

// EvictCaches has the next launch find every cache and TLB empty, as benchmarks arrange by filling a
// large buffer. It takes no simulated time.
func (g *GPU) EvictCaches() { g.device.EvictCaches() }

// takeQueue returns a queue that nothing else is using.
func (g *GPU) takeQueue() (q *device.Queue, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := len(g.idle) - 1; last >= 0 {
		q, g.idle = g.idle[last], g.idle[:last]
	} else if q, err = g.device.NewQueue(); err != nil {
		return nil, err
	}
	return q, nil
}

func (g *GPU) returnQueue(q *device.Queue) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.idle = append(g.idle, q)
}

// transferred advances the simulated time by a copy to or from the host.
func (g *GPU) transferred(way device.Direction, bytes int) {
	g.system.Timeline.NewLane().Do(g.closing, &timeline.Command{Cost: g.device.TransferCost(timing.HostLink, way, uint64(bytes))})
}
