package opencl

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/guest"
	"github.com/wavejit/wavejit/runtime/internal/texture"
)

const (
	maxBufferTexels = 1 << 27 // as with AMD's driver
	firstOrder      = 0x10b0
	firstType       = 0x10d0
)

// The channel orders and types, in the specification's sequence. Those of later versions are valid, and not offered.
var (
	channelOrders = []texture.Order{
		texture.R, texture.A, texture.RG, texture.RA, texture.RGB, texture.RGBA, texture.BGRA, texture.ARGB,
		texture.Intensity, texture.Luminance, texture.RX, texture.RGX, texture.RGBX, texture.Depth, texture.DepthStencil,
		texture.SRGB, texture.SRGBX, texture.SRGBA, texture.SBGRA, texture.ABGR,
	}
	channelTypes = []texture.Type{
		texture.SNorm8, texture.SNorm16, texture.UNorm8, texture.UNorm16, texture.UNorm565, texture.UNorm555, texture.UNorm101010,
		texture.SInt8, texture.SInt16, texture.SInt32, texture.UInt8, texture.UInt16, texture.UInt32, texture.Half, texture.Float,
		texture.UNorm24,
	}
)

// imageFormat has the layout of cl_image_format.
type imageFormat struct{ order, kind uint32 }

func (f *imageFormat) decode() texture.Format {
	check(f != nil && int(f.order-firstOrder) < len(channelOrders) && int(f.kind-firstType) < len(channelTypes), invalidImageFormat)
	return texture.Format{Order: channelOrders[f.order-firstOrder], Type: channelTypes[f.kind-firstType]}
}

func offers(f texture.Format, g texture.Geometry) bool {
	return thePlatform.system.Target.HasImages() && f.Suits(g) && f.Order != texture.Depth && f.Order != texture.SRGBA
}

// memoryType is cl_mem_object_type.
type memoryType uint32

const (
	typeBuffer memoryType = 0x10f0 + iota
	typeImage2D
	typeImage3D
)

// imageTypes has the geometry of each type of image, and its name in OpenCL C.
var imageTypes = map[memoryType]struct {
	geometry texture.Geometry
	name     string
}{
	typeImage2D: {texture.Image2D, "image2d_t"}, typeImage3D: {texture.Image3D, "image3d_t"},
	0x10f3: {texture.Array2D, "image2d_array_t"}, 0x10f4: {texture.Image1D, "image1d_t"},
	0x10f5: {texture.Array1D, "image1d_array_t"}, 0x10f6: {texture.Buffer, "image1d_buffer_t"},
}

// imageDesc has the layout of cl_image_desc.
type imageDesc struct {
	kind                         memoryType
	width, height, depth, layers uint64
	rowPitch, slicePitch         uint64
	levels, samples              uint32
	buffer                       handle
}

// image is what a memory object has if it is one. Its texels are in its parent, or else in device
// memory that the host reaches only by copies.
type image struct {
	*texture.Image
	kind       memoryType
	format     imageFormat
	descriptor address

	// The host's rows are where the program maps the image: in its own memory, the parent's, or the shadow.
	hostRows             address
	rowPitch, slicePitch uint64
	shadow               []byte
}

func needImages(function string) {
	if system := thePlatform.system; !system.Target.HasImages() {
		guest.Warn("%s: %s has no image instructions", function, system.GPU.Name)
		fail(invalidOperation)
	}
}

func createImage2D(c *clContext, flags uint64, format *imageFormat, width, height, rowPitch uint64, hostPtr address) handle {
	check(min(width, height) > 0, invalidImageSize)
	return createImage(c, flags, format, &imageDesc{kind: typeImage2D, width: width, height: height, rowPitch: rowPitch}, hostPtr)
}

func createImage3D(c *clContext, flags uint64, format *imageFormat, width, height, depth, rowPitch, slicePitch uint64, hostPtr address) handle {
	check(min(width, height) > 0 && depth > 1, invalidImageSize)
	desc := imageDesc{kind: typeImage3D, width: width, height: height, depth: depth, rowPitch: rowPitch, slicePitch: slicePitch}
	return createImage(c, flags, format, &desc, hostPtr)
}

