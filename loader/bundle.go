package loader

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
)

const (
	bundleMagic     = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
)

func isBundle(data []byte) bool {
	return bytes.HasPrefix(data, []byte(bundleMagic)) || bytes.HasPrefix(data, []byte(compressedMagic))
}

// startsBundle is isBundle for a search through padding, which after a bundle of format 1 includes its
// compressed bytes. Those hold the short magic number by chance, but not a small format and method too.
func startsBundle(data []byte) bool {
	return isBundle(data) && (len(data) < 8 || data[0] == bundleMagic[0] || data[5]|data[7] == 0 && data[4]|data[6] < 16)
}

// deviceCode returns the bundles of a host executable, library or object file.
func deviceCode(data []byte) ([]byte, error) {
	file, err := openELF(data)
	if err != nil {
		return nil, err
	}
	for _, section := range file.Sections {
		switch {
		case section.Name == ".hip_fatbin":
			return file.contents(section)
		case section.Name == ".llvm.offloading", strings.HasPrefix(section.Name, bundleMagic):
			return nil, malformed("the file holds relocatable device code (-fgpu-rdc); link it first")
		}
	}
	return nil, malformed("this ELF file is for %s, and has no HIP fat binary", file.Machine)
}

// eachBundle reads bundles that follow each other, with padding between them. plain gets the data from
// the start of an uncompressed bundle, and returns its size.
func eachBundle(data []byte, plain func([]byte) (uint64, error), compressed func(compressedBundle) error) error {
	for len(data) > 0 {
		var (
			size uint64
			err  error
		)
		if bytes.HasPrefix(data, []byte(compressedMagic)) {
			var bundle compressedBundle
			if bundle, size, err = readCompressedHeader(data); err == nil {
				err = compressed(bundle)
			}
		} else {
			size, err = plain(data)
		}
		if err != nil {
			return err
		}
		for data = data[size:]; len(data) > 0 && !startsBundle(data); {
			data = data[1:]
		}
	}
	return nil
}

// bundleRow is a row of a bundle's table.
type bundleRow struct {
	name         string
	offset, size uint64
}

// readTable reads the table of the uncompressed bundle that data starts, and returns the bundle's size.
// data need not go on to the entries.
func readTable(data []byte) (rows []bundleRow, size uint64, err error) {
	header, ok := within(data, 0, uint64(len(bundleMagic))+8)
	if !ok || !bytes.HasPrefix(header, []byte(bundleMagic)) {
		return nil, 0, malformed("the offload bundle has no whole header")
	}
	next := uint64(len(header))
	size = next
	for range le.Uint64(header[len(bundleMagic):]) {
		fields, ok := within(data, next, 24)
		if !ok {
			return nil, 0, malformed("the offload bundle's table is truncated")
		}
		name, ok := within(data, next+24, le.Uint64(fields[16:]))
		if !ok {
			return nil, 0, malformed("the offload bundle's table is truncated")
		}
		row := bundleRow{string(name), le.Uint64(fields), le.Uint64(fields[8:])}
		next += 24 + uint64(len(name))
		rows, size = append(rows, row), max(size, next, row.offset+row.size)
	}
	return rows, size, nil
}

// scanner collects the code objects of a container.
type scanner struct {
	entries      []Entry
	skipped      []string // the names of the first bundle's other entries
	bundle       int
	decompressed uint64
	decompressor
}

func (s *scanner) add(data []byte) error {
	target, err := targetOf(data)
	if err != nil {
		return err
	}
	s.entries = append(s.entries, Entry{Target: target, Bundle: s.bundle, Data: data})
	return nil
}

func (s *scanner) plain(data []byte) (uint64, error) {
	rows, size, err := readTable(data)
	if err != nil {
		return 0, err
	}
	for _, row := range rows {
		contents, ok := within(data, row.offset, row.size)
		if !ok {
			return 0, malformed("the offload bundle is truncated in its entry %.80q", row.name)
		}
		if isCodeObject(contents) {
			if err := s.add(contents); err != nil {
				return 0, err
			}
		} else if s.bundle == 0 && len(s.skipped) < 8 {
			s.skipped = append(s.skipped, fmt.Sprintf("%.80s", row.name))
		}
	}
	s.bundle++
	return size, nil
}

func (s *scanner) compressed(bundle compressedBundle) error {
	if bundle.size > maxDecompressedSize-s.decompressed {
		return malformed("the bundles expand to more than the limit of %d GiB", maxDecompressedSize>>30)
	}
	s.decompressed += bundle.size
	plain, err := s.expand(bundle, bundle.size)
	if err != nil {
		return err
	}
	if sum := md5.Sum(plain); !bytes.Equal(sum[:8], bundle.checksum) {
		return malformed("the compressed bundle does not match its checksum")
	}
	_, err = s.plain(plain)
	return err
}

// maxTableSize is enough for the table of a bundle with hundreds of targets.
const maxTableSize = 32 << 10

// HostTargets lists the distinct targets that the bundles of a host executable or library name, or else those of
// its OpenMP code. Unlike Open it reads only the bundles' tables, so its cost does not grow with their code.
func HostTargets(data []byte) ([]TargetID, error) {
	bundles, err := deviceCode(data)
	if err != nil {
		if ids := openMPTargets(data); ids != nil {
			return ids, nil
		}
		return nil, err
	}
	var (
		ids []TargetID
		d   decompressor
	)
	list := func(data []byte) (uint64, error) {
		rows, size, err := readTable(data)
		for _, row := range rows {
			if id, err := ParseTargetID(row.name); err == nil && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		return min(size, uint64(len(data))), err
	}
	err = eachBundle(bundles, list, func(bundle compressedBundle) error {
		table, err := d.expand(bundle, min(bundle.size, maxTableSize))
		if err == nil {
			_, err = list(table)
		}
		return err
	})
	return ids, err
}
