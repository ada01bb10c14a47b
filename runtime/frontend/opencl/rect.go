package opencl

import (
	"cmp"
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing"
)

// triple is an origin or a region: bytes, rows and slices.
type triple = [3]uint64

// rect is one side of a rectangular copy.
type rect struct {
	start                address
	rowPitch, slicePitch uint64
	region               triple
}

// newRect checks a rectangle in the size bytes at base.
func newRect(base address, size uint64, origin, region *triple, rowPitch, slicePitch uint64) rect {
	check(base != 0 && origin != nil && region != nil && min(region[0], region[1], region[2]) > 0, invalidValue)
	r := rect{rowPitch: cmp.Or(rowPitch, region[0]), region: *region}
	slice := mulAdd(region[1], r.rowPitch, 0)
	r.slicePitch = cmp.Or(slicePitch, slice)
	check(r.rowPitch >= region[0] && r.slicePitch >= slice, invalidValue)
	offset := r.offset(*origin)
	extent := r.offset(triple{region[0], region[1] - 1, region[2] - 1})
	check(offset <= size && extent <= size-offset, invalidValue)
	r.start = base + offset
	return r
}

func mulAdd(a, b, c uint64) uint64 {
	high, low := bits.Mul64(a, b)
	sum, carry := bits.Add64(low, c, 0)
	check(high == 0 && carry == 0, invalidValue)
	return sum
}

func (r *rect) offset(at triple) uint64 {
	return mulAdd(at[2], r.slicePitch, mulAdd(at[1], r.rowPitch, at[0]))
}

func (r *rect) rows() uint64 { return r.region[1] * r.region[2] }

// row returns the address of a row. Rows are in rising order, and disjoint.
func (r *rect) row(n uint64) address {
	return r.start + n/r.region[1]*r.slicePitch + n%r.region[1]*r.rowPitch
}

func (r *rect) overlaps(other *rect) bool {
	width := r.region[0]
	for i, j := uint64(0), uint64(0); i < r.rows() && j < r.rows(); {
		switch a, b := r.row(i), other.row(j); {
		case a+width <= b:
			i++
		case b+width <= a:
			j++
		default:
			return true
		}
	}
	return false
}

func (q *queue) copyRect(route timing.Route, to, from rect) func() status {
	width := to.region[0]
	return q.transfer(route, width*to.rows(), func() {
		for n := range to.rows() {
			copy(interp.HostBytes(to.row(n), width), interp.HostBytes(from.row(n), width))
		}
	})
}

func enqueueReadBufferRect(q *queue, b *buffer, blocking boolean, origin, hostOrigin, region *triple,
	rowPitch, slicePitch, hostRowPitch, hostSlicePitch uint64, ptr address, count uint32, first, out *handle) {
	q.checkAccess(b, forbidsHostRead)
	from := newRect(b.addr, b.size, origin, region, rowPitch, slicePitch)
	to := newRect(ptr, -ptr, hostOrigin, region, hostRowPitch, hostSlicePitch)
	q.enqueue(command{kind: commandReadBufferRect, work: q.copyRect(timing.HostLink, to, from),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
}

func enqueueWriteBufferRect(q *queue, b *buffer, blocking boolean, origin, hostOrigin, region *triple,
	rowPitch, slicePitch, hostRowPitch, hostSlicePitch uint64, ptr address, count uint32, first, out *handle) {
	q.checkAccess(b, forbidsHostWrite)
	to := newRect(b.addr, b.size, origin, region, rowPitch, slicePitch)
	from := newRect(ptr, -ptr, hostOrigin, region, hostRowPitch, hostSlicePitch)
	q.enqueue(command{kind: commandWriteBufferRect, work: q.copyRect(timing.HostLink, to, from),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
}

func enqueueCopyBufferRect(q *queue, src, dst *buffer, srcOrigin, dstOrigin, region *triple,
	srcRowPitch, srcSlicePitch, dstRowPitch, dstSlicePitch uint64, count uint32, first, out *handle) {
	q.checkAccess(src, 0)
	q.checkAccess(dst, 0)
	from := newRect(src.addr, src.size, srcOrigin, region, srcRowPitch, srcSlicePitch)
	to := newRect(dst.addr, dst.size, dstOrigin, region, dstRowPitch, dstSlicePitch)
	check(src != dst || from.rowPitch == to.rowPitch || from.slicePitch == to.slicePitch, invalidValue)
	after := q.waitList(count, first)
	check(!from.overlaps(&to), memCopyOverlap)
	q.enqueue(command{kind: commandCopyBufferRect, work: q.copyRect(timing.InDevice, to, from),
		uses: []object{src, dst}, after: after}, out)
}
