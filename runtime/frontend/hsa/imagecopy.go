//go:build linux

package hsa

import (
	"github.com/wavejit/wavejit/runtime/internal/texture"
	"github.com/wavejit/wavejit/timing"
)

// imageRegion has the layout of hsa_ext_image_region_t.
type imageRegion struct{ offset, extent [3]uint32 }

// imagePart is a region of an image that lies within it.
type imagePart struct {
	image *texture.Image
	gpu   *agent
	texture.Box
}

func (r *Runtime) imagePart(agent, handle uint64, region *imageRegion) (part imagePart, s status) {
	widen := func(p [3]uint32) texture.Point { return texture.Point{uint64(p[0]), uint64(p[1]), uint64(p[2])} }
	var ok bool
	if part.gpu = r.gpu(agent); part.gpu == nil {
		return part, errInvalidAgent
	}
	if part.image, ok = texture.Published[*texture.Image](r.sys, handle); !ok || region == nil {
		return part, errInvalidArgument
	}
	if part.Box, ok = part.image.Part(widen(region.offset), widen(region.extent)); !ok || !r.exists(part.image.Base, part.image.Bytes()) {
		return part, errInvalidArgument
	}
	return part, success
}

// transferTexels copies between an image and linear memory, whose pitches are raised to what the region needs.
func (r *Runtime) transferTexels(agent, handle uint64, region *imageRegion, memory pitched, intoImage bool) status {
	part, s := r.imagePart(agent, handle, region)
	if s != success {
		return s
	}
	memory.pitch = max(memory.pitch, part.RowBytes())
	memory.slice = max(memory.slice, memory.pitch*part.Size[1])
	if !r.exists(memory.base, (part.Size[2]-1)*memory.slice+(part.Size[1]-1)*memory.pitch+part.RowBytes()) {
		return errInvalidArgument
	}
	rows, t := part.Rows(memory.base, memory.pitch, memory.slice), &transfer{bytes: part.Bytes()}
	if intoImage {
		t.move = func() { texture.Copy(part.Box, rows) }
		r.route(t, part.image.Base, memory.base, part.gpu, r.agents[0])
	} else {
		t.move = func() { texture.Copy(rows, part.Box) }
		r.route(t, memory.base, part.image.Base, r.agents[0], part.gpu)
	}
	return r.performNow(t)
}

func (r *Runtime) imageImport(agent, src, rowPitch, slicePitch, image uint64, region ptr[imageRegion]) status {
	return r.transferTexels(agent, image, region.at(), pitched{src, rowPitch, slicePitch}, true)
}

func (r *Runtime) imageExport(agent, image, dst, rowPitch, slicePitch uint64, region ptr[imageRegion]) status {
	return r.transferTexels(agent, image, region.at(), pitched{dst, rowPitch, slicePitch}, false)
}

func (r *Runtime) imageCopy(agent, src uint64, srcOffset ptr[[3]uint32], dst uint64, dstOffset, extent ptr[[3]uint32]) status {
	if srcOffset == 0 || dstOffset == 0 || extent == 0 {
		return errInvalidArgument
	}
	from, s := r.imagePart(agent, src, &imageRegion{*srcOffset.at(), *extent.at()})
	if s != success {
		return s
	}
	to, s := r.imagePart(agent, dst, &imageRegion{*dstOffset.at(), *extent.at()})
	if s != success {
		return s
	}
	if to.image.Format != from.image.Format {
		r.sayOnce("hsa_ext_image_copy between two formats is not supported")
		return errInvalidArgument
	}
	t := &transfer{bytes: to.Bytes(), move: func() { texture.Copy(to.Box, from.Box) }}
	r.route(t, to.image.Base, from.image.Base, to.gpu, from.gpu)
	return r.performNow(t)
}

func (r *Runtime) imageClear(agent, image uint64, colour ptr[uint32], region ptr[imageRegion]) status {
	part, s := r.imagePart(agent, image, region.at())
	if s != success {
		return s
	}
	if colour == 0 {
		return errInvalidArgument
	}
	var channels [4]uint32
	if part.image.Format.Order == texture.Depth {
		channels[0] = *colour.at()
	} else {
		copy(channels[:], colour.slice(4))
	}
	fill := func() { texture.Fill(part.Box, part.image.Encode(channels)) }
	return r.performNow(&transfer{bytes: part.Bytes(), route: timing.Fill, to: part.gpu, from: part.gpu, engine: &part.gpu.engines[0], move: fill})
}
