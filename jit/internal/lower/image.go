package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// An image instruction is compiled for one kind of image and one sampler, and guards hold the trace to
// those. The base and the sizes may change.

// imageBytes is more than any image has that generated code takes, so that offsets fit a lane.
const imageBytes = 1 << 31

func isFormatted(in *isa.Inst) bool {
	return in.Op == isa.LoadFormat || in.Op == isa.StoreFormat || in.Op == isa.ImageSample
}

// formattedRule wraps a rule that may change t.in, and refuses the rare ways of addressing an image.
func formattedRule(rule func(*translator)) func(*translator) {
	return func(t *translator) {
		in := t.in
		if in.Mem.Space == isa.Image {
			if image := in.Image(); image.Halves || image.Offsets || image.Level {
				t.refused = true
				return
			}
		}
		rule(t)
		t.in = in
	}
}

// seenWords copies as much of a descriptor as an operand holds now.
func (t *translator) seenWords(to []uint32, op *isa.Operand) {
	if op.Kind == isa.Scalar {
		copy(to, t.wave.SGPR[op.Reg:][:op.Dwords])
	}
}

// compilesFormatted reports whether the trace may take an instruction with the descriptors that it has
// now. One that keeps meeting other kinds is left to the interpreter, as are the events of all.
func (s *recording) compilesFormatted(in *interp.Inst) bool {
	const kinds, prime = 4, 0x100000001b3
	if s.Level == interp.Everything {
		return false
	}
	if m := &in.Mem; m.Space == isa.Buffer {
		return !s.wave.Descriptor(s.target, m).Swizzled && convertsTexels(s.target, &in.Inst, s.bufferTexels(m).Format)
	}
	var words [8]uint32
	var sampler [4]uint32
	s.seenWords(words[:], &in.Mem.Base)
	s.seenWords(sampler[:], &in.Mem.SOffset)
	d := s.target.ImageDescriptor(words)
	fields := s.target.ImageFields(d.Dim)
	if d.Lacking != "" || !convertsTexels(s.target, &in.Inst, d.Format) || d.Format.Bytes()&(d.Format.Bytes()-1) != 0 ||
		fields.FirstLayer.Get(words[:]) != 0 || d.Layout().Slice*uint64(d.Size[2]) >= imageBytes {
		return false
	}
	if in.Op == isa.ImageSample && !compilesSampler(isa.DecodeSampler(sampler), in.Image().Unnormalized, d.Dim) {
		return false
	}
	kind := fields.Format.Get(words[:])<<32 | fields.Flags.Get(words[:])
	for _, word := range sampler {
		kind = kind*prime + uint64(word)
	}
	return s.plan.Assume(access.Assumption{PC: in.PC, What: assumeImage}, kind, kinds)
}

// boundImage is isa.ImageDescriptor's arithmetic for one instruction.
type boundImage struct {
	texels
	seen      isa.ImageDescriptor
	access    isa.ImageAccess
	addresses []node

	base       node // of 64 bits
	size       [3]node
	row, slice node // as in isa.ImageLayout
}

// field returns some bits of a descriptor.
func (t *translator) field(words []node, f isa.Field) node {
	if f.Size == 0 {
		return t.Int(0)
	}
	at, shift, size := f.Start/32, uint64(f.Start%32), uint64(f.Size)
	if shift+size <= 32 {
		return t.Field(words[at], shift, size, false)
	}
	return t.DoInt(ir.And, t.DoInt(ir.Shr, t.Join(words[at], words[at+1]), shift), 1<<size-1)
}

func (t *translator) bindImage() *boundImage {
	var seen [8]uint32
	t.seenWords(seen[:], &t.in.Mem.Base)
	im := &boundImage{seen: t.target.ImageDescriptor(seen), access: t.in.Image()}
	if im.texels = (texels{t, im.seen.Format, im.seen.Selects}); t.effects != nil {
		im.texels, im.seen.Dim = t.anyTexels(), isa.Dim3D
		im.seen.Format = im.Format
	}
	for _, r := range im.access.Registers(im.seen.Dim) {
		im.addresses = append(im.addresses, t.read(register(r)))
	}
	words := make([]node, len(seen))
	for i := range words {
		words[i] = t.dword(&t.in.Mem.Base, i)
	}
	im.measure(words, t.target.ImageFields(im.seen.Dim))
	im.asPlainAccess()
	return im
}

