//go:build linux

package hsa

import (
	"errors"
	"fmt"
	"maps"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/texture"
)

// The values of hsa_access_permission_t and hsa_ext_image_data_layout_t.
const (
	readOnlyImage, readWriteImage = 1, 3
	opaqueLayout, linearLayout    = 0, 1
)

// addImageLimits gives sizes even for a GPU that has no images, since HIP otherwise refuses
// hipMallocPitch and hipMalloc3D. Such a GPU has no handles, which is how HIP tells.
func addImageLimits(info attributes, target *isa.Target) {
	const side, layers = texture.MaxSide, texture.MaxLayers
	handles := uint32(0)
	if target.HasImages() {
		handles = 64
	}
	maps.Copy(info, attributes{
		0x3000: uint32(side),                  // IMAGE_1D_MAX_ELEMENTS
		0x3001: uint32(side),                  // IMAGE_1DA_MAX_ELEMENTS
		0x3002: uint32(1<<31 - 1),             // IMAGE_1DB_MAX_ELEMENTS
		0x3003: [2]uint32{side, side},         // IMAGE_2D_MAX_ELEMENTS
		0x3004: [2]uint32{side, side},         // IMAGE_2DA_MAX_ELEMENTS
		0x3005: [2]uint32{side, side},         // IMAGE_2DDEPTH_MAX_ELEMENTS
		0x3006: [2]uint32{side, side},         // IMAGE_2DADEPTH_MAX_ELEMENTS
		0x3007: [3]uint32{side, side, layers}, // IMAGE_3D_MAX_ELEMENTS
		0x3008: uint32(layers),                // IMAGE_ARRAY_MAX_LAYERS
		0x3009: 2 * handles,                   // MAX_IMAGE_RD_HANDLES
		0x300A: handles,                       // MAX_IMAGE_RORW_HANDLES
		0x300B: uint32(16),                    // MAX_SAMPLER_HANDLERS
		0x300C: uint32(isa.ImageAlignment),    // IMAGE_LINEAR_ROW_PITCH_ALIGNMENT
	})
}

func (r *Runtime) imageCapability(agent uint64, geometry texture.Geometry, format ptr[texture.Format], out ptr[uint32]) status {
	const readable, anyAccess = 0x1, 0x7
	switch a := r.agent(agent); {
	case a == nil:
		return errInvalidAgent
	case format == 0 || geometry >= texture.Geometries:
		return errInvalidArgument
	case a.device == nil || !r.sys.Target.HasImages() || !format.at().Suits(geometry):
		return out.set(0)
	case format.at().Order == texture.SRGBA:
		return out.set(readable)
	}
	return out.set(anyAccess)
}

func (r *Runtime) linearImageCapability(agent uint64, geometry texture.Geometry, format ptr[texture.Format], layout uint32, out ptr[uint32]) status {
	if layout != linearLayout {
		return errInvalidArgument
	}
	return r.imageCapability(agent, geometry, format, out)
}

// imageRequest is what the functions that size an image, and those that make one, have in common.
type imageRequest struct {
	agent                uint64
	shape                ptr[texture.Shape]
	access, layout       uint32
	rowPitch, slicePitch uint64
}

func (r *Runtime) arrangeImage(q imageRequest) (im *texture.Image, s status) {
	switch {
	case r.gpu(q.agent) == nil:
		return nil, errInvalidAgent
	case q.shape == 0 || q.shape.at().Geometry >= texture.Geometries || q.access < readOnlyImage || q.access > readWriteImage:
		return nil, errInvalidArgument
	case !r.sys.Target.HasImages():
		r.sayOnce(fmt.Sprintf("images are not supported on %s, which has no image instructions", r.sys.GPU.Name))
		return nil, errImageFormat
	}
	var err error
	shape := *q.shape.at()
	if q.layout == opaqueLayout {
		im, err = texture.New(r.sys.Target, shape)
	} else {
		im, err = texture.NewLinear(r.sys.Target, shape, q.rowPitch, q.slicePitch)
	}
	if err == nil {
		return im, success
	}
	r.sayOnceOf(errors.Unwrap(err), err.Error())
	switch {
	case errors.Is(err, texture.ErrSize):
		return nil, errImageSize
	case errors.Is(err, texture.ErrPitch):
		return nil, errImagePitch
	}
	return nil, errImageFormat
}

// imageData has the layout of hsa_ext_image_data_info_t.
type imageData struct{ size, alignment uint64 }

func (r *Runtime) sizeImage(q imageRequest, out ptr[imageData]) status {
	im, s := r.arrangeImage(q)
	if s != success {
		return s
	}
	return out.set(imageData{im.Bytes(), isa.ImageAlignment})
}

