package isa

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// ImageAccess is what an instruction in the Image space has besides its Memory.
type ImageAccess struct {
	Channels     uint8 // a bit for each that is moved. A gather has one, and moves it from four texels
	Unnormalized bool  // whatever the sampler says
	Offsets      bool  // the first address holds a signed offset for each axis, in bytes 0 to 2
	Level        bool  // an integer level of a mipmap follows the coordinates
	Halves       bool  // the coordinates take 16 bits each

	// Addresses holds the VGPR of each dword of the address, and more past its end.
	Addresses [12]uint8

	bias, gradients, halfGradients, lod bool
	query                               bool

	// Before GFX10 an instruction has no dim, and says only whether it gives a layer.
	dim              Dim
	dimless, layered bool
}

// Dim returns the shape of the instruction's coordinates, when the image has the given one.
func (m *ImageAccess) Dim(image Dim) Dim {
	switch {
	case !m.dimless:
		return m.dim
	case image == Dim3D || image == DimCube:
		return image
	case m.layered:
		return Dim1DArray + Dim(image.Axes()-1)
	}
	return Dim(image.Axes() - 1)
}

// Filters reports whether a sampler's modes apply along an axis of an image. Any other has layers, or nothing.
func (m *ImageAccess) Filters(image Dim, axis int) bool {
	return axis < min(m.Dim(image).Axes(), image.Axes())
}

