package device

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
)

// heapStateSize is what HIP gives its device library's malloc for its books. Zeros are an empty heap.
const heapStateSize = 128 << 10

// deviceHeap is the service.Heap of a GPU.
type deviceHeap struct {
	*Device
	mu    sync.Mutex
	state uint64
}

func (h *deviceHeap) Free(addr uint64) error { return h.System.Free(addr) }

// stateFor returns the address of malloc's books, or zero if k needs none.
func (h *deviceHeap) stateFor(k *loader.Kernel) (addr uint64, err error) {
	if !service.Takes(k, loader.HiddenHeapV1) {
		return 0, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state == 0 {
		h.state, err = h.Alloc(heapStateSize)
	}
	return h.state, err
}

// inTurns lets the queues of a system share a writer.
type inTurns struct {
	mu *sync.Mutex
	w  io.Writer
}

func (t inTurns) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.w.Write(text)
}

func (d *Device) newServer() *service.Server {
	s := d.System
	return &service.Server{
		Space: s.Space, Waves: s.GPU.ComputeUnits * s.GPU.SIMDs * s.GPU.WaveSlots, Heap: &d.heap,
		Stdout: inTurns{&s.printing, s.Options.Stdout}, Stderr: inTurns{&s.printing, s.Options.Stderr},
	}
}

// awaitsHostcall reports whether a wave of the running dispatch has a call to the host under way.
func (q *Queue) awaitsHostcall() bool {
	table := &q.Device.System.Space.Table
	for _, arg := range q.work.Kernel.Info.Args {
		if at := q.plan.Kernarg + uint64(arg.Offset); arg.Kind == loader.HiddenHostcallBuffer {
			r, _ := table.Find(at)
			return r.Holds(at, 8) && service.Unanswered(table, binary.LittleEndian.Uint64(interp.HostBytes(at, 8)))
		}
	}
	return false
}
