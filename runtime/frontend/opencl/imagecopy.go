package opencl

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/runtime/internal/texture"
	"github.com/wavejit/wavejit/timing"
)

// texels checks a command's access to a region of an image.
func (q *queue) texels(b *buffer, forbidding uint64, origin, region *triple) texture.Box {
	im := b.asImage()
	q.checkMemory(b, forbidding)
	box, inside := im.Part(required(origin), required(region))
	check(inside, invalidValue)
	return box
}

// hostTexels returns the program's side of a read or a write.
func (im *image) hostTexels(box texture.Box, rowPitch, slicePitch uint64, ptr address) texture.Box {
	check(ptr != 0, invalidValue)
	rowPitch, slicePitch = im.hostPitches(box, rowPitch, slicePitch, invalidValue)
	return box.Rows(ptr, rowPitch, slicePitch)
}

// bufferTexels returns as many texels as box has, with no padding.
func (q *queue) bufferTexels(b *buffer, offset uint64, box texture.Box) texture.Box {
	q.checkAccess(b, 0)
	return box.Rows(b.span(offset, box.Bytes()), box.RowBytes(), box.RowBytes()*box.Size[1])
}

func (q *queue) copyTexels(route timing.Route, to, from texture.Box) func() status {
	return q.transfer(route, to.Bytes(), func() { texture.Copy(to, from) })
}

func enqueueReadImage(q *queue, b *buffer, blocking boolean, origin, region *triple, rowPitch, slicePitch uint64, ptr address,
	count uint32, first, out *handle) {
	from := q.texels(b, forbidsHostRead, origin, region)
	q.enqueue(command{kind: commandReadImage, work: q.copyTexels(timing.HostLink, b.image.hostTexels(from, rowPitch, slicePitch, ptr), from),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
}

func enqueueWriteImage(q *queue, b *buffer, blocking boolean, origin, region *triple, rowPitch, slicePitch uint64, ptr address,
	count uint32, first, out *handle) {
	to := q.texels(b, forbidsHostWrite, origin, region)
	q.enqueue(command{kind: commandWriteImage, work: q.copyTexels(timing.HostLink, to, b.image.hostTexels(to, rowPitch, slicePitch, ptr)),
		uses: []object{b}, after: q.waitList(count, first), blocking: blocking != 0}, out)
}

func enqueueCopyImage(q *queue, src, dst *buffer, srcOrigin, dstOrigin, region *triple, count uint32, first, out *handle) {
	from, to := q.texels(src, 0, srcOrigin, region), q.texels(dst, 0, dstOrigin, region)
	check(src.image.format == dst.image.format, imageFormatMismatch)
	after := q.waitList(count, first)
	check(src != dst || !from.Overlaps(to), memCopyOverlap)
	q.enqueue(command{kind: commandCopyImage, work: q.copyTexels(timing.InDevice, to, from), uses: []object{src, dst}, after: after}, out)
}

func enqueueCopyImageToBuffer(q *queue, src, dst *buffer, origin, region *triple, offset uint64, count uint32, first, out *handle) {
	from := q.texels(src, 0, origin, region)
	check(src.parent != dst, invalidMemObject)
	q.enqueue(command{kind: commandCopyImageToBuffer, work: q.copyTexels(timing.InDevice, q.bufferTexels(dst, offset, from), from),
		uses: []object{src, dst}, after: q.waitList(count, first)}, out)
}

func enqueueCopyBufferToImage(q *queue, src, dst *buffer, offset uint64, origin, region *triple, count uint32, first, out *handle) {
	to := q.texels(dst, 0, origin, region)
	check(dst.parent != src, invalidMemObject)
	q.enqueue(command{kind: commandCopyBufferToImage, work: q.copyTexels(timing.InDevice, to, q.bufferTexels(src, offset, to)),
		uses: []object{src, dst}, after: q.waitList(count, first)}, out)
}

func enqueueFillImage(q *queue, b *buffer, colour *[4]uint32, origin, region *triple, count uint32, first, out *handle) {
	box := q.texels(b, 0, origin, region)
	texel := b.image.Encode(required(colour))
	q.enqueue(command{kind: commandFillImage, work: q.transfer(timing.Fill, box.Bytes(), func() { texture.Fill(box, texel) }),
		uses: []object{b}, after: q.waitList(count, first)}, out)
}

func enqueueMapImage(q *queue, b *buffer, blocking boolean, flags mapFlags, origin, region *triple, rowPitchOut, slicePitchOut *uint64,
	count uint32, first, out *handle) address {
	im, box := b.image, q.texels(b, flags.forbidding(), origin, region)
	check(rowPitchOut != nil && (slicePitchOut != nil || !im.isLayered()), invalidValue)
	after := q.waitList(count, first)
	if im.hostRows == 0 {
		var err error
		im.shadow, err = unix.Mmap(-1, 0, int(b.size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		check(err == nil, mapFailure)
		im.hostRows = address(uintptr(unsafe.Pointer(&im.shadow[0])))
	}
	addr := im.hostRows + box.Origin[0]*im.Format.TexelBytes() + box.Origin[1]*im.rowPitch + box.Origin[2]*im.slicePitch
	rows := box.Rows(addr, im.rowPitch, im.slicePitch)
	move := func(q *queue, to, from texture.Box) func() status {
		if b.parent != nil {
			return q.linkTime(b, box.Bytes())
		}
		return q.copyTexels(timing.HostLink, to, from)
	}
	c, m := command{kind: commandMapImage, uses: []object{b}, after: after, blocking: blocking != 0}, mapping{addr: addr}
	if flags.fetches() {
		c.work = move(q, rows, box)
	}
	if flags.writes() {
		m.writeBack = func(q *queue) func() status { return move(q, box, rows) }
	}
	store(rowPitchOut, im.rowPitch)
	store(slicePitchOut, im.reportedSlicePitch())
	q.enqueue(c, out)
	b.mapped = append(b.mapped, m)
	return addr
}
