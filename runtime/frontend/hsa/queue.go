//go:build linux

package hsa

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// queue is an AQL queue. The program writes its ring, and each doorbell puts the new packets on the timeline.
type queue struct {
	runtime *Runtime
	agent   *agent
	gpu     *device.Queue
	shared  *abi.Queue
	address uint64 // of shared
	packets uint64 // the ring's address
	size    uint64

	onError, errorData uint64
	running            context.Context
	stop               context.CancelFunc
	work               atomic.Pointer[work]

	submitted, finished atomic.Uint64 // counts of packets; finished includes those that were dropped
	mu                  sync.Mutex    // held while packets are submitted
	halted              bool
	unitMask            []uint32
	placement           device.Placement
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
	gpu, err := a.device.NewQueue()
	if err != nil {
		return errOutOfResources
	}
	gpu.Interrupt = r.interrupt
	q := &queue{
		runtime: r, agent: a, gpu: gpu, shared: abi.At[abi.Queue](gpu.Header), size: uint64(size),
		address: gpu.Header, onError: onError, errorData: data,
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
	q.shared.Type, q.shared.Features, q.shared.Size, q.shared.ID = kind, kernelDispatch, size, uint64(gpu.ID)
	q.shared.Ring, q.shared.Doorbell = q.packets, doorbell.handle

	q.running, q.stop = context.WithCancel(r.running)
	q.work.Store(newWork(q.running))
	r.queues.Store(gpu.Header, q)
	return out.set(gpu.Header)
}

func (q *queue) release() {
	q.runtime.signalDestroy(q.shared.Doorbell)
	_, _ = q.runtime.sys.Space.Free(q.packets) // fails only if it was never allocated
	q.gpu.Close()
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
	q.drop(true)
	q.stop()
	for q.finished.Load() < q.submitted.Load() {
		time.Sleep(settlePoll)
	}
	return success
}

func (q *queue) drop(executedToo bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.halted = true
	q.gpu.Lane.Drop(executedToo)
}

// stopFor halts the queue at the packet that is being executed, as hardware does after an error.
func (q *queue) stopFor(err error) {
	if q.drop(false); q.running.Err() == nil {
		go q.fail(err) // not here, since the program's callback may destroy the queue
	}
}

func (r *Runtime) withQueue(address uint64, use func(q *queue) status) status {
	value, ok := r.queues.Load(address)
	if !ok {
		return errInvalidQueue
	}
	return use(value.(*queue))
}

func (r *Runtime) queueInactivate(address uint64) status { return r.withQueue(address, (*queue).halt) }

// ring follows a write to the doorbell. Writers take their index before there is room, and then fill in the packet.
func (q *queue) ring() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for index := q.submitted.Load(); !q.halted && index < atomic.LoadUint64(&q.shared.WriteIndex); index++ {
		if index >= atomic.LoadUint64(&q.shared.ReadIndex)+q.size {
			return
		}
		header := q.header(index).Load()
		if uint8(header) == invalidPacket {
			return
		}
		q.submitted.Store(index + 1)
		q.submit(index, header)
	}
}

// readIndex is how a writer waits for room. It lets time pass if the ring is full.
func (r *Runtime) readIndex(address uint64) int64 {
	shared := abi.At[abi.Queue](address)
	read := atomic.LoadUint64(&shared.ReadIndex)
	if atomic.LoadUint64(&shared.WriteIndex)-read+1 >= uint64(shared.Size) {
		r.sys.Timeline.RunFor(math.Inf(1), func() bool { return atomic.LoadUint64(&shared.ReadIndex) != read })
	}
	return int64(atomic.LoadUint64(&shared.ReadIndex))
}

func (q *queue) packet(index uint64) uint64 { return q.packets + index&(q.size-1)*abi.PacketSize }

// header returns the first word of a packet, which the program writes last.
func (q *queue) header(index uint64) *atomic.Uint32 { return abi.At[atomic.Uint32](q.packet(index)) }

func (r *Runtime) bindQueueIndices() {
	index := func(queue uint64, offset uintptr) *atomic.Int64 { return abi.At[atomic.Int64](queue + uint64(offset)) }
	const read, write = unsafe.Offsetof(abi.Queue{}.ReadIndex), unsafe.Offsetof(abi.Queue{}.WriteIndex)
	for name, f := range map[string]func(a *Args) int64{
		"load_read":   func(a *Args) int64 { return r.readIndex(a[0]) },
		"store_read":  func(a *Args) int64 { return index(a[0], read).Swap(int64(a[1])) },
		"load_write":  func(a *Args) int64 { return index(a[0], write).Load() },
		"store_write": func(a *Args) int64 { return index(a[0], write).Swap(int64(a[1])) },
		"add_write":   func(a *Args) int64 { return index(a[0], write).Add(int64(a[1])) - int64(a[1]) },
		"cas_write":   func(a *Args) int64 { return compareAndSwap(index(a[0], write), int64(a[1]), int64(a[2])) },
	} {
		r.bindOrders("queue_"+name+"_index", func(a *Args) uint64 { return uint64(f(a)) })
	}
}

func (r *Runtime) setPriority(address uint64, priority uint32) status {
	const normal, highest = 1, 2
	if priority > highest {
		return errInvalidArgument
	}
	return r.withQueue(address, func(q *queue) status {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.placement.Priority = int(priority) - normal
		return success
	})
}

func (r *Runtime) setUnitMask(address uint64, count uint32, mask ptr[uint32]) status {
	if count%32 != 0 || count > 0 && mask == 0 {
		return errInvalidArgument
	}
	return r.withQueue(address, func(q *queue) status {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.unitMask = slices.Clone(mask.slice(uint64(count / 32)))
		q.placement.Units = r.sys.UnitsOf(q.unitMask)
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
