// Package snapshot is the stream in which a process records its dispatches, and the copies of memory
// behind it.
//
// A stream is entries, each a 32-bit length and a zstd frame of MessagePack. It starts with a Process.
// Memory is given as changes from one snapshot to the next, and each distinct page appears once.
package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/wavejit/wavejit/internal/packed"
)

// PageSize is the unit in which memory is compared and stored. A region's last page may be shorter.
const PageSize = 4096

// maxEntrySize bounds an entry, whose largest part is a code object or a list of changed pages.
const maxEntrySize = 1 << 30

// Entry has one field set.
type Entry struct {
	Process *Process `msgpack:"process,omitempty"`
	// Pages are numbered from 1 in the order of the stream. Page 0 is zeros.
	Pages [][]byte `msgpack:"pages,omitempty"`
	// Code is a code object. They are numbered from 0.
	Code     []byte    `msgpack:"code,omitempty"`
	Dispatch *Dispatch `msgpack:"dispatch,omitempty"`
	Loss     *Loss     `msgpack:"loss,omitempty"` // since format 2
}

// Loss is a dispatch that should have been captured, and cannot run alone.
type Loss struct {
	Index  int    `msgpack:"index"`
	Kernel string `msgpack:"kernel"`
	Why    string `msgpack:"why"` // words that follow "it"
}

// Process is how the process was set up.
type Process struct {
	GPU         string   `msgpack:"gpu"`
	Description string   `msgpack:"description"` // as TOML, if the GPU is not a built-in one
	Set         []string `msgpack:"set"`
	Devices     int      `msgpack:"devices"`
	ROI         []string `msgpack:"roi"`
	Marks       bool     `msgpack:"marks"` // the program marks regions of its own
	Arena       uint64   `msgpack:"arena"` // the address of its start
}

// Dispatch is a launch, with the memory around it.
type Dispatch struct {
	Index  int `msgpack:"index"` // -1 for a blit
	Device int `msgpack:"device"`
	// Warmup marks one that is kept only for what it leaves in the caches. It has no After.
	Warmup bool `msgpack:"warmup"`
	// CallsHost marks, in format 1 only, one that called the host or waited for another dispatch.
	CallsHost bool `msgpack:"calls_host,omitempty"`

	Code    int       `msgpack:"code"`
	Base    uint64    `msgpack:"base"`   // where the code object is placed
	Kernel  uint64    `msgpack:"kernel"` // the address of the descriptor
	Dims    int       `msgpack:"dims"`
	Grid    [3]uint32 `msgpack:"grid"`
	Group   [3]uint16 `msgpack:"group"`
	LDS     uint32    `msgpack:"lds"`
	Scratch uint32    `msgpack:"scratch"`
	Kernarg []byte    `msgpack:"kernarg"`

	Before Change `msgpack:"before"`
	After  Change `msgpack:"after"`
}

// Kind says what a region of memory is.
type Kind uint8

// The kinds.
const (
	DeviceBuffer Kind = iota
	HostBuffer
	Image // of a code object
	Lent  // the program's own memory

	// Since format 2.
	PaddedBuffer // a DeviceBuffer that slack follows
	Slack        // of a PaddedBuffer, once that has been overrun
)

// OnDevice reports whether the kind is a buffer in a GPU's memory.
func (k Kind) OnDevice() bool { return k == DeviceBuffer || k == PaddedBuffer }

// Region is an allocation. Regions that follow each other at one address have different serials.
type Region struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // It is the library's way to mark a struct.

	Addr, Size uint64
	Kind       Kind
	Device     int
	Serial     int
}

// Change leads from one snapshot to the next. Added regions start as zeros.
type Change struct {
	Removed []uint64 `msgpack:"removed,omitempty"` // by address
	Added   []Region `msgpack:"added,omitempty"`
	Written []Write  `msgpack:"written,omitempty"`
}

// Write replaces consecutive pages of a region.
type Write struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // As above.

	Region uint64 // its address
	First  int
	Pages  []uint32
}

// With these options neither can fail to start.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxEntrySize), zstd.WithDecoderConcurrency(1))
		return decoder
	})
)

// WriteEntry writes a value as one entry.
func WriteEntry(w io.Writer, value any) error {
	var plain bytes.Buffer
	encoder := msgpack.NewEncoder(&plain)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if plain.Len() > maxEntrySize/2 {
		return fmt.Errorf("a code object or a list of pages is larger than the limit of %d MiB", maxEntrySize>>21)
	}
	entry := compressor().EncodeAll(plain.Bytes(), make([]byte, 4))
	binary.LittleEndian.PutUint32(entry, uint32(len(entry)-4))
	_, err := w.Write(entry)
	return err
}

// ReadEntry reads one entry into value. The error is io.EOF if the stream ends before it.
func ReadEntry(r io.Reader, value any) error {
	var size uint32
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return err
	}
	frame, err := io.ReadAll(io.LimitReader(r, min(int64(size), maxEntrySize)))
	if err != nil || len(frame) != int(size) {
		return errors.Join(err, io.ErrUnexpectedEOF)
	}
	plain, err := decompressor().DecodeAll(frame, nil)
	if err != nil {
		return err
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(plain))
	decoder.DisallowUnknownFields(true)
	if err = packed.Check(plain); err == nil {
		err = decoder.Decode(value)
	}
	if err != nil {
		return errors.New(err.Error()) // An early end here is not the end of the stream.
	}
	return nil
}