func createImage(c *clContext, flags uint64, format *imageFormat, desc *imageDesc, hostPtr address) handle {
	needImages("clCreateImage")
	checkFlags(flags)
	shape := desc.shape(format.decode())
	b := &buffer{context: c, flags: cmp.Or(flags, readWrite), image: &image{kind: desc.kind, format: *format}}
	if desc.buffer != 0 {
		check(shape.Geometry == texture.Buffer || shape.Geometry == texture.Image2D, invalidImageDescriptor)
		b.parent = lookup[*buffer](desc.buffer, invalidImageDescriptor)
		check(b.parent.image == nil && b.parent.context == c, invalidImageDescriptor)
		b.flags = b.parent.narrowed(flags)
	}
	check(shape.Geometry != texture.Buffer || b.parent != nil, invalidImageDescriptor)
	check((hostPtr != 0) == (flags&(useHostPtr|copyHostPtr) != 0), invalidHostPtr)
	check(hostPtr != 0 || b.parent != nil || desc.rowPitch|desc.slicePitch == 0, invalidImageDescriptor)
	b.arrangeTexels(shape, desc)
	b.placeImage()
	if hostPtr != 0 {
		whole := b.image.Whole()
		unlocked(func() { texture.Copy(whole, whole.Rows(hostPtr, b.image.rowPitch, b.image.slicePitch)) })
	}
	if flags&useHostPtr != 0 {
		b.image.hostRows = hostPtr
	} else if b.parent == nil {
		b.image.setPitches(0, 0)
	}
	b.size = b.image.slicePitch * b.image.Size()[2]
	hold(c)
	return publish(b)
}

func (desc *imageDesc) shape(format texture.Format) texture.Shape {
	check(desc != nil, invalidImageDescriptor)
	kind, known := imageTypes[desc.kind]
	shape := texture.Shape{Geometry: kind.geometry, Width: desc.width, Height: desc.height, Depth: desc.depth, Layers: desc.layers, Format: format}
	size := shape.Size()
	check(known && desc.levels|desc.samples == 0 && slices.Min(size[:]) > 0, invalidImageDescriptor)
	check(offers(format, shape.Geometry), imageFormatNotSupported)
	check(shape.Geometry != texture.Buffer || shape.Width <= maxBufferTexels, invalidImageSize)
	return shape
}

func (b *buffer) arrangeTexels(shape texture.Shape, desc *imageDesc) {
	im, target := b.image, thePlatform.system.Target
	var err error
	if b.parent == nil {
		im.Image, err = texture.New(target, shape)
	} else {
		im.Image, err = texture.NewLinear(target, shape, desc.rowPitch, 0)
	}
	check(!errors.Is(err, texture.ErrPitch), invalidImageFormat)
	check(err == nil && im.Bytes() <= b.context.devices[0].maxAlloc, invalidImageSize)
	if shape.Geometry == texture.Buffer {
		im.setPitches(0, 0)
	} else {
		im.setPitches(desc.rowPitch, desc.slicePitch)
	}
}

func (im *image) isLayered() bool {
	return im.Geometry == texture.Image3D || im.Geometry == texture.Array1D || im.Geometry == texture.Array2D
}

// hostPitches checks those that the program gives for some texels, where zero means no padding.
func (im *image) hostPitches(box texture.Box, row, slice uint64, code status) (rowPitch, slicePitch uint64) {
	rowPitch = cmp.Or(row, box.RowBytes())
	slicePitch = mulAdd(rowPitch, box.Size[1], 0)
	if im.isLayered() && slice != 0 {
		check(slice >= slicePitch, code)
		slicePitch = slice
	}
	check(rowPitch >= box.RowBytes(), code)
	return rowPitch, slicePitch
}

func (im *image) setPitches(row, slice uint64) {
	im.rowPitch, im.slicePitch = im.hostPitches(im.Whole(), row, slice, invalidImageDescriptor)
	check(im.rowPitch%im.Format.TexelBytes() == 0, invalidImageDescriptor)
}

// placeImage gives the image its memory and its descriptor.
func (b *buffer) placeImage() {
	im, d := b.image, b.context.devices[0]
	var err error
	if b.parent != nil {
		check(im.Bytes() <= b.parent.size, invalidImageSize)
		check(b.parent.addr%im.Alignment() == 0, invalidImageFormat)
		im.Base, im.hostRows = b.parent.addr, b.parent.addr
	} else {
		im.Base, err = d.Alloc(im.Bytes())
	}
	if b.addr = im.Base; err == nil {
		im.descriptor, err = im.Publish(d.System)
	}
	if err != nil {
		b.freeImage()
		guest.Warn("clCreateImage: %v", err)
		fail(memObjectAllocationFailed)
	}
	if b.parent != nil {
		hold(b.parent)
	}
}

