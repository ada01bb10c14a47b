//go:build linux

package hsa

import (
	"context"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// queue is an AQL queue. The program writes its ring, and a goroutine processes the packets in order.
type queue struct {
	runtime  *Runtime
	agent    *agent
	timeline *device.Queue
	shared   *abi.Queue
	address  uint64 // of shared
	packets  uint64 // the ring's address
	size     uint64

	onError, errorData uint64
	stop               context.CancelFunc
	stopped            chan struct{}
	work               atomic.Pointer[work]
	nextPacket         float64 // the simulated time before which none can start

	wake      waker
	announced atomic.Uint64 // the write index at the last doorbell
	finished  atomic.Uint64 // the read index, where it outlives the shared one
	mu        sync.Mutex
	// submitted is the host's simulated time at each packet's doorbell. It is twice as long as the
	// ring, since writers take their index before there is room.
	submitted []moment
	unitMask  []uint32
}

func (r *Runtime) queueCreate(agent uint64, size, kind uint32, onError, data uint64, _, _ uint32, out ptr[uint64]) status {
	const cooperative, kernelDispatch = 2, 1
	a := r.agent(agent)
	switch {
	case a == nil:
		return errInvalidAgent
	case out == 0 || bits.OnesCount32(size) != 1 || size > maxQueueSize || kind > cooperative:
		return errInvalidArgument
	case a.device == nil:
		return errQueueCreation
	}
	size = max(size, minQueueSize)
	timeline, err := a.device.NewQueue()
	if err != nil {
		return errOutOfResources
	}
	timeline.Interrupt = r.interrupt
	q := &queue{
		runtime: r, agent: a, timeline: timeline, shared: abi.At[abi.Queue](timeline.Header), size: uint64(size),
		address: timeline.Header, onError: onError, errorData: data, stopped: make(chan struct{}),
		wake: make(waker, 1), submitted: make([]moment, 2*size),
	}
	var doorbell *signal
	if q.packets, err = r.sys.Space.AllocInternal(q.size * abi.PacketSize); err == nil {
		doorbell, err = r.newSignal(0, q)
	}
	if err != nil {
		q.release()
		return errOutOfResources
	}
	for index := range q.size {
		q.header(index).Store(invalidPacket)
	}
	q.shared.Type, q.shared.Features, q.shared.Size, q.shared.ID = kind, kernelDispatch, size, uint64(timeline.ID)
	q.shared.Ring, q.shared.Doorbell = q.packets, doorbell.handle

	var ctx context.Context
	ctx, q.stop = context.WithCancel(r.running)
	q.work.Store(newWork(ctx))
	r.queues.Store(timeline.Header, q)
	go q.process(ctx)
	return out.set(timeline.Header)
}

func (q *queue) release() {
	q.runtime.signalDestroy(q.shared.Doorbell)
	_, _ = q.runtime.sys.Space.Free(q.packets) // fails only if it was never allocated
	q.timeline.Close()
}

// queueDestroy abandons the packets that have not finished.
func (r *Runtime) queueDestroy(address uint64) status {
	value, ok := r.queues.LoadAndDelete(address)
	if !ok {
		return errInvalidQueue
	}
	q := value.(*queue)
	q.halt()
	q.release()
	return success
}

func (q *queue) halt() status {
	q.stop()
	<-q.stopped
	return success
}

func (r *Runtime) withQueue(address uint64, use func(q *queue) status) status {
	value, ok := r.queues.Load(address)
	if !ok {
		return errInvalidQueue
	}
	return use(value.(*queue))
}

func (r *Runtime) queueInactivate(address uint64) status { return r.withQueue(address, (*queue).halt) }

// ring follows a write to the doorbell.
func (q *queue) ring() {
	now := q.runtime.clock.host.get()
	q.mu.Lock()
	if from, to := q.announced.Load(), atomic.LoadUint64(&q.shared.WriteIndex); to > from {
		for index := from; index < min(to, from+2*q.size); index++ {
			q.submittedAt(index).advance(now)
		}
		q.announced.Store(to)
	}
	q.mu.Unlock()
	q.wake.wake()
}

func (q *queue) submittedAt(index uint64) *moment { return &q.submitted[index&(2*q.size-1)] }

func (q *queue) packet(index uint64) uint64 { return q.packets + index&(q.size-1)*abi.PacketSize }

// header returns the first word of a packet, which the program writes last.
func (q *queue) header(index uint64) *atomic.Uint32 { return abi.At[atomic.Uint32](q.packet(index)) }

func (r *Runtime) bindQueueIndices() {
	index := func(queue uint64, offset uintptr) *atomic.Int64 { return abi.At[atomic.Int64](queue + uint64(offset)) }
	const read, write = unsafe.Offsetof(abi.Queue{}.ReadIndex), unsafe.Offsetof(abi.Queue{}.WriteIndex)
	for name, f := range map[string]func(a *Args) int64{
		"load_read":   func(a *Args) int64 { return index(a[0], read).Load() },
		"store_read":  func(a *Args) int64 { return index(a[0], read).Swap(int64(a[1])) },
		"load_write":  func(a *Args) int64 { return index(a[0], write).Load() },
		"store_write": func(a *Args) int64 { return index(a[0], write).Swap(int64(a[1])) },
		"add_write":   func(a *Args) int64 { return index(a[0], write).Add(int64(a[1])) - int64(a[1]) },
		"cas_write":   func(a *Args) int64 { return compareAndSwap(index(a[0], write), int64(a[1]), int64(a[2])) },
	} {
		r.bindOrders("queue_"+name+"_index", func(a *Args) uint64 { return uint64(f(a)) })
	}
}

// setPriority has nothing to change: no queue waits for another's turn.
func (r *Runtime) setPriority(address uint64, priority uint32) status {
	const highest = 2
	if priority > highest {
		return errInvalidArgument
	}
	return r.withQueue(address, func(*queue) status { return success })
}

func (r *Runtime) setUnitMask(address uint64, count uint32, mask ptr[uint32]) status {
	if count%32 != 0 || count > 0 && mask == 0 {
		return errInvalidArgument
	}
	return r.withQueue(address, func(q *queue) status {
		r.sayOnce("compute unit masks do not change the simulated time")
		q.mu.Lock()
		defer q.mu.Unlock()
		q.unitMask = slices.Clone(mask.slice(uint64(count / 32)))
		return success
	})
}

func (r *Runtime) unitMask(address uint64, count uint32, out ptr[uint32]) status {
	if count == 0 || count%32 != 0 || out == 0 {
		return errInvalidArgument
	}
	return r.withQueue(address, func(q *queue) status {
		q.mu.Lock()
		defer q.mu.Unlock()
		mask := out.slice(uint64(count / 32))
		clear(mask)
		if copy(mask, q.unitMask) == 0 {
			for unit := range min(int(count), r.sys.GPU.ComputeUnits) {
				mask[unit/32] |= 1 << (unit % 32)
			}
		}
		return success
	})
}

func (r *Runtime) queueInfo(address uint64, which uint32, out attribute) status {
	return r.withQueue(address, func(q *queue) status {
		return attributes{0: q.agent.handle, 1: q.shared.Doorbell}.get(which, out)
	})
}

// enableProfiling only sets the queue's flag: packets are always timed.
func (r *Runtime) enableProfiling(address uint64, enable int32) status {
	const profiling = 1 << 3
	return r.withQueue(address, func(q *queue) status {
		if q.shared.Properties &^= profiling; enable != 0 {
			q.shared.Properties |= profiling
		}
		return success
	})
}