func (im *boundImage) measure(words []node, fields isa.ImageFields) {
	for _, f := range [...]isa.Field{fields.Format, fields.Flags, fields.FirstLayer} {
		im.pin(im.field(words, f))
	}
	count := func(f isa.Field) node {
		less := im.field(words, f)
		if less.Wide() {
			less = im.Low(less)
		}
		return im.DoInt(ir.Add, less, 1)
	}
	im.base = im.DoInt(ir.Mul, im.field(words, fields.Base), isa.ImageAlignment)
	im.size = [3]node{count(fields.Width), count(fields.Height), count(fields.Depth)}

	xBits, yBits := im.seen.TileBits()
	roundUp := func(n node, unit uint64) node { return im.DoInt(ir.And, im.DoInt(ir.Add, n, unit-1), ^(unit - 1)) }
	bytes, pitch := uint64(im.Bytes()), roundUp(im.size[0], 1<<xBits)
	if !im.seen.Tiled {
		given := count(fields.Pitch)
		pitch = im.Pick(im.Test(ir.GtU, given, pitch), given, roundUp(pitch, max(uint64(fields.RowBytes)/bytes, 1)))
	}
	im.row = im.DoInt(ir.Mul, pitch, bytes<<yBits)
	slice := im.Do(ir.Mul, im.ZeroExt(im.row), im.ZeroExt(im.DoInt(ir.Shr, roundUp(im.size[1], 1<<yBits), uint64(yBits))))
	im.Guard(im.TestInt(ir.LtU, im.Do(ir.Mul, slice, im.ZeroExt(im.size[2])), imageBytes))
	im.slice = im.Low(slice)
}

// coordinate returns each lane's place along an axis, or nil if the instruction gives none.
func (im *boundImage) coordinate(axis int) node {
	if index, given := im.access.Coordinate(im.seen.Dim, axis); given {
		return im.addresses[im.access.Body(im.access.Dim(im.seen.Dim))+index]
	}
	return nil
}

// spread puts a zero after each of some low bits, of which there are at most four.
func (im *boundImage) spread(at node, bits int) node {
	at = im.DoInt(ir.And, at, 1<<bits-1)
	if bits > 2 {
		at = im.DoInt(ir.And, im.Do(ir.Or, at, im.DoInt(ir.Shl, at, 2)), 0x33)
	}
	return im.DoInt(ir.And, im.Do(ir.Or, at, im.DoInt(ir.Shl, at, 1)), 0x55)
}

// offset is isa.ImageLayout.Offset.
func (im *boundImage) offset(axis int, at node) node {
	xBits, yBits := im.seen.TileBits()
	bytes := uint64(im.Bytes())
	switch axis {
	case 0:
		tile := im.DoInt(ir.Shl, im.DoInt(ir.Shr, at, uint64(xBits)), uint64(xBits+yBits))
		return im.DoInt(ir.Mul, im.Do(ir.Or, tile, im.spread(at, xBits)), bytes)
	case 1:
		return im.Do(ir.Add, im.Do(ir.Mul, im.DoInt(ir.Shr, at, uint64(yBits)), im.row), im.DoInt(ir.Mul, im.spread(at, yBits), 2*bytes))
	default:
		return im.Do(ir.Mul, at, im.slice)
	}
}

func (im *boundImage) request(offset, lanes node) access.Request {
	addr := im.Do(ir.Add, im.base, im.ZeroExt(offset))
	return access.Request{Inst: im.in, Space: ir.Global, Active: lanes, Addr: addr, Guest: addr, Stride: 4}
}

// locate returns an access without a sampler. Lanes outside the image take no part.
func (im *boundImage) locate() access.Request {
	offset, inside := im.Int(0), im.exec()
	for axis, size := range im.size {
		if at := im.coordinate(axis); at != nil {
			offset, inside = im.Do(ir.Add, offset, im.offset(axis, at)), im.Do(ir.And, inside, im.Compare(ir.LtU, at, size))
		}
	}
	return im.request(offset, inside)
}
