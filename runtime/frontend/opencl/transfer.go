package opencl

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing"
)

// checkAccess is checkMemory for a command that takes no image.
func (q *queue) checkAccess(b *buffer, forbidding uint64) {
	check(b.image == nil, invalidMemObject)
	q.checkMemory(b, forbidding)
}

// checkMemory holds a command to the objects of its queue's context that lack the forbidding flags.
func (q *queue) checkMemory(b *buffer, forbidding uint64) {
	check(b.context == q.context, invalidContext)
	check(b.flags&forbidding == 0, invalidOperation)
}

// transfer returns work that does move, and takes the time of size bytes on a route.
func (q *queue) transfer(route timing.Route, size uint64, move func()) func() status {
	return func() status {
		move()
		q.executing.run.Cost = q.device.TransferCost(route, q.executing.kind.direction(), size)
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

// mapFlags says what a range is mapped for.
type mapFlags uint64

const (
	mapRead mapFlags = 1 << iota
	mapWrite
	mapInvalidate
)

func (f mapFlags) fetches() bool { return f != mapInvalidate }
func (f mapFlags) writes() bool  { return f&(mapWrite|mapInvalidate) != 0 }

// forbidding checks the flags, and returns those of a memory object that rule them out.
func (f mapFlags) forbidding() (flags uint64) {
	check(f <= mapRead|mapWrite || f == mapInvalidate, invalidValue)
	if f&mapRead != 0 {
		flags |= forbidsHostRead
	}
	if f.writes() {
		flags |= forbidsHostWrite
	}
	return flags
}

// mapping is a range that the program has mapped.
type mapping struct {
	addr address
	// writeBack gives the work of unmapping on a queue. It is nil if nothing goes back to the device.
	writeBack func(*queue) func() status
}

// linkTime returns work that takes as long as moving a part of b to or from the host would.
func (q *queue) linkTime(b *buffer, size uint64) func() status {
	if b.flags&(useHostPtr|allocHostPtr) != 0 {
		return nil
	}
	return q.transfer(timing.HostLink, size, func() {})
}

func enqueueMapBuffer(q *queue, b *buffer, blocking boolean, flags mapFlags, offset, size uint64, count uint32, first, out *handle) address {
	forbidding, m := flags.forbidding(), mapping{addr: b.span(offset, size)}
	q.checkAccess(b, forbidding)
	c := command{kind: commandMapBuffer, uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}
	if flags.fetches() {
		c.work = q.linkTime(b, size)
	}
	if flags.writes() {
		m.writeBack = func(q *queue) func() status { return q.linkTime(b, size) }
	}
	q.enqueue(c, out)
	b.mapped = append(b.mapped, m)
	return m.addr
}

func enqueueUnmapMemObject(q *queue, b *buffer, addr address, count uint32, first, out *handle) {
	q.checkMemory(b, 0)
	at := slices.IndexFunc(b.mapped, func(m mapping) bool { return m.addr == addr })
	check(at >= 0, invalidValue)
	c := command{kind: commandUnmapMemObject, uses: []object{b}, after: q.waitList(count, first)}
	if writeBack := b.mapped[at].writeBack; writeBack != nil {
		c.work = writeBack(q)
	}
	b.mapped = slices.Delete(b.mapped, at, at+1)
	q.enqueue(c, out)
}

func enqueueMigrateMemObjects(q *queue, buffers uint32, firstBuffer *handle, flags uint64, count uint32, first, out *handle) {
	const knownFlags = 3
	check(buffers > 0 && flags <= knownFlags, invalidValue)
	for _, h := range list(buffers, firstBuffer, invalidValue) {
		q.checkMemory(lookup[*buffer](h, invalidMemObject), 0)
	}
	q.enqueue(command{kind: commandMigrate, after: q.waitList(count, first)}, out)
}
