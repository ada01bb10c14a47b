package loader

import (
	"debug/elf"
	"fmt"
	"slices"
)

// ImageAlignment is the alignment of the address at which an image is placed.
const ImageAlignment = 4096

// piece is a part of the image that comes from the file.
type piece struct {
	offset uint64
	data   []byte
}

// UndefinedError reports a symbol that a code object uses and nothing defines.
type UndefinedError struct{ Name string }

func (e *UndefinedError) Error() string {
	return fmt.Sprintf("the code uses the undefined symbol %.200q", Demangle(e.Name))
}

// Place writes the image into memory, which holds at least ImageSize zero bytes and which the GPU
// sees at address. resolve, which may be nil, gives the addresses of external symbols; a missing one
// that is not weak is an *UndefinedError.
func (o *Object) Place(memory []byte, address uint64, resolve func(name string) (uint64, bool)) error {
	if uint64(len(memory)) < o.ImageSize {
		return fmt.Errorf("the image needs %d bytes, and has %d", o.ImageSize, len(memory))
	}
	for _, p := range o.pieces {
		copy(memory[p.offset:], p.data)
	}
	for _, r := range o.relocations {
		target, err := o.addressOf(r.symbol, address, resolve)
		if err != nil {
			return err
		}
		r.apply(memory[r.offset:], address, target)
	}
	return nil
}

// Undefined lists the external symbols that Place asks for.
func (o *Object) Undefined() []string {
	var names []string
	for _, r := range o.relocations {
		if r.symbol != nil && r.symbol.Section == elf.SHN_UNDEF {
			names = append(names, r.symbol.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (o *Object) addressOf(symbol *elf.Symbol, base uint64, resolve func(string) (uint64, bool)) (uint64, error) {
	if symbol == nil {
		return 0, nil
	}
	if symbol.Section == elf.SHN_ABS {
		return symbol.Value, nil
	}
	if offset, ok := o.offsetOf(*symbol); ok {
		return base + offset, nil
	}
	if resolve != nil {
		if address, ok := resolve(symbol.Name); ok {
			return address, nil
		}
	}
	if elf.ST_BIND(symbol.Info) == elf.STB_WEAK {
		return 0, nil
	}
	return 0, &UndefinedError{Name: symbol.Name}
}

// bytesAt returns the file's bytes from an image offset to the end of their piece.
func (o *Object) bytesAt(offset uint64) []byte {
	for _, p := range o.pieces {
		if offset >= p.offset && offset-p.offset < uint64(len(p.data)) {
			return p.data[offset-p.offset:]
		}
	}
	return nil
}

// cover extends the image over size bytes at offset.
func (o *Object) cover(offset, size uint64) error {
	if offset > maxImageSize || size > maxImageSize-offset {
		return malformed("the image is larger than the limit of %d GiB", maxImageSize>>30)
	}
	o.ImageSize = max(o.ImageSize, offset+size)
	return nil
}

// reserve adds size bytes to the end of the image, and returns their offset.
func (o *Object) reserve(size, alignment uint64) (uint64, error) {
	offset := alignUp(o.ImageSize, min(alignment, 1<<20))
	return offset, o.cover(offset, size)
}

// layOut gives each section its place: a linked object keeps its addresses, and the sections of a
// relocatable one follow each other.
func (o *Object) layOut() error {
	o.sectionAt = make([]uint64, len(o.file.Sections))
	for i, section := range o.file.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		data, err := o.file.contents(section)
		if err != nil {
			return err
		}
		offset, size := section.Addr, max(section.Size, uint64(len(data)))
		if o.Relocatable {
			offset, err = o.reserve(size, section.Addralign)
		} else {
			err = o.cover(offset, size)
		}
		if err != nil {
			return err
		}
		o.sectionAt[i] = offset
		o.pieces = append(o.pieces, piece{offset, data})
		if section.Flags&elf.SHF_EXECINSTR != 0 && len(data) > 0 {
			o.Code = append(o.Code, Section{Name: section.Name, Offset: offset, Address: section.Addr, Data: data})
		}
	}
	if len(o.pieces) == 0 {
		return malformed("the code object has no sections to load")
	}
	o.commonAt = map[string]uint64{}
	for _, symbol := range o.symbols {
		if symbol.Section == elf.SHN_COMMON {
			offset, err := o.reserve(symbol.Size, symbol.Value)
			if err != nil {
				return err
			}
			o.commonAt[symbol.Name] = offset
		}
	}
	return nil
}
