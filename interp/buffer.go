package interp

import "github.com/wavejit/wavejit/isa"

// descriptor is a buffer resource, whatever the generation.
type descriptor struct {
	base, stride, records uint64

	swizzled             bool
	element, indexStride uint64
	addLane              bool

	bounds  uint32 // OOB_SELECT, from GFX10 on
	format  uint8  // as in isa.Memory
	selects uint32 // three bits for each component
}

func (in *Inst) descriptor(w *Wave) descriptor {
	var words [4]uint32
	if in.Mem.Base.Kind == isa.Scalar {
		copy(words[:], w.SGPR[in.Mem.Base.Reg:])
	}
	d := descriptor{
		base: join(words[1]&0xffff, words[0]), stride: uint64(words[1] >> 16 & 0x3fff), records: uint64(words[2]),
		swizzled: words[1]>>31 != 0, element: 4, indexStride: 8 << (words[3] >> 21 & 3), addLane: words[3]>>23&1 != 0,
		bounds: words[3] >> 28 & 3, format: uint8(words[3] >> 12 & 0x7f), selects: words[3] & 0xfff,
	}
	switch {
	case in.since(isa.GFX11):
		d.swizzled, d.element, d.format = words[1]>>30 != 0, 2<<(words[1]>>30), d.format&0x3f
	case !in.since(isa.GFX10):
		d.format = d.format>>3 | d.format&7<<4
		if !in.since(isa.GFX9) {
			d.element = 2 << (words[3] >> 19 & 3)
		}
		if d.addLane && !in.formatted() { // the data format's bits extend the stride
			d.stride |= uint64(d.format&15) << 14
		}
	}
	return d
}

func (in *Inst) formatted() bool { return in.Mem.Components != 0 }

// room returns how many bytes from an offset in a record lie within the buffer. Before GFX10 a
// dword counts as within it if its first byte is.
func (in *Inst) room(d *descriptor, index, offset, scalarOffset int64) int64 {
	records, stride := int64(d.records), int64(d.stride)
	if in.since(isa.GFX10) {
		switch {
		case d.bounds == 2:
			return pick[int64](records != 0, unbounded, 0)
		case d.bounds == 3 && (!d.swizzled || stride == 0):
			return records - scalarOffset - offset
		case index >= records:
			return 0
		}
		return pick(d.bounds == 1, unbounded, stride-offset)
	}
	indexed := in.Mem.Index.Kind != isa.None
	switch {
	case d.addLane && !indexed:
		return unbounded
	case !in.since(isa.GFX9) && !d.swizzled: // its size is in bytes even with a stride
		offset += index * stride
	case indexed && stride != 0:
		return pick[int64](index < records, unbounded, 0)
	}
	return (records - offset + 3) &^ 3
}

func (in *Inst) locateInBuffer(w *Wave, a *Access) {
	m, d := &in.Mem, in.descriptor(w)
	scalarOffset := uint64(uint32(in.scalar(w, &m.SOffset)))
	indices, offsets := w.vectorOrZero(&m.Index, 0), w.vectorOrZero(&m.Addr, 0)
	whole := in.Op == isa.Atomic || in.formatted() || a.Bytes <= 4 // all or nothing
	for lane := range lanesOf(in.exec(w)) {
		index, offset := uint64(indices[lane]), uint64(offsets[lane]+uint32(m.Offset))
		if d.addLane {
			index += uint64(lane)
		}
		if room := in.room(&d, int64(index), int64(offset), int64(scalarOffset)); room < int64(a.Bytes) {
			if whole || room < 4 {
				continue
			}
			a.partial |= 1 << lane
			a.kept[lane] = uint8(room &^ 3)
		}
		a.Global |= 1 << lane
		a.Addr[lane] = d.base + scalarOffset + d.place(index, offset)
	}
	if d.swizzled && d.element == 4 {
		a.Swizzled, a.Stride = a.Global, 4*d.indexStride
	}
}

// place returns the distance of a record's byte from the base.
func (d *descriptor) place(index, offset uint64) uint64 {
	if !d.swizzled {
		return index*d.stride + offset
	}
	column, within := index&(d.indexStride-1), offset&(d.element-1)
	return (index-column)*d.stride + (offset-within)*d.indexStride + column*d.element + within
}
