//go:build linux

package hsa

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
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

var (
	errPacket   = errors.New("malformed AQL packet")
	errNoKernel = errors.New("no loaded kernel is at the address in an AQL packet")
)

// packet is one that has been read from a queue's ring.
type packet struct {
	command
	queue     *queue
	index     uint64
	work      *work
	placement device.Placement
}

// submit puts a packet on the timeline. Each runs to its end before the next, which satisfies any barrier bit and fence.
func (q *queue) submit(index uint64, header uint32) {
	r := q.runtime
	p := &packet{queue: q, index: index, work: q.work.Load(), placement: q.placement}
	p.completion, p.Done = r.signal(abi.At[abi.Packet](q.packet(index)).Completion), p.retire
	if uint8(header) == abi.DispatchPacket {
		p.Kernel, p.Run, p.Gap = true, p.run, r.sys.GPU.IntervalSeconds()
	} else if err := p.readBarrier(header); err != nil {
		p.Run = func() { q.stopFor(err) }
	}
	p.prepare(r)
	q.gpu.Lane.Submit(&p.Command)
}

func (p *packet) run() {
	q := p.queue
	q.gpu.Placement = p.placement
	if err := q.dispatch(p.work.ctx, q.packet(p.index)); err != nil && !q.runtime.abandoned(p.work, err) {
		q.stopFor(err)
	}
}

func (p *packet) retire() {
	q := p.queue
	if !p.Dropped {
		q.header(p.index).Store(invalidPacket)
		atomic.StoreUint64(&q.shared.ReadIndex, p.index+1)
	}
	p.complete()
	q.finished.Add(1)
}

func (q *queue) dispatch(ctx context.Context, address uint64) error {
	r, packet := q.runtime, abi.At[abi.Packet](address)
	kernel := r.sys.KernelAt(packet.Object)
	if kernel == nil {
		return fmt.Errorf("%w: %#x", errNoKernel, packet.Object)
	}
	if min(packet.Grid[0], packet.Grid[1], packet.Grid[2]) == 0 {
		return nil
	}
	r.sweepShared()
	rec, err := q.gpu.Dispatch(ctx, kernel, address)
	r.warnOfOverrun(&rec)
	if errors.Is(err, device.ErrClosed) {
		return nil // the program has unloaded the code
	}
	return err
}

// readBarrier has the packet wait as a barrier says.
func (p *packet) readBarrier(header uint32) error {
	r, address := p.queue.runtime, p.queue.packet(p.index)
	switch kind := uint8(header); {
	case kind == barrierAnd || kind == barrierOr:
		for _, handle := range abi.At[barrierPacket](address).after {
			if s := r.signal(handle); s != nil {
				p.conditions = append(p.conditions, finished(s))
			}
		}
		p.anyOne = kind == barrierOr
	case kind == vendorPacket && uint8(header>>16) == barrierValueFormat:
		value := abi.At[valuePacket](address)
		if s := r.signal(value.signal); s != nil {
			p.conditions = append(p.conditions, condition{s, value.relation, value.value, value.mask})
		}
	default:
		return fmt.Errorf("%w: its header is %#x", errPacket, header)
	}
	if p.conditions != nil {
		p.Ready = func() bool { return p.conditionsMet() || p.work.ctx.Err() != nil }
	}
	if p.completion != nil {
		p.Cost.Seconds = r.sys.GPU.MarkerSeconds()
	}
	return nil
}