// freeImage ignores failures, which only mean that a part was never allocated.
func (b *buffer) freeImage() {
	_ = thePlatform.system.Free(b.image.descriptor)
	_ = unix.Munmap(b.image.shadow)
	if b.parent == nil {
		_ = thePlatform.system.Free(b.addr)
	}
}

func (b *buffer) asImage() *image {
	check(b.image != nil, invalidMemObject)
	return b.image
}

// reportedSlicePitch is zero for the images that have no slices.
func (im *image) reportedSlicePitch() uint64 { return uint64(truth(im.isLayered())) * im.slicePitch }

func getImageInfo(b *buffer, name uint32, size uint64, to address, sizeOut *uint64) {
	im := b.asImage()
	var height, depth, layers uint64
	switch im.Geometry {
	case texture.Image2D:
		height = im.Height
	case texture.Image3D:
		height, depth = im.Height, im.Depth
	case texture.Array1D:
		layers = im.Layers
	case texture.Array2D:
		height, layers = im.Height, im.Layers
	}
	answers{
		0x1110: im.format,               // FORMAT
		0x1111: im.Format.TexelBytes(),  // ELEMENT_SIZE
		0x1112: im.rowPitch,             // ROW_PITCH
		0x1113: im.reportedSlicePitch(), // SLICE_PITCH
		0x1114: im.Width,                // WIDTH
		0x1115: height,                  // HEIGHT
		0x1116: depth,                   // DEPTH
		0x1117: layers,                  // ARRAY_SIZE
		0x1118: b.parentHandle(),        // BUFFER
		0x1119: uint32(0),               // NUM_MIP_LEVELS
		0x111a: uint32(0),               // NUM_SAMPLES
	}.reply(name, size, to, sizeOut)
}

func getSupportedImageFormats(_ *clContext, flags uint64, kind memoryType, room uint32, to *imageFormat, countOut *uint32) {
	checkFlags(flags)
	wanted, known := imageTypes[kind]
	check(known && (to == nil || room > 0), invalidValue)
	var formats []imageFormat
	for order := range channelOrders {
		for channelType := range channelTypes {
			if f := (imageFormat{firstOrder + uint32(order), firstType + uint32(channelType)}); offers(f.decode(), wanted.geometry) {
				formats = append(formats, f)
			}
		}
	}
	if to != nil {
		copy(unsafe.Slice(to, room), formats)
	}
	store(countOut, uint32(len(formats)))
}

// addImageLimits answers a device's queries, with zeros if it has no images.
func (a answers) addImageLimits(target *isa.Target) {
	for name, limit := range map[uint32]uint32{
		0x1016: 1,                  // IMAGE_SUPPORT
		0x100e: 128,                // MAX_READ_IMAGE_ARGS
		0x100f: 64,                 // MAX_WRITE_IMAGE_ARGS
		0x1018: 16,                 // MAX_SAMPLERS
		0x104a: isa.ImageAlignment, // IMAGE_PITCH_ALIGNMENT
		0x104b: isa.ImageAlignment, // IMAGE_BASE_ADDRESS_ALIGNMENT
	} {
		a[name] = limit * uint32(truth(target.HasImages()))
	}
	for name, limit := range map[uint32]uint64{
		0x1011: texture.MaxSide,   // IMAGE2D_MAX_WIDTH
		0x1012: texture.MaxSide,   // IMAGE2D_MAX_HEIGHT
		0x1013: texture.MaxSide,   // IMAGE3D_MAX_WIDTH
		0x1014: texture.MaxSide,   // IMAGE3D_MAX_HEIGHT
		0x1015: texture.MaxLayers, // IMAGE3D_MAX_DEPTH
		0x1040: maxBufferTexels,   // IMAGE_MAX_BUFFER_SIZE
		0x1041: texture.MaxLayers, // IMAGE_MAX_ARRAY_SIZE
	} {
		a[name] = limit * uint64(truth(target.HasImages()))
	}
}
