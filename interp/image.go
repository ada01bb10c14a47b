package interp

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// boundImage is an image as one run of an instruction sees it.
type boundImage struct {
	isa.ImageDescriptor
	layout isa.ImageLayout
	given  isa.Dim // the shape of the instruction's coordinates

	in *Inst
	w  *Wave
}

// scalarWords copies as much of a descriptor as an operand holds.
func (w *Wave) scalarWords(to []uint32, op *isa.Operand) {
	if op.Kind == isa.Scalar {
		copy(to, w.SGPR[op.Reg:][:op.Dwords])
	}
}

func (in *Inst) bindImage(w *Wave) (boundImage, error) {
	var words [8]uint32
	w.scalarWords(words[:], &in.Mem.Base)
	im := boundImage{ImageDescriptor: in.program.Target.ImageDescriptor(words), in: in, w: w}
	if im.Lacking != "" {
		return im, in.forGraphics(w, im.Lacking)
	}
	im.layout, im.given = im.Layout(), in.image.Dim(im.Dim)
	return im, nil
}

func (in *Inst) forGraphics(w *Wave, what string) error {
	return in.fault(w, Unsupported, what+" is not for compute kernels")
}

func (im *boundImage) formatting() formatting { return formatting{im.Format, im.Selects} }

// address returns the nth number after any offsets and gradients, which may be in spare. Of 16-bit
// addresses it gives the bits.
func (im *boundImage) address(n int, spare *Row) *Row {
	m := im.in.image
	registers := m.Addresses[m.Body(im.given):]
	if !m.Halves {
		return &im.w.VGPR[registers[n]]
	}
	for lane, pair := range &im.w.VGPR[registers[n/2]] {
		spare[lane] = pair >> (n % 2 * 16) & 0xffff
	}
	return spare
}

// coordinate returns each lane's place along an axis of the image, which is zero if there is none.
func (im *boundImage) coordinate(axis int, spare *Row) *Row {
	if index, given := im.in.image.Coordinate(im.Dim, axis); given {
		return im.address(index, spare)
	}
	return &zeroRow
}

// check faults unless all the texels of an access are accessible, as those of a sound descriptor are.
func (im *boundImage) check(a *Access) error {
	a.lowest, a.highest = im.Base, im.Base+im.layout.Slice*uint64(im.Size[2])-uint64(a.Bytes)
	return im.in.checkGlobal(im.w, a)
}

// locateTexels works out an access without a sampler. Lanes outside the image take no part.
func (in *Inst) locateTexels(w *Wave) (formatting, error) {
	a, spare := &w.Group.Workspace.Access, &w.Group.Workspace.rows[0]
	im, err := in.bindImage(w)
	if a.reset(im.Format.Bytes()); err != nil || a.Bytes == 0 {
		return formatting{}, err
	}
	inside, addresses := in.exec(w), a.Addr[:in.lanes()]
	fill(addresses, im.Base)
	for axis, size := range im.Size {
		coordinates := im.coordinate(axis, spare)
		if coordinates == &zeroRow {
			continue
		}
		for lane := range addresses {
			inside &^= bit(coordinates[lane] >= size) << lane
			addresses[lane] += im.layout.Offset(axis, coordinates[lane])
		}
	}
	if in.image.Level {
		for lane, level := range im.address(im.given.Coordinates(), spare) {
			inside &^= bit(level != 0) << lane
		}
	}
	a.Global = inside
	return im.formatting(), im.check(a)
}

// locateImageAtomic is locate for the Image space.
func (in *Inst) locateImageAtomic(w *Wave) error {
	f, err := in.locateTexels(w)
	if err == nil && f.Bytes() != 0 && f.Bytes() != int(in.Mem.Bytes) {
		return in.fault(w, IllegalInstruction, fmt.Sprintf("the image's texels have %d bytes", f.Bytes()))
	}
	w.Group.Workspace.Access.Bytes = int(in.Mem.Bytes)
	return err
}

// queryImage gives the size of a level, and the number of levels.
func queryImage(in *Inst, w *Wave) error {
	workspace := w.Group.Workspace
	workspace.Access.reset(0)
	im, err := in.bindImage(w)
	if err != nil {
		return err
	}
	answer := Words{im.Size[0], im.Size[1], im.Size[2], 1}
	if im.Dim == isa.Dim1DArray {
		answer[1] = im.Size[2]
	}
	if im.Format.Bytes() == 0 {
		answer = Words{}
	}
	for lane, level := range im.address(0, &workspace.rows[0]) {
		for channel, value := range answer {
			workspace.channels[channel][lane] = pick(level == 0 || channel == 3, value, 0)
		}
	}
	in.deliver(w, &formatting{Format: isa.Format{Number: isa.UInt}}, &workspace.channels, in.image.Channels)
	return nil
}

// floats returns the coordinates that a sampler takes along an axis, which may be changed.
func (im *boundImage) floats(axis int, room *Row) []float32 {
	*room = *im.coordinate(axis, room)
	if im.in.image.Halves {
		for lane, half := range room {
			room[lane] = math.Float32bits(float32(fp.F16.Decode(half)))
		}
	}
	return floatsOf(room)[:im.in.lanes()]
}

func floatsOf(row *Row) *[MaxLanes]float32 { return (*[MaxLanes]float32)(unsafe.Pointer(row)) }

func init() { executors[isa.ImageQuery] = queryImage }
