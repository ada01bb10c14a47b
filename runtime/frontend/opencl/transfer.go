package opencl

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing"
)

// checkAccess holds a command to the buffers of its queue's context that lack the forbidding flags.
func (q *queue) checkAccess(b *buffer, forbidding uint64) {
	check(b.context == q.context, invalidContext)
	check(b.flags&forbidding == 0, invalidOperation)
}

// transfer returns work that does move, and takes the time of size bytes on a route.
func (q *queue) transfer(route timing.Route, size uint64, move func()) func() status {
	return func() status {
		move()
		q.gpu.Transfer(route, size)
		return complete
	}
}

func (q *queue) copyBytes(route timing.Route, to, from address, size uint64) func() status {
	return q.transfer(route, size, func() { copy(interp.HostBytes(to, size), interp.HostBytes(from, size)) })
}

func enqueueReadBuffer(q *queue, b *buffer, blocking boolean, offset, size uint64, to address, count uint32, first, out *handle) {
	q.checkAccess(b, forbidsHostRead)
	check(to != 0, invalidValue)
	q.enqueue(command{kind: commandReadBuffer, work: q.copyBytes(timing.HostLink, to, b.span(offset, size), size),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
}

func enqueueWriteBuffer(q *queue, b *buffer, blocking boolean, offset, size uint64, from address, count uint32, first, out *handle) {
	q.checkAccess(b, forbidsHostWrite)
	check(from != 0, invalidValue)
	q.enqueue(command{kind: commandWriteBuffer, work: q.copyBytes(timing.HostLink, b.span(offset, size), from, size),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
}

func enqueueCopyBuffer(q *queue, src, dst *buffer, srcOffset, dstOffset, size uint64, count uint32, first, out *handle) {
	q.checkAccess(src, 0)
	q.checkAccess(dst, 0)
	from, to := src.span(srcOffset, size), dst.span(dstOffset, size)
	after := q.waitList(count, first)
	check(from+size <= to || to+size <= from, memCopyOverlap)
	q.enqueue(command{kind: commandCopyBuffer, work: q.copyBytes(timing.InDevice, to, from, size),
		uses: []object{src, dst}, after: after}, out)
}

func enqueueFillBuffer(q *queue, b *buffer, patternAt address, patternSize, offset, size uint64, count uint32, first, out *handle) {
	q.checkAccess(b, 0)
	check(patternAt != 0 && bits.OnesCount64(patternSize) == 1 && patternSize <= subBufferAlign, invalidValue)
	check(offset%patternSize == 0 && size%patternSize == 0, invalidValue)
	check(offset <= b.size && size <= b.size-offset, invalidValue)
	pattern, bytes := slices.Clone(interp.HostBytes(patternAt, patternSize)), interp.HostBytes(b.addr+offset, size)
	fill := func() {
		const cached = 16 << 10 // the most that is copied at once, so that its source stays in L1
		for filled := copy(bytes, pattern); filled < len(bytes); {
			filled += copy(bytes[filled:], bytes[:min(filled, cached)])
		}
	}
	q.enqueue(command{kind: commandFillBuffer, work: q.transfer(timing.Fill, size, fill),
		uses: []object{b}, after: q.waitList(count, first)}, out)
}

// The flags of a mapping.
const (
	mapRead       = 1 << 0
	mapWrite      = 1 << 1
	mapInvalidate = 1 << 2
)

// mapping is a range that the program has mapped.
type mapping struct {
	addr    address
	written uint64 // the bytes that go back to the device
}

// linkTime returns work that takes as long as moving a part of b to or from the host would.
func (q *queue) linkTime(b *buffer, size uint64) func() status {
	if size == 0 || b.flags&(useHostPtr|allocHostPtr) != 0 {
		return nil
	}
	return q.transfer(timing.HostLink, size, func() {})
}

func enqueueMapBuffer(q *queue, b *buffer, blocking boolean, flags, offset, size uint64, count uint32, first, out *handle) address {
	check(flags <= mapRead|mapWrite || flags == mapInvalidate, invalidValue)
	var forbidding, read uint64
	m := mapping{addr: b.span(offset, size)}
	if flags&mapRead != 0 {
		forbidding |= forbidsHostRead
	}
	if flags&(mapWrite|mapInvalidate) != 0 {
		forbidding, m.written = forbidding|forbidsHostWrite, size
	}
	if flags != mapInvalidate {
		read = size
	}
	q.checkAccess(b, forbidding)
	q.enqueue(command{kind: commandMapBuffer, work: q.linkTime(b, read),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
	b.mapped = append(b.mapped, m)
	return m.addr
}

func enqueueUnmapMemObject(q *queue, b *buffer, addr address, count uint32, first, out *handle) {
	q.checkAccess(b, 0)
	at := slices.IndexFunc(b.mapped, func(m mapping) bool { return m.addr == addr })
	check(at >= 0, invalidValue)
	c := command{kind: commandUnmapMemObject, work: q.linkTime(b, b.mapped[at].written),
		uses: []object{b}, after: q.waitList(count, first)}
	b.mapped = slices.Delete(b.mapped, at, at+1)
	q.enqueue(c, out)
}

func enqueueMigrateMemObjects(q *queue, buffers uint32, firstBuffer *handle, flags uint64, count uint32, first, out *handle) {
	const knownFlags = 3
	check(buffers > 0 && flags <= knownFlags, invalidValue)
	for _, h := range list(buffers, firstBuffer, invalidValue) {
		q.checkAccess(lookup[*buffer](h, invalidMemObject), 0)
	}
	q.enqueue(command{kind: commandMigrate, after: q.waitList(count, first)}, out)
}
