package interp

import (
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// mostTaps is the texels that a filter blends in three dimensions.
const mostTaps = 8

// span is the texels that each lane reads along one axis: one, or two neighbours.
type span struct {
	texels  int
	offset  [2][MaxLanes]uint64 // in bytes
	weight  [2][MaxLanes]float32
	needed  [2]uint64 // the lanes in which the weight is not zero
	outside [2]uint64 // those that have the border there
}

// sampling is the room that a sample needs.
type sampling struct {
	spans   [3]span
	further [mostTaps - 1]Access
	seconds [3]channels // for each axis, what is about to be blended in
}

// wrap returns the texel that stands for one at any place along an axis, or false for the border.
func wrap(mode isa.Wrap, at, size int64) (int64, bool) {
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

// dropPeriods brings normalized coordinates into the first period of an image that repeats.
func dropPeriods(coordinates []float32, mode isa.Wrap) {
	if mode == isa.Repeat || mode == isa.Mirror {
		period := pick[float32](mode == isa.Mirror, 2, 1)
		for lane, c := range coordinates {
			coordinates[lane] = float32(float64(c) - float64(period)*math.Floor(float64(c/period)))
		}
	}
}

// subtexelLimits returns the places at which coordinates stop.
func subtexelLimits(mode isa.Wrap, size int64) (lowest, highest float64) {
	switch end := float64(size * isa.Subtexels); mode {
	case isa.ClampToHalfBorder:
		return 0, end
	case isa.MirrorOnceToHalfBorder:
		return -end, end
	}
	return -isa.FurthestSubtexel, isa.FurthestSubtexel
}

// subtexels finds the place of each lane's coordinate along an axis.
func (im *boundImage) subtexels(places *[MaxLanes]int32, axis int, sampler *isa.Sampler, truncates bool) {
	m, size, mode := im.in.image, int64(im.Size[axis]), sampler.Wrap[axis]
	coordinates := im.floats(axis, &im.w.Group.Workspace.rows[0])
	scale, bias := float64(isa.Subtexels), pick(truncates, 0, 0.5)
	if !sampler.Unnormalized && !m.Unnormalized {
		scale *= float64(size)
		dropPeriods(coordinates, mode)
	}
	lowest, highest := subtexelLimits(mode, size)
	for lane, c := range coordinates {
		// Coordinates have 24 bits and sizes 16, so the product is exact whether or not it is fused.
		place := math.Floor(float64(float32(float64(c)*scale + bias)))
		if m.Offsets {
			place += float64(isa.Subtexels * extract(int32(im.w.VGPR[m.Addresses[0]][lane]), 8*uint(axis), 6))
		}
		if !(place >= lowest && place <= highest) {
			place = pick(math.IsNaN(place), 0, min(max(place, lowest), highest))
		}
		places[lane] = int32(place)
	}
}

// setSpan finds the texels along an axis that the sampler filters, or could.
func (im *boundImage) setSpan(s *span, axis int, sampler *isa.Sampler, linear bool) {
	var all [MaxLanes]int32
	im.subtexels(&all, axis, sampler, sampler.Truncates && !linear)
	places, size := all[:im.in.lanes()], im.Size[axis]
	s.texels, s.needed, s.outside = 1, [2]uint64{im.in.allLanes()}, [2]uint64{}
	if linear {
		s.texels = 2
		for lane := range places {
			places[lane] -= isa.Subtexels / 2
			second := float32(places[lane]&(isa.Subtexels-1)) / isa.Subtexels
			s.weight[0][lane], s.weight[1][lane] = 1-second, second
			s.needed[1] |= bit(second != 0) << (lane % MaxLanes)
		}
	}
	for k := range s.texels {
		var texels Row
		for lane, place := range places {
			at := place>>isa.SubtexelBits + int32(k)
			if texels[lane] = uint32(at); texels[lane] >= size {
				wrapped, inside := wrap(sampler.Wrap[axis], int64(at), int64(size))
				texels[lane] = uint32(wrapped)
				s.outside[k] |= bit(!inside) << (lane % MaxLanes)
			}
		}
		im.layout.Offsets(s.offset[k][:], axis, texels[:len(places)])
	}
}

// setLayer is setSpan for any other axis, along which the nearest layer serves.
func (im *boundImage) setLayer(s *span, axis int) {
	s.texels, s.needed[0], s.outside[0] = 1, im.in.allLanes(), 0
	clear(s.offset[0][:im.in.lanes()])
	if last := float64(im.Size[axis] - 1); last > 0 {
		for lane, z := range im.floats(axis, &im.w.Group.Workspace.rows[0]) {
			if z > 0 {
				s.offset[0][lane] = im.layout.Offset(axis, uint32(min(math.RoundToEven(float64(z)), last)))
			}
		}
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
		case in.image.Filters(im.Dim, axis):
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
		columns, rows, slices := &x.offset[t[0]], &y.offset[t[1]], &z.offset[t[2]]
		for lane := range a.Addr[:in.lanes()] {
			a.Addr[lane] = im.Base + columns[lane] + rows[lane] + slices[lane]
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
func (f *fetch) readTap(in *Inst, w *Wave, to *channels, wanted uint8, t tap) {
	index := t[0] + f.spans[0].texels*(t[1]+f.spans[1].texels*t[2])
	f.read(to, wanted, f.access(w, index), w.Group, in.lanes())
	if f.Number == isa.Float && f.Sizes[0] == 32 {
		flushChannels(to, wanted, in.lanes())
	}
	for channel := range lanesOf(uint64(wanted)) {
		if f.border.Bright(channel) && f.selected(channel) >= isa.SelectFirst {
			for lane := range lanesOf(f.outside(t)) {
				to[channel][lane] = f.one()
			}
		}
	}
}

func flushChannels(c *channels, wanted uint8, lanes int) {
	for channel := range lanesOf(uint64(wanted)) {
		row := c[channel][:lanes]
		for lane, v := range row {
			row[lane] = fp.Flush32(v)
		}
	}
}

// filter blends along the axes up to one, at the place that t has along the others. A texel that has
// no weight is not read, and so is zero.
func (f *fetch) filter(in *Inst, w *Wave, to *channels, axis int, t tap) {
	wanted, lanes := in.image.Channels, in.lanes()
	if axis < 0 {
		f.readTap(in, w, to, wanted, t)
		return
	}
	f.filter(in, w, to, axis-1, t)
	if along, second := &f.spans[axis], &f.seconds[axis]; along.texels == 2 {
		t[axis] = 1
		f.filter(in, w, second, axis-1, t)
		for channel := range lanesOf(uint64(wanted)) {
			sums := floatsOf(&to[channel])[:lanes]
			for lane := range sums {
				sums[lane] *= along.weight[0][lane]
			}
			fp.FMAAll(sums, along.weight[1][:lanes], floatsOf(&second[channel])[:lanes], sums)
		}
	}
}

func sampleImage(in *Inst, w *Wave) error {
	f, err := in.locateSample(w)
	if err != nil {
		return err
	}
	workspace := w.Group.Workspace
	f.filter(in, w, &workspace.channels, len(f.spans)-1, tap{})
	if f.Number == isa.Float && len(workspace.Access.Further) > 0 {
		flushChannels(&workspace.channels, in.image.Channels, in.lanes())
	}
	in.deliver(w, &f.formatting, &workspace.channels, in.image.Channels)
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
		f.readTap(in, w, &f.seconds[0], 1<<channel, t)
		result[[...]int{3, 2, 0, 1}[i]] = f.seconds[0][channel]
	}
	in.deliver(w, &f.formatting, result, 0b1111)
	return nil
}

func init() {
	executors[isa.ImageSample] = sampleImage
	executors[isa.ImageGather] = gatherImage
}
