package interp

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/interp/internal/texel"
	"github.com/wavejit/wavejit/isa"
)

// channels is red, green, blue and alpha, each a 32-bit integer or float.
type channels = [4]Row

// formatting is how an access converts between channels and the components of its elements.
type formatting struct {
	isa.Format
	selects uint32
}

// selected returns what a channel is loaded from: a constant, or a component.
func (f *formatting) selected(channel int) int { return int(f.selects >> (3 * channel) & 7) }

// channelOf returns the channel that a component is stored from, or -1.
func (f *formatting) channelOf(component int) int {
	for channel := range 4 {
		if f.selected(channel) == isa.SelectFirst+component {
			return channel
		}
	}
	return -1
}

func (f *formatting) one() uint32 { return pick(f.Integer(), 1, math.Float32bits(1)) }

// read loads some channels of the first n lanes. An element that the access leaves out is zeros.
func (f *formatting) read(to *channels, wanted uint8, a *Access, g *Group, n int) {
	raw, components := g.Workspace.rows[:dwords(a.Bytes)], texel.Components(f.Format)
	if bits.OnesCount64(a.Global) < n {
		clear(raw)
	}
	a.read(g, raw, a.Global, 0)
	for channel := range lanesOf(uint64(wanted)) {
		row, from := to[channel][:n], f.selected(channel)
		if from >= isa.SelectFirst && f.Sizes[from-isa.SelectFirst] != 0 {
			c := &components[from-isa.SelectFirst]
			c.Decode(row, raw[c.Dword][:n])
			continue
		}
		constant := pick(from == isa.SelectOne, f.one(), 0)
		for lane := range row {
			row[lane] = constant
		}
	}
}

// write stores whole elements.
func (f *formatting) write(from *channels, a *Access, g *Group) {
	raw := g.Workspace.rows[:dwords(a.Bytes)]
	clear(raw)
	for i, c := range texel.Components(f.Format) {
		if channel := f.channelOf(i); c.Size != 0 && channel >= 0 {
			c.Encode(raw[c.Dword][:], from[channel][:bits.Len64(a.Global)])
		}
	}
	a.write(g, raw, 0)
}

// EncodeTexel returns the bytes that a store of four channels leaves in an image.
func EncodeTexel(format isa.Format, selects uint32, colour [4]uint32) (encoded []byte) {
	f := formatting{format, selects}
	var raw Words
	for i, c := range texel.Components(format) {
		if channel := f.channelOf(i); c.Size != 0 && channel >= 0 {
			c.Encode(raw[c.Dword:], colour[channel:][:1])
		}
	}
	for _, dword := range raw {
		encoded = binary.LittleEndian.AppendUint32(encoded, dword)
	}
	return encoded[:format.Bytes()]
}

// component returns the register, or the half of one, that holds a component of the data.
func component(data isa.Operand, c int) isa.Operand {
	if data.Packed {
		data.Part, data.Fill = pick(c%2 == 0, isa.Low, isa.High), isa.FillKeep
		c /= 2
	}
	data.Reg += uint16(c)
	return data
}

// deliver writes some channels to consecutive registers of the result, or halves of them.
func (in *Inst) deliver(w *Wave, f *formatting, from *channels, wanted uint8) {
	target, next := in.program.Target, 0
	for channel := range lanesOf(uint64(wanted)) {
		dst, row := component(in.Dst, next), &from[channel]
		if next++; dst.Type == isa.F16 && dst.Part == isa.Whole {
			dst.Part = isa.Low
		}
		if dst.Part == isa.Low && target.SRAMECC {
			dst.Fill = isa.FillZero
		}
		if dst.Type == isa.F16 && !f.Integer() {
			rounding := pick(target.TruncatesD16Formats && f.Sizes[0] == 32, fp.Zero, fp.Nearest)
			for lane := range lanesOf(in.exec(w)) {
				row[lane] = fp.F16.Encode(float64(math.Float32frombits(row[lane])), rounding)
			}
		}
		w.writeRow(&dst, row, in.exec(w))
	}
}

// collect is the inverse of deliver. The channels that a store lacks are zero, or its first.
func (in *Inst) collect(w *Wave, f *formatting, to *channels, given uint8) {
	for channel := range to {
		row, index := &to[channel], bits.OnesCount8(given&(1<<channel-1))
		if given>>channel&1 == 0 {
			if index = 0; !in.program.Target.RepeatsFirstChannel {
				*row = Row{}
				continue
			}
		}
		src := component(in.Src[0], index)
		if *row = *w.vectorOrZero(&src, 0); src.Type != isa.F16 {
			continue
		}
		for lane := range lanesOf(in.exec(w)) {
			switch half := uint16(row[lane] >> partFields[src.Part].offset); {
			case !f.Integer():
				row[lane] = math.Float32bits(float32(fp.F16.Decode(uint32(half))))
			case f.Signed():
				row[lane] = uint32(int16(half))
			default:
				row[lane] = uint32(half)
			}
		}
	}
}

// locateFormatted works out the access of a LoadFormat or a StoreFormat, and the channels that it moves.
func (in *Inst) locateFormatted(w *Wave) (f formatting, moved uint8, err error) {
	if in.Mem.Space == isa.Image {
		f, err = in.locateTexels(w)
		return f, in.image.Channels, err
	}
	d := in.descriptor(w)
	f.Format = in.program.Target.BufferFormat(pick(in.Mem.Typed, in.Mem.Format, d.Format))
	f.selects = pick(in.Mem.Typed, isa.IdentitySelects, d.Selects)
	if w.Group.Workspace.Access.reset(0); f.Bytes() != 0 {
		_, err = in.locate(w, f.Bytes())
	}
	return f, 1<<in.Mem.Components - 1, err
}

// readFormatted loads the workspace's channels.
func (in *Inst) readFormatted(w *Wave) (f formatting, wanted uint8, err error) {
	f, wanted, err = in.locateFormatted(w)
	if workspace := w.Group.Workspace; err == nil {
		f.read(&workspace.channels, wanted, &workspace.Access, w.Group, in.lanes())
	}
	return f, wanted, err
}

func loadFormatted(in *Inst, w *Wave) error {
	f, wanted, err := in.readFormatted(w)
	if err == nil {
		in.deliver(w, &f, &w.Group.Workspace.channels, wanted)
	}
	return err
}

func storeFormatted(in *Inst, w *Wave) error {
	f, given, err := in.locateFormatted(w)
	if workspace := w.Group.Workspace; err == nil {
		in.collect(w, &f, &workspace.channels, given)
		f.write(&workspace.channels, &workspace.Access, w.Group)
	}
	return err
}

func init() {
	executors[isa.LoadFormat] = loadFormatted
	executors[isa.StoreFormat] = storeFormatted
}
