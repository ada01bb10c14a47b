package loader

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
)

const (
	elfHeaderSize = 64
	osABIHSA      = 64

	// maxSectionExpansion bounds a compressed ELF section, which only debug information uses.
	maxSectionExpansion = 1 << 30
)

// The notes that matter. Their types do not overlap between the owners AMD and AMDGPU.
const (
	noteLegacyISA      = 3
	noteLegacyMetadata = 10
	noteMetadata       = 32
)

type elfFile struct {
	*elf.File
	data []byte
}

func isCodeObject(data []byte) bool {
	return len(data) >= 20 && bytes.HasPrefix(data, []byte(elf.ELFMAG)) && elf.Machine(le.Uint16(data[18:])) == elf.EM_AMDGPU
}

func openELF(data []byte) (*elfFile, error) {
	file, err := elf.NewFile(bytes.NewReader(data))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, malformed("the ELF file is truncated at %d bytes", len(data))
	}
	if err != nil {
		return nil, malformed("the ELF file is corrupt: %v", err)
	}
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_COMPRESSED != 0 && file.Machine == elf.EM_AMDGPU && section.Size > maxSectionExpansion {
			return nil, malformed("section %q expands to more than the limit of %d GiB", section.Name, maxSectionExpansion>>30)
		}
	}
	return &elfFile{file, data}, nil
}

// contents returns the bytes of a section as stored, without copying them.
func (f *elfFile) contents(section *elf.Section) ([]byte, error) {
	if section.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	data, ok := within(f.data, section.Offset, section.FileSize)
	if !ok {
		return nil, malformed("the ELF file is truncated in section %q", section.Name)
	}
	return data, nil
}

// notes returns the contents of AMD's notes, by type. Linking several objects leaves a note of each.
func (f *elfFile) notes() (map[uint32][][]byte, error) {
	notes := map[uint32][][]byte{}
	for _, section := range f.Sections {
		if section.Type != elf.SHT_NOTE {
			continue
		}
		data, err := f.contents(section)
		if err != nil {
			return nil, err
		}
		for len(data) >= 12 {
			nameSize, size, kind := uint64(le.Uint32(data)), uint64(le.Uint32(data[4:])), le.Uint32(data[8:])
			start := 12 + alignUp(nameSize, 4)
			contents, ok := within(data, start, size)
			if !ok {
				return nil, malformed("a note in section %q is truncated", section.Name)
			}
			if bytes.HasPrefix(data[12:start], []byte("AMD")) {
				notes[kind] = append(notes[kind], contents)
			}
			data = data[min(start+alignUp(size, 4), uint64(len(data))):]
		}
	}
	return notes, nil
}

func versionOf(header []byte) int { return int(header[elf.EI_ABIVERSION]) + 2 }

// targetOf reads no more of a code object than it must to name its target.
func targetOf(data []byte) (TargetID, error) {
	if len(data) < elfHeaderSize {
		return TargetID{}, malformed("the ELF file is truncated at %d bytes", len(data))
	}
	if elf.Class(data[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(data[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return TargetID{}, malformed("the code object is not 64-bit little-endian ELF")
	}
	if flags := le.Uint32(data[48:]); uint8(flags) >= 0x20 || versionOf(data) > 2 {
		return targetOfFlags(flags, versionOf(data)), nil
	}
	file, err := openELF(data)
	if err != nil {
		return TargetID{}, err
	}
	notes, err := file.notes()
	if err != nil {
		return TargetID{}, err
	}
	for _, note := range notes[noteLegacyISA] {
		if len(note) >= 16 {
			return legacyTarget(le.Uint32(note[4:]), le.Uint32(note[8:]), le.Uint32(note[12:])), nil
		}
	}
	return TargetID{}, malformed("the code object names no processor; build it with -mcpu")
}
