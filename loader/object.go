package loader

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"sync"
)

// Object is a parsed code object. Until Detach it is immutable, and so safe for concurrent use.
type Object struct {
	Target      TargetID
	Version     int  // of the code object format, 2 to 6
	Relocatable bool // a .o file, which Place links

	Kernels []*Kernel // by rising offset
	Symbols []Symbol  // the defined ones, by rising offset
	Code    []Section
	Printf  []PrintfFormat

	// ImageSize is the number of bytes that Place needs.
	ImageSize uint64

	file         *elfFile
	symbols      []elf.Symbol
	sectionAt    []uint64          // the image offset of each section
	commonAt     map[string]uint64 // and of each common symbol
	pieces       []piece
	relocations  []relocation
	debugInfo    func() (*dwarf.Data, error)
	lines        func() []lineRow
	inlinedCalls func() []inlinedCall
}

// Section is a section of machine code, before relocation.
type Section struct {
	Name    string
	Offset  uint64 // in the image
	Address uint64 // as the file has it: zero in a relocatable object
	Data    []byte
}

// SymbolKind says what a symbol names.
type SymbolKind uint8

// The kinds of symbol.
const (
	Label    SymbolKind = iota
	Function            // also the code of a kernel, from version 3
	Variable
	KernelDescriptor // the object that a dispatch packet points to
)

// Symbol is a named place in the image.
type Symbol struct {
	Name         string
	Kind         SymbolKind
	Offset, Size uint64
	Global       bool // not local to its source file
	ReadOnly     bool
}

// symbolTypeLegacyKernel is STT_AMDGPU_HSA_KERNEL, the type of a version 2 kernel.
const symbolTypeLegacyKernel = elf.STT_LOOS

// Parse reads a bare code object. data must not change while the Object is in use.
func Parse(data []byte) (*Object, error) {
	if !isCodeObject(data) {
		return nil, malformed("the file is not an AMDGPU ELF file")
	}
	target, err := targetOf(data)
	if err != nil {
		return nil, err
	}
	file, err := openELF(data)
	if err != nil {
		return nil, err
	}
	o := &Object{Target: target, Version: versionOf(data), Relocatable: file.Type == elf.ET_REL, file: file}
	o.debugInfo = sync.OnceValues(o.openDWARF)
	o.lines, o.inlinedCalls = sync.OnceValue(o.readLines), sync.OnceValue(o.readInlinedCalls)
	switch {
	case file.OSABI != osABIHSA && file.OSABI != elf.ELFOSABI_NONE:
		return nil, malformed("the code object is for OS ABI %d; build it for amdgcn-amd-amdhsa", uint8(file.OSABI))
	case o.Version > 6:
		return nil, malformed("the code object has version %d; versions 2 to 6 are supported", o.Version)
	case file.Type != elf.ET_REL && file.Type != elf.ET_DYN && file.Type != elf.ET_EXEC:
		return nil, malformed("the code object has the ELF type %s", file.Type)
	}
	for _, step := range []func() error{o.readSymbolTable, o.layOut, o.readRelocations, o.listSymbols, o.readKernels} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// Bytes returns the file that the object was parsed from.
func (o *Object) Bytes() []byte { return o.file.data }

// Detach lets go of the file, which may then change or be freed. That spares a copy of an object that has
// been placed. Its kernels, symbols and source positions remain, but not Code, Bytes, Place or Undefined.
func (o *Object) Detach() {
	_, _ = o.debugInfo() // copies the sections; its users see any error
	o.Code, o.file, o.symbols, o.pieces, o.relocations = nil, nil, nil, nil, nil
}

// Symbol finds a symbol by its exact name, preferring a global one.
func (o *Object) Symbol(name string) (Symbol, bool) {
	var found Symbol
	ok := false
	for _, symbol := range o.Symbols {
		if symbol.Name == name && (!ok || symbol.Global) {
			found, ok = symbol, true
		}
	}
	return found, ok
}

// readSymbolTable takes the full table, or the dynamic one if the object was stripped.
func (o *Object) readSymbolTable() error {
	symbols, err := o.file.Symbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		symbols, err = o.file.DynamicSymbols()
	}
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return malformed("the symbol table is corrupt: %v", err)
	}
	o.symbols = symbols
	return nil
}

// offsetOf returns where a symbol lies: in the image, or in its section if that is not loaded.
func (o *Object) offsetOf(symbol elf.Symbol) (uint64, bool) {
	switch {
	case symbol.Section == elf.SHN_COMMON:
		offset, ok := o.commonAt[symbol.Name]
		return offset, ok
	case symbol.Section == elf.SHN_UNDEF || int(symbol.Section) >= len(o.sectionAt):
		return 0, false
	case o.Relocatable:
		return o.sectionAt[symbol.Section] + symbol.Value, true
	}
	return symbol.Value, true
}

func (o *Object) listSymbols() error {
	for _, s := range o.symbols {
		offset, defined := o.offsetOf(s)
		if !defined {
			continue
		}
		flags := elf.SHF_ALLOC | elf.SHF_WRITE
		if s.Section != elf.SHN_COMMON {
			flags = o.file.Sections[s.Section].Flags
		}
		kind, listed := symbolKind(s)
		if !listed || flags&elf.SHF_ALLOC == 0 || (s.Name == "" && kind != KernelDescriptor) {
			continue
		}
		if kind != Label && (offset > o.ImageSize || s.Size > o.ImageSize-offset) {
			return malformed("symbol %.80q lies outside the image", s.Name)
		}
		o.Symbols = append(o.Symbols, Symbol{
			Name: s.Name, Kind: kind, Offset: offset, Size: s.Size,
			Global: elf.ST_BIND(s.Info) != elf.STB_LOCAL, ReadOnly: flags&elf.SHF_WRITE == 0,
		})
	}
	slices.SortStableFunc(o.Symbols, func(a, b Symbol) int { return cmp.Compare(a.Offset, b.Offset) })
	return nil
}

func symbolKind(s elf.Symbol) (kind SymbolKind, listed bool) {
	switch elf.ST_TYPE(s.Info) {
	case symbolTypeLegacyKernel:
		return KernelDescriptor, true
	case elf.STT_FUNC:
		return Function, true
	case elf.STT_OBJECT, elf.STT_COMMON:
		if strings.HasSuffix(s.Name, descriptorSuffix) {
			return KernelDescriptor, true
		}
		return Variable, true
	case elf.STT_NOTYPE:
		return Label, true
	default:
		return Label, false
	}
}
