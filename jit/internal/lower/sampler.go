package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// compilesSampler reports whether generated code has the sampler's modes. It repeats an image only
// for normalized coordinates, whose whole periods are cheap to drop.
func compilesSampler(s isa.Sampler, unnormalized bool, dim isa.Dim) bool {
	for _, mode := range s.Wrap[:dim.Axes()] {
		repeats := (mode == isa.Repeat || mode == isa.Mirror) && !s.Unnormalized && !unnormalized
		if !repeats && mode != isa.ClampToEdge && mode != isa.ClampToBorder {
			return false
		}
	}
	return s.Lacking == "" && dim != isa.DimCube
}

// span is the texels that each lane reads along one axis: one, or two neighbours.
type span struct {
	offsets, inside []node
	fraction        node // the weight of the second, as a float
	blends          node // the lanes in which that is not zero
}

type sampling struct {
	*boundImage
	sampler isa.Sampler
	spans   [3]span
}

func sampleImage(t *translator) {
	in := t.in
	var seen [4]uint32
	t.seenWords(seen[:], &in.Mem.SOffset)
	for i := range seen {
		t.pin(t.uniform(&isa.Operand{Kind: in.Mem.SOffset.Kind, Reg: in.Mem.SOffset.Reg + uint16(i)}, false))
	}
	s := sampling{boundImage: t.bindImage(), sampler: isa.DecodeSampler(seen)}
	blends := false
	for axis := range s.spans {
		s.spans[axis] = s.span(axis)
		blends = blends || s.spans[axis].fraction != nil
	}
	result := s.filter(len(s.spans)-1, t.Int(0), t.exec(), t.AllLanes())
	for channel := 0; channel < len(result) && blends && s.Number == isa.Float; channel++ {
		result[channel] = t.flush(result[channel])
	}
	t.deliver(result, s.access.Channels)
}

func (s *sampling) span(axis int) (along span) {
	at, last := s.coordinate(axis), s.DoInt(ir.Sub, s.size[axis], 1)
	whole := func(texel node) span {
		return span{offsets: []node{s.offset(axis, texel)}, inside: []node{s.AllLanes()}}
	}
	switch {
	case at == nil:
		return whole(s.Int(0))
	case !s.access.Filters(s.seen.Dim, axis):
		return whole(s.Do(ir.MinS, s.Do(ir.MaxS, s.truncateSigned(s.round(ir.ToEven, at)), s.Int(0)), last))
	}
	linear := s.sampler.Linear[axis] && !s.Integer()
	place, texels := s.subtexel(axis, at, s.sampler.Truncates && !linear), uint64(1)
	if linear {
		place, texels = s.DoInt(ir.Sub, place, isa.Subtexels/2), 2
		second := s.DoInt(ir.And, place, isa.Subtexels-1)
		along.fraction, along.blends = s.fmul(s.signedToSingle(second), s.single(1.0/isa.Subtexels)), s.CompareInt(ir.Ne, second, 0)
	}
	for k := range texels {
		texel, inside := s.wrap(s.sampler.Wrap[axis], s.DoInt(ir.Add, s.DoInt(ir.Sar, place, isa.SubtexelBits), k), last)
		along.offsets, along.inside = append(along.offsets, s.offset(axis, texel)), append(along.inside, inside)
	}
	return along
}

// subtexel returns the place of a coordinate.
func (s *sampling) subtexel(axis int, at node, truncates bool) node {
	scale, bias := s.single(isa.Subtexels), s.single(0.5)
	if truncates {
		bias = s.single(0)
	}
	if !s.sampler.Unnormalized && !s.access.Unnormalized {
		scale = s.signedToSingle(s.DoInt(ir.Shl, s.size[axis], isa.SubtexelBits))
		if mode := s.sampler.Wrap[axis]; mode == isa.Repeat {
			at = s.fsub(at, s.round(ir.Down, at))
		} else if mode == isa.Mirror {
			at = s.fma(s.round(ir.Down, s.fmul(at, s.single(0.5))), s.single(-2), at)
		}
	}
	return s.clampInt(s.truncateSigned(s.round(ir.Down, s.fma(at, scale, bias))), -isa.FurthestSubtexel, isa.FurthestSubtexel)
}

// wrap returns the texel that stands for one which is at most one beyond a period, and the lanes that are not in the border.
func (s *sampling) wrap(mode isa.Wrap, at, last node) (texel, inside node) {
	switch mode {
	case isa.ClampToBorder:
		return at, s.Compare(ir.LeU, at, last)
	case isa.Repeat:
		at = s.Blend(s.Compare(ir.GtS, at, last), s.Int(0), at)
		return s.Do(ir.MinU, at, last), s.AllLanes()
	case isa.Mirror:
		last = s.Do(ir.Sub, s.DoInt(ir.Add, s.Do(ir.Add, last, last), 1), at)
	default:
	}
	return s.Do(ir.MaxS, s.Do(ir.MinS, at, last), s.Int(0)), s.AllLanes()
}

// filter blends along the axes up to one, at an offset along the others. Only the needed lanes give
// that any weight, and those that are not inside are in the border.
func (s *sampling) filter(axis int, offset, needed, inside node) colour {
	if axis < 0 {
		return s.tap(offset, needed, inside)
	}
	along := &s.spans[axis]
	at := func(k int, needed node) colour {
		return s.filter(axis-1, s.Do(ir.Add, offset, along.offsets[k]), needed, s.Do(ir.And, inside, along.inside[k]))
	}
	first := at(0, needed)
	if along.fraction != nil {
		rest := s.fsub(s.single(1), along.fraction)
		for channel, second := range at(1, s.Do(ir.And, needed, along.blends)) {
			if second.Op != ir.Const || second != first[channel] {
				first[channel] = s.fma(along.fraction, second, s.fmul(rest, first[channel]))
			}
		}
	}
	return first
}

// tap reads one texel of each lane, or the border. Denormals are flushed.
func (s *sampling) tap(offset, needed, inside node) colour {
	c := s.load(s.request(offset, s.Do(ir.And, needed, inside)))
	for channel := range c {
		if s.Number == isa.Float && s.Sizes[0] == 32 {
			c[channel] = s.flush(c[channel])
		}
		if s.sampler.Border.Bright(channel) && s.selected(channel) >= isa.SelectFirst {
			c[channel] = s.Blend(inside, c[channel], s.one())
		}
	}
	return c
}

func init() { rules[isa.ImageSample] = formattedRule(sampleImage) }
