// Package texture is images and samplers as a runtime sees them: the formats, the descriptors that
// kernels are given, and the copies that the host makes. HSA and OpenCL share it.
package texture

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// Geometry is numbered as in HSA.
type Geometry uint32

// The geometries.
const (
	Image1D Geometry = iota
	Image2D
	Image3D
	Array1D
	Array2D
	Buffer // texels in a row, which buffer instructions read
	Depth2D
	Depth2DArray
	Geometries // how many there are
)

var dims = [Geometries]isa.Dim{
	Image1D: isa.Dim1D, Image2D: isa.Dim2D, Image3D: isa.Dim3D, Array1D: isa.Dim1DArray, Array2D: isa.Dim2DArray,
	Buffer: isa.Dim1D, Depth2D: isa.Dim2D, Depth2DArray: isa.Dim2DArray,
}

// The limits of AMD's runtime, in texels.
const (
	MaxSide   = 16384
	MaxLayers = 8192 // and slices
)

// Shape has the layout of hsa_ext_image_descriptor_t. The sizes that its geometry lacks are ignored.
type Shape struct {
	Geometry                     Geometry
	Width, Height, Depth, Layers uint64
	Format                       Format
}

// Point is a place or a size: in texels, in rows, and in slices or layers.
type Point = [3]uint64

// Size returns the extent of the image, with one for what it lacks.
func (s *Shape) Size() Point {
	size, dim := Point{s.Width, 1, 1}, dims[s.Geometry]
	if dim.Axes() > 1 {
		size[1] = s.Height
	}
	if dim == isa.Dim3D {
		size[2] = s.Depth
	} else if dim.Layered() {
		size[2] = s.Layers
	}
	return size
}

// Why an image cannot be made.
var (
	ErrFormat = errors.New("the image's format is not supported")
	ErrSize   = errors.New("the image's size is not supported")
	ErrPitch  = errors.New("the image's pitch is not supported")
)

// Image is the arrangement of an image's texels, and their place.
type Image struct {
	Shape
	Base uint64 // a multiple of Alignment

	target   *isa.Target
	resource isa.ImageDescriptor // as if Base were zero
}

// New arranges an image as suits kernels best.
func New(target *isa.Target, shape Shape) (*Image, error) {
	im, err := describe(target, shape)
	if err == nil {
		im.resource.Tiled = im.resource.Dim.Axes() > 1
		im.settle()
	}
	return im, err
}

// NewLinear arranges an image in rows. The pitches are in bytes, and zero means no padding.
func NewLinear(target *isa.Target, shape Shape, rowPitch, slicePitch uint64) (*Image, error) {
	im, err := describe(target, shape)
	if err != nil || shape.Geometry == Buffer {
		return im, err
	}
	texelBytes := shape.Format.TexelBytes()
	rowPitch = cmp.Or(rowPitch, shape.Width*texelBytes)
	im.resource.Pitch = uint32(rowPitch / texelBytes)
	im.settle()
	if layout := im.resource.Layout(); layout.Row != rowPitch || layout.Slice != cmp.Or(slicePitch, layout.Slice) {
		return nil, fmt.Errorf("%w: %d bytes between rows of %d texels", ErrPitch, rowPitch, shape.Width)
	}
	return im, nil
}

func describe(target *isa.Target, shape Shape) (*Image, error) {
	if !shape.Format.Suits(shape.Geometry) {
		return nil, fmt.Errorf("%w: HSA's channel order %d and type %d", ErrFormat, shape.Format.Order, shape.Format.Type)
	}
	im := &Image{Shape: shape, target: target, resource: isa.ImageDescriptor{Dim: dims[shape.Geometry]}}
	im.resource.Format, im.resource.Selects = shape.Format.encoding()
	limits := Point{MaxSide, MaxSide, MaxLayers}
	if shape.Geometry == Buffer {
		limits[0] = math.MaxUint32 / shape.Format.TexelBytes() // a buffer's offsets have 32 bits
	}
	for axis, size := range shape.Size() {
		if size == 0 || size > limits[axis] {
			return nil, fmt.Errorf("%w: %d texels along an axis that takes 1 to %d", ErrSize, size, limits[axis])
		}
		im.resource.Size[axis] = uint32(size)
	}
	im.resource.Pitch = im.resource.Size[0]
	return im, nil
}

// settle takes the pitch that kernels will find in the descriptor.
func (im *Image) settle() {
	if im.Geometry != Buffer {
		im.resource = im.target.ImageDescriptor(im.target.ImageWords(&im.resource))
	}
}

// Bytes returns how much memory the texels need. The last row of a linear image has no padding.
func (im *Image) Bytes() uint64 {
	size, layout := im.Size(), im.resource.Layout()
	if im.resource.Tiled {
		return layout.Slice * size[2]
	}
	return layout.Slice*size[2] - layout.Row + size[0]*im.Format.TexelBytes()
}

// Alignment returns what Base must be a multiple of.
func (im *Image) Alignment() uint64 {
	if im.Geometry == Buffer {
		return 1
	}
	return isa.ImageAlignment
}

// descriptor is what a kernel's handle of an image or a sampler points to. The device libraries
// answer queries from the words after the resource.
type descriptor struct {
	resource [8]uint32
	format   Format
	width, _ uint32
}

// Publish returns the image's handle for kernels, which System.Free releases.
func (im *Image) Publish(system *device.System) (uint64, error) {
	resource := im.resource
	resource.Base = im.Base
	d := descriptor{format: im.Format, width: resource.Size[0]}
	if im.Geometry == Buffer {
		words := im.target.TexelBufferWords(im.Base, resource.Size[0], resource.Format, resource.Selects)
		copy(d.resource[:], words[:])
	} else {
		d.resource = im.target.ImageWords(&resource)
	}
	return d.publish(system, im)
}

// Sampler is what runtimes let a program choose of one.
type Sampler struct {
	Wraps              [3]isa.Wrap
	Linear, Normalized bool
}

// Publish returns the sampler's handle for kernels, which System.Free releases.
func (s Sampler) Publish(system *device.System) (uint64, error) {
	var d descriptor
	words := isa.SamplerWords(s.Wraps, s.Linear, !s.Normalized)
	copy(d.resource[:], words[:])
	return d.publish(system, s)
}

func (d *descriptor) publish(system *device.System, of any) (uint64, error) {
	const room = 64 // compilers read the last words in a wider piece
	addr, err := system.AllocBuffer(room, &device.Buffer{Tag: of})
	if err == nil {
		*abi.At[descriptor](addr) = *d
	}
	return addr, err
}

// Published returns the *Image or the Sampler that a handle stands for.
func Published[T any](system *device.System, handle uint64) (value T, found bool) {
	if a, buffer := system.BufferAt(handle); buffer != nil && a.Addr == handle {
		value, found = buffer.Tag.(T)
	}
	return value, found
}