func (r *Runtime) makeImage(q imageRequest, data uint64, out ptr[uint64]) status {
	im, s := r.arrangeImage(q)
	if s != success {
		return s
	}
	if im.Base = data; out == 0 || data%im.Alignment() != 0 || !r.exists(data, im.Bytes()) {
		return errInvalidArgument
	}
	handle, err := im.Publish(r.sys)
	if err != nil {
		return errOutOfResources
	}
	return out.set(handle)
}

func (r *Runtime) imageDataInfo(agent uint64, shape ptr[texture.Shape], access uint32, out ptr[imageData]) status {
	return r.sizeImage(imageRequest{agent: agent, shape: shape, access: access}, out)
}

func (r *Runtime) imageCreate(agent uint64, shape ptr[texture.Shape], data uint64, access uint32, out ptr[uint64]) status {
	return r.makeImage(imageRequest{agent: agent, shape: shape, access: access}, data, out)
}

func (r *Runtime) linearImageDataInfo(
	agent uint64, shape ptr[texture.Shape], access, layout uint32, rowPitch, slicePitch uint64, out ptr[imageData],
) status {
	if layout != linearLayout {
		return errInvalidArgument
	}
	return r.sizeImage(imageRequest{agent, shape, access, layout, rowPitch, slicePitch}, out)
}

func (r *Runtime) linearImageCreate(
	agent uint64, shape ptr[texture.Shape], data uint64, access, layout uint32, rowPitch, slicePitch uint64, out ptr[uint64],
) status {
	if layout != linearLayout {
		return errInvalidArgument
	}
	return r.makeImage(imageRequest{agent, shape, access, layout, rowPitch, slicePitch}, data, out)
}

// levelledShape has the layout of hsa_ext_image_descriptor_v2_t.
type levelledShape struct {
	texture.Shape
	levels uint32
}

func (r *Runtime) refuseMipmaps(shape ptr[levelledShape]) status {
	if shape == 0 || shape.at().levels <= 1 {
		return success
	}
	r.sayOnce("images with mipmaps are not supported")
	return errImageFormat
}

func (r *Runtime) imageDataInfoV2(agent uint64, shape ptr[levelledShape], access uint32, out ptr[imageData]) status {
	if s := r.refuseMipmaps(shape); s != success {
		return s
	}
	return r.imageDataInfo(agent, ptr[texture.Shape](shape), access, out)
}

func (r *Runtime) imageCreateV2(agent uint64, shape ptr[levelledShape], data uint64, access uint32, out ptr[uint64]) status {
	if s := r.refuseMipmaps(shape); s != success {
		return s
	}
	return r.imageCreate(agent, ptr[texture.Shape](shape), data, access, out)
}

// destroyPublished releases the handle of an image or of a sampler.
func destroyPublished[T any](r *Runtime) func(agent, handle uint64) status {
	return func(agent, handle uint64) status {
		if r.gpu(agent) == nil {
			return errInvalidAgent
		}
		if _, found := texture.Published[T](r.sys, handle); !found || r.sys.Free(handle) != nil {
			return errInvalidArgument
		}
		return success
	}
}

// samplerChoices has the layout of hsa_ext_sampler_descriptor_v2_t. The first version has one addressing mode.
type samplerChoices struct {
	normalized, linear uint32
	addressing         [3]uint32
}

func (r *Runtime) samplerCreate(agent uint64, choices ptr[[3]uint32], out ptr[uint64]) status {
	if choices == 0 {
		return errInvalidArgument
	}
	c := choices.at()
	return r.makeSampler(agent, samplerChoices{c[0], c[1], [3]uint32{c[2], c[2], c[2]}}, out)
}

func (r *Runtime) samplerCreateV2(agent uint64, choices ptr[samplerChoices], out ptr[uint64]) status {
	if choices == 0 {
		return errInvalidArgument
	}
	return r.makeSampler(agent, *choices.at(), out)
}

func (r *Runtime) makeSampler(agent uint64, c samplerChoices, out ptr[uint64]) status {
	wraps := []isa.Wrap{isa.Repeat, isa.ClampToEdge, isa.ClampToBorder, isa.Repeat, isa.Mirror}
	switch {
	case r.gpu(agent) == nil:
		return errInvalidAgent
	case out == 0:
		return errInvalidArgument
	case c.normalized > 1 || c.linear > 1 || int(max(c.addressing[0], c.addressing[1], c.addressing[2])) >= len(wraps):
		return errSampler
	}
	sampler := texture.Sampler{Linear: c.linear != 0, Normalized: c.normalized != 0}
	for axis, mode := range c.addressing {
		sampler.Wraps[axis] = wraps[mode]
	}
	handle, err := sampler.Publish(r.sys)
	if err != nil {
		return errOutOfResources
	}
	return out.set(handle)
}
