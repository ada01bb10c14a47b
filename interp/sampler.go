package interp

import (
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// A sampler places a coordinate to a 256th of a texel.
const (
	subtexelBits = 8
	subtexels    = 1 << subtexelBits
)

// mostTaps is the texels that a filter blends in three dimensions.
const mostTaps = 8

// span is the texels that each lane reads along one axis: one, or two neighbours.
type span struct {
	texels  int
	offset  [2][MaxLanes]uint64 // in bytes
	weight  [2][MaxLanes]uint32 // in subtexels
	needed  [2]uint64           // the lanes in which the weight is not zero
	outside [2]uint64           // those that have the border there
}

// sampling is the room that a sample needs.
type sampling struct {
	spans   [3]span
	further [mostTaps - 1]Access
	texel   channels
	sums    [4][MaxLanes]float64
}

// wrap returns the texel that stands for one at any place along an axis, or false for the border.
func wrap(mode isa.Wrap, at, size int64) (int64, bool) {
	if at >= 0 && at < size {
		return at, true
	}
	switch mode {
	case isa.Repeat:
		return (at%size + size) % size, true
	case isa.Mirror:
		at = (at%(2*size) + 2*size) % (2 * size)
		return min(at, 2*size-1-at), true
	case isa.MirrorOnceToEdge, isa.MirrorOnceToHalfBorder, isa.MirrorOnceToBorder:
		at = max(at, -1-at)
	}
	nearest := min(max(at, 0), size-1)
	return nearest, nearest == at || mode == isa.ClampToEdge || mode == isa.MirrorOnceToEdge
}

// subtexel returns the place of a coordinate that counts texels.
func subtexel(u float64, mode isa.Wrap, size float64, truncates bool) int64 {
	const furthest = 1 << 40
	lowest, highest := float64(-furthest), float64(furthest)
	switch mode {
	case isa.ClampToHalfBorder:
		lowest, highest = 0, size
	case isa.MirrorOnceToHalfBorder:
		lowest, highest = -size, size
	}
	switch {
	case math.IsNaN(u):
		u = 0
	case u < lowest:
		u = lowest
	case u > highest:
		u = highest
	}
	return int64(math.Floor(u*subtexels + pick(truncates, 0, 0.5)))
}

// setSpan finds the texels along an axis that the sampler filters, or could.
func (im *boundImage) setSpan(s *span, axis int, sampler *isa.Sampler, linear bool) {
	m, size, mode := im.in.image, int64(im.Size[axis]), sampler.Wrap[axis]
	scale := pick(sampler.Unnormalized || m.Unnormalized, 1, float64(size))
	offsets := pick(m.Offsets, &im.w.VGPR[m.Addresses[0]], &zeroRow)
	s.texels, s.needed, s.outside = pick(linear, 2, 1), [2]uint64{}, [2]uint64{}
	for lane, coordinate := range im.coordinate(axis, &im.w.Group.Workspace.rows[0])[:im.in.lanes()] {
		// Coordinates have 24 bits and sizes 16, so the product is exact whether or not it is fused.
		u := im.float(coordinate)*scale + float64(extract(int32(offsets[lane]), 8*uint(axis), 6))
		place, second := subtexel(u, mode, float64(size), sampler.Truncates && !linear), uint32(0)
		if linear {
			place -= subtexels / 2
			second = uint32(place) % subtexels
		}
		s.weight[0][lane], s.weight[1][lane] = subtexels-second, second
		for k := range s.texels {
			at, inside := wrap(mode, place>>subtexelBits+int64(k), size)
			s.offset[k][lane] = im.layout.Offset(axis, uint32(at))
			s.needed[k] |= bit(s.weight[k][lane] != 0) << lane
			s.outside[k] |= bit(!inside) << lane
		}
	}
}

// setLayer is setSpan for any other axis, along which the nearest layer serves.
func (im *boundImage) setLayer(s *span, axis int) {
	s.texels, s.needed[0], s.outside[0] = 1, im.in.allLanes(), 0
	for lane, coordinate := range im.coordinate(axis, &im.w.Group.Workspace.rows[0])[:im.in.lanes()] {
		var layer uint32
		if z := im.float(coordinate); z > 0 {
			layer = uint32(min(math.RoundToEven(z), float64(im.Size[axis]-1)))
		}
		s.offset[0][lane], s.weight[0][lane] = im.layout.Offset(axis, layer), subtexels
	}
}

// tap is one corner of a filter's footprint: which texel it takes of each span.
type tap [3]int

// taps lists the corners, with x changing fastest.
func (s *sampling) taps(room []tap) []tap {
	for z := range s.spans[2].texels {
		for y := range s.spans[1].texels {
			for x := range s.spans[0].texels {
				room = append(room, tap{x, y, z})
			}
		}
	}
	return room
}

// fetch is a sample that has been located.
type fetch struct {
	formatting
	*sampling
	border isa.Border
}

// locateSample works out the access of a sample or a gather, which has a part for each tap.
func (in *Inst) locateSample(w *Wave) (f fetch, err error) {
	workspace := w.Group.Workspace
	if workspace.sampling == nil {
		workspace.sampling = new(sampling)
	}
	var words [4]uint32
	w.scalarWords(words[:], &in.Mem.SOffset)
	sampler, gathers := isa.DecodeSampler(words), in.Op == isa.ImageGather
	im, err := in.bindImage(w)
	switch {
	case err != nil:
		return f, err
	case sampler.Lacking != "":
		return f, in.forGraphics(w, sampler.Lacking)
	case im.Dim == isa.DimCube:
		return f, in.forGraphics(w, "sampling a cube map")
	}
	f = fetch{im.formatting(), workspace.sampling, sampler.Border}
	for axis := range f.spans {
		switch s := &f.spans[axis]; {
		case gathers && axis < 2:
			im.setSpan(s, axis, &sampler, true)
			s.needed = [2]uint64{in.allLanes(), in.allLanes()}
		case axis < min(im.given.Axes(), im.Dim.Axes()):
			im.setSpan(s, axis, &sampler, sampler.Linear[axis] && !gathers && !f.Integer())
		default:
			im.setLayer(s, axis)
		}
	}
	x, y, z := &f.spans[0], &f.spans[1], &f.spans[2]
	taps := f.taps(make([]tap, 0, mostTaps))
	for i, t := range taps {
		a := f.access(w, i)
		a.reset(f.Bytes())
		if a.Bytes == 0 {
			continue
		}
		a.Global = in.exec(w) & x.needed[t[0]] & y.needed[t[1]] & z.needed[t[2]] &^ f.outside(t)
		for lane := range a.Addr[:in.lanes()] {
			a.Addr[lane] = im.Base + x.offset[t[0]][lane] + y.offset[t[1]][lane] + z.offset[t[2]][lane]
		}
		if err := im.check(a); err != nil {
			return f, err
		}
	}
	workspace.Access.Further = f.further[:len(taps)-1]
	return f, nil
}

func (s *sampling) access(w *Wave, tap int) *Access {
	if tap == 0 {
		return &w.Group.Workspace.Access
	}
	return &s.further[tap-1]
}

func (s *sampling) outside(t tap) uint64 {
	return s.spans[0].outside[t[0]] | s.spans[1].outside[t[1]] | s.spans[2].outside[t[2]]
}

// readTap loads some channels of one tap's texels, or of the border. Denormals are flushed.
func (f *fetch) readTap(in *Inst, w *Wave, to *channels, wanted uint8, index int, t tap) {
	const alpha = 3
	f.read(to, wanted, f.access(w, index), w.Group, in.exec(w))
	for channel := range lanesOf(uint64(wanted)) {
		row := to[channel][:in.lanes()]
		if f.Number == isa.Float {
			for lane, v := range row {
				row[lane] = fp.Flush32(v)
			}
		}
		bright := f.border == isa.OpaqueWhite || f.border == isa.OpaqueBlack && channel == alpha
		if bright && f.selected(channel) >= isa.SelectFirst {
			for lane := range lanesOf(f.outside(t)) {
				row[lane] = f.one()
			}
		}
	}
}

// blend sums the taps by their weights. Each product is exact, and one without weight is left out.
func (f *fetch) blend(in *Inst, w *Wave, to *channels, taps []tap) {
	const whole = subtexels * subtexels * subtexels
	x, y, z, wanted, lanes := &f.spans[0], &f.spans[1], &f.spans[2], in.image.Channels, in.lanes()
	for i, t := range taps {
		f.readTap(in, w, &f.texel, wanted, i, t)
		var weights [MaxLanes]float64
		for lane := range lanes {
			weights[lane] = float64(x.weight[t[0]][lane]*y.weight[t[1]][lane]*z.weight[t[2]][lane]) / whole
		}
		for channel := range lanesOf(uint64(wanted)) {
			sums := f.sums[channel][:lanes]
			for lane := range sums {
				switch term := weights[lane] * float64(math.Float32frombits(f.texel[channel][lane])); {
				case i == 0: // it always has some weight
					sums[lane] = term
				case weights[lane] != 0:
					sums[lane] += term
				}
			}
		}
	}
	for channel := range lanesOf(uint64(wanted)) {
		for lane, sum := range f.sums[channel][:lanes] {
			to[channel][lane] = fp.Flush32(math.Float32bits(float32(sum)))
		}
	}
}

func sampleImage(in *Inst, w *Wave) error {
	f, err := in.locateSample(w)
	if err != nil {
		return err
	}
	result := &w.Group.Workspace.channels
	if taps := f.taps(make([]tap, 0, mostTaps)); len(taps) == 1 {
		f.readTap(in, w, result, in.image.Channels, 0, taps[0])
	} else {
		f.blend(in, w, result, taps)
	}
	in.deliver(w, &f.formatting, result, in.image.Channels)
	return nil
}

// gatherImage gives one channel of the four texels that a filter would blend, counterclockwise from
// the lower left.
func gatherImage(in *Inst, w *Wave) error {
	f, err := in.locateSample(w)
	if err != nil {
		return err
	}
	result, channel := &w.Group.Workspace.channels, bits.TrailingZeros8(in.image.Channels)
	for i, t := range f.taps(make([]tap, 0, mostTaps)) {
		f.readTap(in, w, &f.texel, 1<<channel, i, t)
		result[[...]int{3, 2, 0, 1}[i]] = f.texel[channel]
	}
	in.deliver(w, &f.formatting, result, 0b1111)
	return nil
}

func init() {
	executors[isa.ImageSample] = sampleImage
	executors[isa.ImageGather] = gatherImage
}
