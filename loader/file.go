// Package loader reads AMDGPU code objects, versions 2 to 6, and the containers that hold them.
//
// Open finds the code objects in a file, and File.Select parses those that suit a GPU. An Object
// describes an image: all of its offsets count from the address given to Object.Place.
package loader

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits on input. Anything larger is refused before it is allocated.
const (
	MaxFileSize         = 16 << 30 // of a container
	maxDecompressedSize = 8 << 30  // of all the compressed bundles in a container
	maxImageSize        = 64 << 30 // of a placed code object, zero-filled variables included
	MaxKernargSize      = 1 << 20  // of one kernel's arguments
)

// ErrFormat is wrapped by every error about a foreign, truncated or corrupt file.
var ErrFormat = errors.New("not valid AMDGPU code")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
}

var le = binary.LittleEndian

// File is a container of code objects: a bare one, an offload bundle, or a host executable, library
// or object file with any number of bundles.
type File struct {
	Entries []Entry // never empty, and in the order of the file
}

// Entry is a code object that has not been parsed yet.
type Entry struct {
	Target TargetID
	Bundle int    // entries of one bundle hold the same code for different targets
	Data   []byte // for Parse
}

// TargetError reports that a file has no code for a GPU.
type TargetError struct {
	Want TargetID
	Have []TargetID
}

func (e *TargetError) Error() string {
	names := make([]string, len(e.Have))
	for i, id := range e.Have {
		names[i] = id.String()
	}
	return fmt.Sprintf("no code for %s: the file has code for %s", e.Want, strings.Join(names, ", "))
}

// Open finds the code objects in data, which must not change while they are in use.
func Open(data []byte) (*File, error) {
	var (
		found scanner
		err   error
	)
	switch {
	case len(data) == 0:
		err = malformed("the file is empty")
	case uint64(len(data)) > MaxFileSize:
		err = malformed("the file is larger than the limit of %d GiB", MaxFileSize>>30)
	case isBundle(data):
		err = eachBundle(data, found.plain, found.compressed)
	case isCodeObject(data):
		err = found.add(data)
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		if data, err = deviceCode(data); err == nil {
			err = eachBundle(data, found.plain, found.compressed)
		}
	default:
		err = foreign(data)
	}
	if err != nil {
		return nil, err
	}
	if len(found.entries) == 0 {
		return nil, malformed("the bundle holds no AMDGPU machine code, only %q", found.skipped)
	}
	return &File{Entries: found.entries}, nil
}

func foreign(data []byte) error {
	switch {
	case bytes.HasPrefix(data, []byte("BC\xc0\xde")):
		return malformed("this is LLVM bitcode; compile it to a code object first")
	case bytes.HasPrefix(data, []byte("!<arch>\n")):
		return malformed("this is a static library; extract its members with ar")
	}
	return malformed("the file is neither ELF nor an offload bundle")
}

// Targets lists the distinct targets of the entries.
func (f *File) Targets() []TargetID {
	var ids []TargetID
	for _, entry := range f.Entries {
		if !slices.Contains(ids, entry.Target) {
			ids = append(ids, entry.Target)
		}
	}
	return ids
}

// For returns the entry that suits gpu best from each bundle that has one. If none has, the error is
// a *TargetError.
func (f *File) For(gpu TargetID) ([]Entry, error) {
	var chosen []Entry
	for _, entry := range f.Entries {
		last := len(chosen) - 1
		switch {
		case !entry.Target.RunsOn(gpu):
		case last < 0 || chosen[last].Bundle != entry.Bundle:
			chosen = append(chosen, entry)
		case entry.Target.preference(gpu) > chosen[last].Target.preference(gpu):
			chosen[last] = entry
		}
	}
	if len(chosen) == 0 {
		return nil, &TargetError{Want: gpu, Have: f.Targets()}
	}
	return chosen, nil
}

// Select parses the entries that For chooses.
func (f *File) Select(gpu TargetID) ([]*Object, error) {
	entries, err := f.For(gpu)
	if err != nil {
		return nil, err
	}
	objects := make([]*Object, len(entries))
	for i, entry := range entries {
		if objects[i], err = Parse(entry.Data); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// within returns the size bytes at offset, if data has them.
func within(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}

func alignUp(n, alignment uint64) uint64 {
	alignment = max(alignment, 1)
	return (n + alignment - 1) / alignment * alignment
}