// Coordinate returns which of the instruction's coordinates goes along an axis of an image. There is
// none if either lacks that axis: copy kernels take every image for an array.
func (m *ImageAccess) Coordinate(image Dim, axis int) (index int, given bool) {
	if m.Filters(image, axis) {
		return axis, true
	}
	deep := func(dim Dim) bool { return dim == Dim3D || dim.Layered() }
	dim := m.Dim(image)
	return min(dim.Axes(), 2), axis == 2 && deep(dim) && deep(image)
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// Body returns the index in Addresses at which coordinates of a shape begin.
func (m *ImageAccess) Body(dim Dim) int {
	slopes := count(m.gradients) * dim.Axes()
	if m.halfGradients {
		slopes = (slopes + 1) / 2
	}
	return count(m.Offsets, m.bias) + 2*slopes
}

// Registers returns the VGPRs of the address, when the image has the given shape.
func (m *ImageAccess) Registers(image Dim) []uint8 {
	if m.query {
		return m.Addresses[:1]
	}
	dim := m.Dim(image)
	body := dim.Coordinates() + count(m.Level, m.lod)
	if m.Halves {
		body = (body + 1) / 2
	}
	return m.Addresses[:m.Body(dim)+body]
}

// imageBits says where an image instruction has its fields.
type imageBits struct {
	template                                             ImageAccess
	channels, dim, layered, unnormalized, a16, d16, r128 table.Bits
	addresses                                            []*table.Item // the last also gives those that follow it
}

// Image decodes the rest of an instruction whose Mem.Space is Image.
func (in *Inst) Image() ImageAccess {
	f, w := in.form.image, &in.words
	m := f.template
	m.Channels, m.dim, m.layered = max(uint8(f.channels.Get(w)), 1), Dim(f.dim.Get(w)), f.layered.Get(w) != 0
	m.Unnormalized, m.Halves = f.unnormalized.Get(w) != 0, f.a16.Get(w) != 0
	m.halfGradients = m.halfGradients || m.Halves && m.dimless
	for i := range m.Addresses {
		listed := min(i, len(f.addresses)-1)
		m.Addresses[i] = uint8(f.addresses[listed].Bits.Get(w)) + uint8(i-listed)
	}
	return m
}

// imageOp finds the Op of an image instruction.
func (b *builder) imageOp() Op {
	switch {
	case b.has("bvh", "bvh8", "bvh64", "msaa", "pck", "c", "lod", "gather4h"):
		return GraphicsImage
	case b.has("atomic"):
		return Atomic
	}
	return map[string]Op{"load": LoadFormat, "store": StoreFormat, "sample": ImageSample, "gather4": ImageGather, "get": ImageQuery}[b.words[1]]
}

func (b *builder) imageAccess() {
	if b.op = b.imageOp(); b.op == GraphicsImage {
		return
	}
	b.template.Mem.Space = Image
	b.cachePolicy()
	b.image = &imageBits{
		template: ImageAccess{
			Offsets: b.has("o"), Level: b.has("mip"), bias: b.has("b"), gradients: b.has("d", "cd"), halfGradients: b.has("g16"),
			lod: b.has("l", "cl"), query: b.op == ImageQuery, dimless: b.target.Generation < GFX10,
		},
		channels: b.bits("dmask"), dim: b.bits("dim"), layered: b.bits("da"), unnormalized: b.bits("unorm"),
		a16: b.bits("a16"), d16: b.bits("d16"), r128: b.bits("r128"),
	}
	for _, it := range b.Items {
		if it.Name == "addr" || it.Name == table.RoleList {
			b.image.addresses = append(b.image.addresses, it)
		}
	}
	b.bind(placeBase, b.Find("base"))
	if sampler := b.Find("sampler"); sampler != nil {
		b.bind(placeSOffset, sampler)
	}
	switch data := b.Find("data"); b.op {
	case StoreFormat:
		b.bind(0, data)
	case Atomic:
		b.atomic()
		if mem := &b.template.Mem; b.has("flt") {
			mem.Type = F32
		} else if b.has("int") {
			mem.Type = I32
		}
		b.bind(0, data)
		b.bind(placeDst, data).unless = b.returns().Inverse()
	default:
		b.bind(placeDst, data)
	}
}

// decodeImage sizes the operands, which depend on more fields than a binding can.
func (f *form) decodeImage(in *Inst) {
	m := in.Image()
	in.Mem.Addr, in.Mem.Index = coverRegisters(m.Registers(Dim3D))
	if f.image.r128.Get(&in.words) != 0 {
		in.Mem.Base.Dwords = min(in.Mem.Base.Dwords, 4)
	}
	data, channels := &in.Dst, uint8(bits.OnesCount8(m.Channels))
	switch in.Op {
	case Atomic:
		shapeImageAtomic(in, channels)
		return
	case StoreFormat:
		data = &in.Src[0]
	case ImageGather:
		channels = 4
	}
	in.Mem.Components, data.Dwords = channels, channels
	if f.image.d16.Get(&in.words) != 0 {
		if data.Type, data.Packed = F16, f.Generation >= int(GFX9); data.Packed {
			data.Dwords = (channels + 1) / 2
		}
	}
	if data.Reg+uint16(data.Dwords) > VectorRegs {
		in.Op = Illegal
		data.Dwords = 1
	}
}

// shapeImageAtomic takes the number of registers that the instruction sends.
func shapeImageAtomic(in *Inst, sent uint8) {
	mem, datum := &in.Mem, &in.Src[0]
	operands := uint8(1 + count(mem.Atomic == AtomicCmpSwap))
	datum.Dwords = 1
	if sent >= 2*operands && !mem.Type.is16Bit() {
		datum.Dwords, mem.Bytes, mem.Type = 2, 8, mem.Type+U64-U32
	}
	if datum.Reg+uint16(operands*datum.Dwords) > VectorRegs {
		in.Op, datum.Dwords, operands = Illegal, 1, 1
	}
	datum.Type, datum.Packed = mem.Type, mem.Type.is16Bit()
	if in.Dst.Kind != None {
		in.Dst = *datum
	}
	if operands == 2 {
		in.Src[1] = *datum
		in.Src[1].Reg += uint16(datum.Dwords)
	}
}

// coverRegisters returns the lowest of some VGPRs, and the shortest run that holds the rest.
func coverRegisters(registers []uint8) (lowest, rest Operand) {
	sorted := slices.Compact(slices.Sorted(slices.Values(registers)))
	lowest = Operand{Kind: Vector, Reg: uint16(sorted[0]), Dwords: 1}
	if len(sorted) > 1 {
		rest = Operand{Kind: Vector, Reg: uint16(sorted[1]), Dwords: sorted[len(sorted)-1] - sorted[1] + 1}
	}
	return lowest, rest
}
