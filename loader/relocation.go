package loader

import (
	"debug/elf"
)

// relocationType is an R_AMDGPU_* value.
type relocationType uint32

const (
	relocNone       relocationType = 0
	relocAbs32Lo    relocationType = 1
	relocAbs32Hi    relocationType = 2
	relocAbs64      relocationType = 3
	relocRel32      relocationType = 4
	relocRel64      relocationType = 5
	relocAbs32      relocationType = 6
	relocGOT32      relocationType = 7
	relocGOT32Lo    relocationType = 8
	relocGOT32Hi    relocationType = 9
	relocRel32Lo    relocationType = 10
	relocRel32Hi    relocationType = 11
	relocRelative64 relocationType = 13
	relocRel16      relocationType = 14
)

// relocationRule says how a field is made from the address of its target.
type relocationRule struct {
	bytes      uint64
	shift      uint
	pcRelative bool
	throughGOT bool // the target is a slot that holds the symbol's address
}

var relocationRules = map[relocationType]relocationRule{
	relocAbs32Lo:    {bytes: 4},
	relocAbs32Hi:    {bytes: 4, shift: 32},
	relocAbs32:      {bytes: 4},
	relocAbs64:      {bytes: 8},
	relocRelative64: {bytes: 8},
	relocRel16:      {bytes: 2, shift: 2, pcRelative: true},
	relocRel32:      {bytes: 4, pcRelative: true},
	relocRel32Lo:    {bytes: 4, pcRelative: true},
	relocRel32Hi:    {bytes: 4, shift: 32, pcRelative: true},
	relocRel64:      {bytes: 8, pcRelative: true},
	relocGOT32:      {bytes: 4, pcRelative: true, throughGOT: true},
	relocGOT32Lo:    {bytes: 4, pcRelative: true, throughGOT: true},
	relocGOT32Hi:    {bytes: 4, shift: 32, pcRelative: true, throughGOT: true},
}

type relocation struct {
	relocationRule
	offset   uint64
	symbol   *elf.Symbol // or nil
	addend   uint64
	fromBase bool // the addend counts from the start of the image
}

// apply fills field, for an image at base and a symbol at target.
func (r relocation) apply(field []byte, base, target uint64) {
	if r.fromBase {
		target = base
	}
	value := target + r.addend
	if r.pcRelative {
		value -= base + r.offset
	}
	var encoded [8]byte
	le.PutUint64(encoded[:], value>>r.shift)
	copy(field[:r.bytes], encoded[:])
}

func isRelocationTable(section *elf.Section) bool {
	return section.Type == elf.SHT_RELA || section.Type == elf.SHT_REL
}

// readRelocations collects the relocations of the image: the dynamic ones of a linked object, and
// those of the loaded sections of a relocatable one.
func (o *Object) readRelocations() error {
	symbols := o.symbols
	if !o.Relocatable {
		symbols, _ = o.file.DynamicSymbols() // A relocation that needs a missing table fails below.
	}
	for _, table := range o.file.Sections {
		if !isRelocationTable(table) {
			continue
		}
		patched, base := table, uint64(0)
		if o.Relocatable {
			if int(table.Info) >= len(o.sectionAt) {
				return malformed("section %q relocates a section that does not exist", table.Name)
			}
			patched, base = o.file.Sections[table.Info], o.sectionAt[table.Info]
		}
		if patched.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		rows, err := o.decodeRelocations(table, symbols, base, o.ImageSize, o.bytesAt)
		if err != nil {
			return err
		}
		o.relocations = append(o.relocations, rows...)
	}
	return o.buildGOT()
}

// decodeRelocations reads a table whose offsets count from base, and must end by limit. bytesAt
// supplies the addends that are stored in place.
func (o *Object) decodeRelocations(table *elf.Section, symbols []elf.Symbol, base, limit uint64, bytesAt func(uint64) []byte) ([]relocation, error) {
	data, err := o.file.contents(table)
	if err != nil {
		return nil, err
	}
	rowSize := 24
	if table.Type == elf.SHT_REL {
		rowSize = 16
	}
	rows := make([]relocation, 0, len(data)/rowSize)
	for ; len(data) >= rowSize; data = data[rowSize:] {
		kind, index := relocationType(le.Uint32(data[8:])), uint64(le.Uint32(data[12:]))
		if kind == relocNone {
			continue
		}
		rule, known := relocationRules[kind]
		r := relocation{relocationRule: rule, offset: base + le.Uint64(data), fromBase: kind == relocRelative64}
		switch {
		case !known:
			return nil, malformed("section %q has the unknown relocation type %d", table.Name, kind)
		case r.offset > limit || r.bytes > limit-r.offset:
			return nil, malformed("section %q relocates a place outside the image", table.Name)
		case index > uint64(len(symbols)):
			return nil, malformed("section %q names a symbol that does not exist", table.Name)
		case index > 0:
			r.symbol = &symbols[index-1]
		}
		if table.Type == elf.SHT_RELA {
			r.addend = le.Uint64(data[16:])
		} else {
			r.addend = signExtended(bytesAt(r.offset), r.bytes)
		}
		if kind == relocRel16 {
			r.addend -= 4 // A branch counts from the next instruction.
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func signExtended(field []byte, size uint64) uint64 {
	var top [8]byte
	copy(top[8-size:], field)
	return uint64(int64(le.Uint64(top[:])) >> (64 - 8*size))
}

// buildGOT does the linker's part for the relocations that go through the global offset table: it
// gives each symbol a slot at the end of the image, and points them at that.
func (o *Object) buildGOT() error {
	slots := map[*elf.Symbol]uint64{}
	for i, r := range o.relocations {
		if !r.throughGOT {
			continue
		}
		slot, ok := slots[r.symbol]
		if !ok {
			var err error
			if slot, err = o.reserve(8, 8); err != nil {
				return err
			}
			slots[r.symbol] = slot
			o.relocations = append(o.relocations, relocation{relocationRule: relocationRules[relocAbs64], offset: slot, symbol: r.symbol})
		}
		r.symbol, r.fromBase, r.addend = nil, true, r.addend+slot
		o.relocations[i] = r
	}
	return nil
}
