package device

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// Queue runs commands one after another. Its methods are for one goroutine at a time. Called from the Run of a
// command in its Lane, they execute that command. Otherwise they are one of their own, and return at its end.
type Queue struct {
	Device *Device
	ID     int
	Lane   *timeline.Lane
	// Placement holds for the kernels that are executed from now on.
	Placement Placement
	// Header is the address of the abi.Queue that kernels see.
	Header uint64
	// Interrupt, if set, is called when a wave sends the host an interrupt.
	Interrupt func()
	// Services serves the kernels of Launch and Replay. Those of packets have their own language runtime.
	Services *service.Server

	untimed    float64 // with timing off, where the regions of interest have come to
	dispatches uint64
	plan       abi.Plan
	work       Work
	kernarg    interp.Range // for Launch
	borrowed   []interp.Range
	places     []interp.Range // where timing sees them
}

// NewQueue returns an empty queue.
func (d *Device) NewQueue() (*Queue, error) {
	s := d.System
	header, err := s.Space.AllocInternal(abi.QueueSize + abi.PacketSize)
	if err != nil {
		return nil, err
	}
	abi.At[abi.Queue](header).Init(s.GPU.ComputeUnits, s.GPU.SIMDs*s.GPU.WaveSlots)
	return &Queue{Device: d, ID: int(s.queues.Add(1) - 1), Lane: s.Timeline.NewLane(), Header: header, Services: d.newServer()}, nil
}

// Close releases the queue.
func (q *Queue) Close() {
	for _, addr := range []uint64{q.Header, q.kernarg.Start} {
		_, _ = q.Device.System.Space.Free(addr) // fails only for what was never allocated
	}
	q.Header, q.kernarg = 0, interp.Range{}
	q.Services.Close()
}

// Start returns the simulated time at which the command that is being executed begins, unless others hold it up.
func (q *Queue) Start() float64 {
	if !q.Device.System.Timed() {
		return q.untimed
	}
	return q.Lane.Executing().Expected
}

// Direction says which way a copy crosses the link to the host.
type Direction bool

// The directions.
const (
	ToDevice Direction = false
	ToHost   Direction = true
)

// TransferCost returns that of a copy or fill which involves no other GPU.
func (d *Device) TransferCost(route timing.Route, way Direction, bytes uint64) timeline.Cost {
	switch {
	case route != timing.HostLink:
		return d.System.CopyCost(route, bytes, d, d)
	case way == ToHost:
		return d.System.CopyCost(route, bytes, nil, d)
	}
	return d.System.CopyCost(route, bytes, d, nil)
}
