package loader

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// compressedBundle is what the header of a compressed bundle says.
type compressedBundle struct {
	method   uint16
	size     uint64 // when expanded
	checksum []byte
	stream   []byte
}

// readCompressedHeader also returns the size of the bundle that data starts, or for format 1, which
// records none, the size of its header.
func readCompressedHeader(data []byte) (bundle compressedBundle, total uint64, err error) {
	const longestHeader = 32
	if len(data) < longestHeader {
		return bundle, 0, malformed("the compressed bundle is truncated")
	}
	var headerSize uint64
	format := le.Uint16(data[4:])
	switch format {
	case 1:
		headerSize, total, bundle.size = 20, uint64(len(data)), uint64(le.Uint32(data[8:]))
	case 2:
		headerSize, total, bundle.size = 24, uint64(le.Uint32(data[8:])), uint64(le.Uint32(data[12:]))
	case 3:
		headerSize, total, bundle.size = 32, le.Uint64(data[8:]), le.Uint64(data[16:])
	default:
		return bundle, 0, malformed("the compressed bundle has format %d; formats 1 to 3 are supported", format)
	}
	if total < headerSize || total > uint64(len(data)) {
		return bundle, 0, malformed("the compressed bundle is truncated: it has %d of %d bytes", len(data), total)
	}
	bundle.method, bundle.checksum, bundle.stream = le.Uint16(data[6:]), data[headerSize-8:headerSize], data[headerSize:total]
	if format == 1 {
		total = headerSize
	}
	return bundle, total, nil
}

// decompressor keeps zstd's window, which may be as large as a bundle, from one bundle to the next.
type decompressor struct{ zstd *zstd.Decoder }

// expand returns the first size bytes of a bundle. It allocates as data arrives, so that a false size
// costs nothing.
func (d *decompressor) expand(bundle compressedBundle, size uint64) ([]byte, error) {
	var plain []byte
	stream, err := d.open(bundle)
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(stream, int64(size)))
	}
	if err == nil && uint64(len(plain)) != size {
		err = errors.New("it is shorter than its header says")
	}
	if err != nil {
		return nil, malformed("the compressed bundle is corrupt: %v", err)
	}
	return plain, nil
}

func (d *decompressor) open(bundle compressedBundle) (stream io.Reader, err error) {
	stored := bytes.NewReader(bundle.stream)
	switch {
	case bundle.method == 0:
		return zlib.NewReader(stored)
	case bundle.method != 1:
		return nil, fmt.Errorf("unknown compression method %d", bundle.method)
	case d.zstd != nil:
		return d.zstd, d.zstd.Reset(stored)
	}
	// Without concurrency it starts no goroutine, and so needs no closing.
	d.zstd, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1))
	return d.zstd, err
}
