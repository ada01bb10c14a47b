package device

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
	"github.com/wavejit/wavejit/timing"
)

// Queue runs commands one after another, and keeps their simulated timeline. Its methods return
// when their command is done, and are for one goroutine at a time. Queues run side by side.
type Queue struct {
	Device *Device
	ID     int
	// Header is the address of the abi.Queue that kernels see.
	Header uint64
	// Interrupt, if set, is called when a wave sends the host an interrupt.
	Interrupt func()
	// Services serves the kernels of Launch and Replay. Those of packets have their own language runtime.
	Services *service.Server

	now        float64
	dispatches uint64
	plan       abi.Plan
	work       Work
	kernarg    interp.Range // for Launch
	borrowed   []interp.Range
	places     []interp.Range // where timing sees them
}

// NewQueue returns a queue whose timeline is at zero.
func (d *Device) NewQueue() (*Queue, error) {
	s := d.System
	header, err := s.Space.AllocInternal(abi.QueueSize + abi.PacketSize)
	if err != nil {
		return nil, err
	}
	abi.At[abi.Queue](header).Init(s.GPU.ComputeUnits, s.GPU.SIMDs*s.GPU.WaveSlots)
	return &Queue{Device: d, ID: int(s.queues.Add(1) - 1), Header: header, Services: d.newServer()}, nil
}

// Close releases the queue.
func (q *Queue) Close() {
	for _, addr := range []uint64{q.Header, q.kernarg.Start} {
		_, _ = q.Device.System.Space.Free(addr) // fails only for what was never allocated
	}
	q.Header, q.kernarg = 0, interp.Range{}
	q.Services.Close()
}

// Now returns the simulated time, in seconds, at which the last command ended.
func (q *Queue) Now() float64 { return q.now }

// WaitUntil holds the next command back until a simulated time.
func (q *Queue) WaitUntil(seconds float64) { q.now = max(q.now, seconds) }

// Transfer advances the timeline by a copy or fill that the caller has made.
func (q *Queue) Transfer(route timing.Route, bytes uint64) {
	if s := q.Device.System; s.Timed() {
		q.now += s.GPU.CopySeconds(route, bytes)
	}
}
