package loader

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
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

// scanner collects the code objects of a container.
type scanner struct {
	entries      []Entry
	skipped      []string // the names of the first bundle's other entries
	bundle       int
	decompressed uint64
}

func (s *scanner) add(data []byte) error {
	target, err := targetOf(data)
	if err != nil {
		return err
	}
	s.entries = append(s.entries, Entry{Target: target, Bundle: s.bundle, Data: data})
	return nil
}

func (s *scanner) hostBinary(data []byte) error {
	file, err := openELF(data)
	if err != nil {
		return err
	}
	for _, section := range file.Sections {
		switch {
		case section.Name == ".hip_fatbin":
			contents, err := file.contents(section)
			if err != nil {
				return err
			}
			return s.bundles(contents)
		case section.Name == ".llvm.offloading", strings.HasPrefix(section.Name, bundleMagic):
			return malformed("the file holds relocatable device code (-fgpu-rdc); link it first")
		}
	}
	return malformed("this ELF file is for %s, and has no HIP fat binary", file.Machine)
}

// bundles reads bundles that follow each other, with padding between them.
func (s *scanner) bundles(data []byte) error {
	for {
		read := s.plain
		if bytes.HasPrefix(data, []byte(compressedMagic)) {
			read = s.compressed
		}
		size, err := read(data)
		if err != nil {
			return err
		}
		s.bundle++
		for data = data[size:]; !startsBundle(data); data = data[1:] {
			if len(data) == 0 {
				return nil
			}
		}
	}
}

// plain reads the uncompressed bundle at the start of data, and returns its size.
func (s *scanner) plain(data []byte) (uint64, error) {
	header, ok := within(data, 0, uint64(len(bundleMagic))+8)
	if !ok || !bytes.HasPrefix(header, []byte(bundleMagic)) {
		return 0, malformed("the offload bundle has no whole header")
	}
	next := uint64(len(header))
	end := next
	for range le.Uint64(header[len(bundleMagic):]) {
		row, ok := within(data, next, 24)
		if !ok {
			return 0, malformed("the offload bundle's table is truncated")
		}
		offset, size, nameSize := le.Uint64(row), le.Uint64(row[8:]), le.Uint64(row[16:])
		name, ok := within(data, next+24, nameSize)
		if !ok {
			return 0, malformed("the offload bundle's table is truncated")
		}
		contents, ok := within(data, offset, size)
		if !ok {
			return 0, malformed("the offload bundle is truncated in its entry %.80q", name)
		}
		next += 24 + nameSize
		end = max(end, next, offset+size)
		if isCodeObject(contents) {
			if err := s.add(contents); err != nil {
				return 0, err
			}
		} else if s.bundle == 0 && len(s.skipped) < 8 {
			s.skipped = append(s.skipped, fmt.Sprintf("%.80s", name))
		}
	}
	return end, nil
}

// compressed reads the compressed bundle at the start of data. It returns its size, or for version
// 1, which records none, the size of its header.
func (s *scanner) compressed(data []byte) (uint64, error) {
	const longestHeader = 32
	if len(data) < longestHeader {
		return 0, malformed("the compressed bundle is truncated")
	}
	var headerSize, total, size uint64
	version := le.Uint16(data[4:])
	switch version {
	case 1:
		headerSize, total, size = 20, uint64(len(data)), uint64(le.Uint32(data[8:]))
	case 2:
		headerSize, total, size = 24, uint64(le.Uint32(data[8:])), uint64(le.Uint32(data[12:]))
	case 3:
		headerSize, total, size = 32, le.Uint64(data[8:]), le.Uint64(data[16:])
	default:
		return 0, malformed("the compressed bundle has format %d; formats 1 to 3 are supported", version)
	}
	if total < headerSize || total > uint64(len(data)) {
		return 0, malformed("the compressed bundle is truncated: it has %d of %d bytes", len(data), total)
	}
	if size > maxDecompressedSize-s.decompressed {
		return 0, malformed("the bundles expand to more than the limit of %d GiB", maxDecompressedSize>>30)
	}
	s.decompressed += size

	plain, err := decompress(le.Uint16(data[6:]), data[headerSize:total], int64(size))
	if err != nil {
		return 0, malformed("the compressed bundle is corrupt: %v", err)
	}
	if sum := md5.Sum(plain); !bytes.Equal(sum[:8], data[headerSize-8:headerSize]) {
		return 0, malformed("the compressed bundle does not match its checksum")
	}
	if _, err := s.plain(plain); err != nil {
		return 0, err
	}
	if version == 1 {
		return headerSize, nil
	}
	return total, nil
}

// decompress allocates as data arrives, so that a false size costs nothing.
func decompress(method uint16, data []byte, size int64) ([]byte, error) {
	var stream io.Reader
	switch method {
	case 0:
		inflater, err := zlib.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		stream = inflater
	case 1:
		decoder, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		stream = decoder
	default:
		return nil, fmt.Errorf("unknown compression method %d", method)
	}
	plain, err := io.ReadAll(io.LimitReader(stream, size))
	if err == nil && int64(len(plain)) != size {
		err = errors.New("it is shorter than its header says")
	}
	return plain, err
}
