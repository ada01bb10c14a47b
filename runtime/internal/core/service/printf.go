package service

import (
	"fmt"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/printf"
)

// PrintfSize is the room for what a buffered printf, such as OpenCL's, writes in one dispatch. Its
// pages cost nothing until a kernel fills them.
const PrintfSize = 64 << 20

// printfHeader begins the buffer.
type printfHeader struct{ used, room uint32 }

const printfHeaderSize = 8

func (s *Server) beginPrintf(formats []loader.PrintfFormat) (addr uint64, err error) {
	if s.printf == 0 {
		if s.printf, err = s.Space.AllocInternal(printfHeaderSize + PrintfSize); err != nil {
			return 0, err
		}
	}
	*abi.At[printfHeader](s.printf), s.formats = printfHeader{room: PrintfSize}, formats
	return s.printf, nil
}

func (s *Server) endPrintf() {
	formats := s.formats
	if s.formats = nil; formats == nil {
		return
	}
	used := min(abi.At[printfHeader](s.printf).used, PrintfSize)
	if used == 0 {
		return
	}
	printed, err := printf.Buffer(interp.HostBytes(s.printf+printfHeaderSize, uint64(used)), formats, &s.Space.Table)
	if err != nil {
		printed.Stderr = fmt.Appendf(printed.Stderr, "wavejit: %v\n", err)
	}
	if int(used)+largestEntry(formats) > PrintfSize {
		printed.Stderr = fmt.Appendf(printed.Stderr,
			"wavejit: a kernel filled the printf buffer of %d MiB, and any further output was dropped\n", PrintfSize>>20)
	}
	s.write(s.Stdout, printed.Stdout)
	s.write(s.Stderr, printed.Stderr)
}

// largestEntry returns the room below which a call may have been dropped.
func largestEntry(formats []loader.PrintfFormat) (largest int) {
	const id, unused = 4, 8 // the device libraries leave that much
	const unlisted = 4096   // HIP's formats do not give their sizes
	for _, f := range formats {
		size := id + unused
		if f.ID == 0 {
			size = unlisted
		}
		for _, arg := range f.ArgSizes {
			size += arg
		}
		largest = max(largest, size)
	}
	return largest
}
