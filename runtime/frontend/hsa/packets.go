//go:build linux

package hsa

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/spin"
)

// The types of packet, beside abi.DispatchPacket.
const (
	vendorPacket  = 0
	invalidPacket = 1
	barrierAnd    = 3
	barrierOr     = 5

	barrierValueFormat = 2 // of a vendor packet
)

// barrierPacket has the layout of hsa_barrier_and_packet_t and hsa_barrier_or_packet_t.
type barrierPacket struct {
	_     uint64
	after [5]uint64
}

// valuePacket has the layout of hsa_amd_barrier_value_packet_t.
type valuePacket struct {
	_           uint64
	signal      uint64
	value, mask int64
	relation    relation
}

var errPacket = errors.New("malformed AQL packet")

// process is the life of a queue's goroutine. After an error the queue stays halted, as on hardware.
func (q *queue) process(ctx context.Context) {
	var err error
	for index := uint64(0); err == nil; index++ {
		if err = q.await(ctx, index); err == nil {
			err = q.execute(index)
		}
	}
	close(q.stopped) // first, since the program's callback may destroy the queue
	if ctx.Err() == nil {
		q.fail(err)
	}
}

func (q *queue) await(ctx context.Context, index uint64) error {
	ready := func() bool { return index < q.announced.Load() && uint8(q.header(index).Load()) != invalidPacket }
	for !spin.Until(ready) {
		select {
		case <-q.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// execute runs one packet to its end, which satisfies any barrier bit and fence.
func (q *queue) execute(index uint64) (err error) {
	r, timeline, packet, work := q.runtime, q.timeline, q.packet(index), q.work.Load()
	timeline.WaitUntil(max(q.submittedAt(index).get(), q.nextPacket))
	completion := r.signal(abi.At[abi.Packet](packet).Completion)
	start := r.clock.now(timeline.Now())

	if header := q.header(index).Load(); uint8(header) == abi.DispatchPacket {
		if r.clock.simulated {
			q.nextPacket = start + r.sys.GPU.IntervalSeconds()
		}
		err = q.dispatch(work.ctx, packet)
	} else {
		var at float64
		at, err = q.barrier(work.ctx, header, packet)
		timeline.WaitUntil(at)
		start = r.clock.now(timeline.Now())
		if completion != nil && r.clock.simulated {
			timeline.WaitUntil(start + r.sys.GPU.MarkerSeconds())
		}
	}
	if err != nil && !r.abandoned(work, err) {
		return err
	}

	q.header(index).Store(invalidPacket)
	atomic.StoreUint64(&q.shared.ReadIndex, index+1)
	if completion != nil {
		r.complete(completion, start, r.clock.now(timeline.Now()))
	}
	q.finished.Store(index + 1)
	return nil
}

func (q *queue) dispatch(ctx context.Context, address uint64) error {
	r, packet := q.runtime, abi.At[abi.Packet](address)
	kernel := r.sys.KernelAt(packet.Object)
	if kernel == nil {
		return fmt.Errorf("%w: no loaded kernel is at %#x", errPacket, packet.Object)
	}
	if min(packet.Grid[0], packet.Grid[1], packet.Grid[2]) == 0 {
		return nil
	}
	r.sweepShared()
	rec, err := q.timeline.Dispatch(ctx, kernel, address)
	r.warnOfOverrun(&rec)
	if errors.Is(err, device.ErrClosed) {
		return nil // the program has unloaded the code
	}
	return err
}

// barrier waits as a barrier packet says, and returns the simulated time at which it may end.
func (q *queue) barrier(ctx context.Context, header uint32, packet uint64) (float64, error) {
	r := q.runtime
	var room [len(barrierPacket{}.after)]condition
	conditions := room[:0]
	switch kind := uint8(header); {
	case kind == barrierAnd || kind == barrierOr:
		for _, handle := range abi.At[barrierPacket](packet).after {
			if s := r.signal(handle); s != nil {
				conditions = append(conditions, finished(s))
			}
		}
	case kind == vendorPacket && uint8(header>>16) == barrierValueFormat:
		p := abi.At[valuePacket](packet)
		if s := r.signal(p.signal); s != nil {
			conditions = append(conditions, condition{s, p.relation, p.value, p.mask})
		}
	default:
		return 0, fmt.Errorf("%w: its header is %#x", errPacket, header)
	}
	if uint8(header) == barrierOr && len(conditions) > 0 {
		index := r.deviceWait(ctx, conditions)
		if index < 0 {
			return 0, ctx.Err()
		}
		return conditions[index].signal.at.get(), nil
	}
	at, _ := r.awaitAll(ctx, conditions)
	return at, ctx.Err()
}
