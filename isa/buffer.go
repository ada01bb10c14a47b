package isa

// Descriptor is a buffer resource as one instruction sees it, whatever the generation.
type Descriptor struct {
	Base    uint64
	Stride  uint64 // between records, in bytes
	Records uint64 // the size, in bytes or in records as Check says
	Check   RangeCheck

	// AddLane adds the lane's number to the record index.
	AddLane bool

	// A swizzled buffer interleaves Columns records, Element bytes at a time.
	Swizzled         bool
	Element, Columns uint64

	Format  uint8  // as in Memory
	Selects uint32 // three bits for each component
}

// RangeCheck is the rule that says which bytes lie within a buffer. Loads outside give zero, and
// stores and atomics are dropped. Formatted accesses and atomics are checked whole, and the others
// a dword at a time.
type RangeCheck uint8

// The range checks, each with what it lets through.
const (
	CheckUnbound     RangeCheck = iota // nothing
	CheckNone                          // everything
	CheckNotEmpty                      // everything, unless Records is zero
	CheckBytes                         // what ends within Records bytes, the scalar offset included
	CheckLinear                        // the same, with the index times the stride included too
	CheckIndex                         // an index below Records
	CheckRecord                        // that, and only what ends within the stride
	CheckRecordsLeft                   // CheckRecord, with the scalar offset taken off Records
)

// Descriptor decodes the four words of a buffer resource, for an access through it.
func (t *Target) Descriptor(words [4]uint32, access *Memory) Descriptor {
	d := Descriptor{
		Base:    uint64(words[1]&0xffff)<<32 | uint64(words[0]),
		Stride:  uint64(words[1] >> 16 & 0x3fff),
		Records: uint64(words[2]),
		AddLane: words[3]>>23&1 != 0,
		Selects: words[3] & 0xfff,

		Swizzled: words[1]>>31 != 0,
		Element:  4,
		Columns:  8 << (words[3] >> 21 & 3),
	}
	switch {
	case access.Space == ConstantDesc: // it uses only the base and the size
		if d.Check = CheckBytes; t.Generation >= GFX9 {
			d.Records *= max(d.Stride, 1)
		}
	case t.Generation >= GFX10:
		d.decodeRDNA(t, words, access)
	default:
		d.decodeGCN(t, words, access)
	}
	return d
}

// decodeGCN serves GFX8 and GFX9, where the kind of access picks the range check.
func (d *Descriptor) decodeGCN(t *Target, words [4]uint32, access *Memory) {
	dataFormat, numberFormat := uint8(words[3]>>15&15), uint8(words[3]>>12&7)
	d.Format = dataFormat | numberFormat<<4
	if t.Generation == GFX8 {
		d.Element = 2 << (words[3] >> 19 & 3)
	}
	indexed := access.Index.Kind != None
	formatIsStride := d.AddLane && access.Components == 0
	switch {
	case dataFormat == 0 && !formatIsStride:
		d.Check = CheckUnbound
	case d.AddLane && !indexed:
		d.Check = CheckNone
	case t.Generation == GFX8 && !d.Swizzled:
		d.Check = CheckLinear
	case indexed && d.Stride != 0:
		d.Check = CheckIndex
	default:
		d.Check = CheckBytes
	}
	if t.SwizzlesOnlyByLane {
		d.Swizzled = d.Swizzled && d.AddLane
		d.AddLane = d.AddLane && (d.Swizzled || !indexed)
	}
	if formatIsStride && d.AddLane {
		d.Stride |= uint64(dataFormat) << 14
	}
}

// decodeRDNA serves GFX10 and later, where the descriptor's OOB_SELECT picks the range check.
func (d *Descriptor) decodeRDNA(t *Target, words [4]uint32, access *Memory) {
	d.Format = uint8(words[3] >> 12 & 0x7f)
	if t.Generation >= GFX11 {
		indexed, swizzle := access.Index.Kind != None, words[1]>>30
		d.Format &= 0x3f
		d.Swizzled = swizzle != 0 && (indexed || d.AddLane)
		d.AddLane = d.AddLane && !indexed
		if swizzle == 3 {
			d.Element = 16
		}
	}
	d.Check = [...]RangeCheck{CheckRecord, CheckIndex, CheckNotEmpty, CheckBytes}[words[3]>>28&3]
	switch {
	case d.Format == 0:
		d.Check = CheckUnbound
	case d.Check == CheckBytes && d.Swizzled && d.Stride != 0:
		d.Check = CheckRecordsLeft
	}
}

// Room returns how many bytes, from an offset in a record, lie within the buffer. It may be negative.
func (d *Descriptor) Room(index, offset, scalarOffset uint32) int64 {
	const unlimited = 1 << 62
	records, record, stride := int64(d.Records), int64(index), int64(d.Stride)
	switch check := d.Check; {
	case check == CheckBytes:
		return records - int64(scalarOffset) - int64(offset)
	case check == CheckLinear:
		return records - int64(scalarOffset) - int64(offset) - record*stride
	case check == CheckNone,
		check == CheckNotEmpty && records != 0,
		check == CheckIndex && record < records:
		return unlimited
	case check == CheckRecord && record < records,
		check == CheckRecordsLeft && record < records-int64(scalarOffset):
		return stride - int64(offset)
	}
	return 0
}

// Place returns the distance of a record's byte from the base. The scalar offset is added to that.
func (d *Descriptor) Place(index, offset uint32) uint64 {
	record, at := uint64(index), uint64(offset)
	if !d.Swizzled {
		return record*d.Stride + at
	}
	column, within := record&(d.Columns-1), at&(d.Element-1)
	return (record-column)*d.Stride + (at-within)*d.Columns + column*d.Element + within
}
