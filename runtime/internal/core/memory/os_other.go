//go:build !linux

package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
)

func advise(_, _, _ interp.Range) {}

// discard returns pages to the host, after which they read as zero.
func discard(pages []byte) {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_FIXED)
	if err != nil {
		clear(pages)
	}
}

// processMappings finds nothing: demand paging needs Linux.
func processMappings() []interp.Range { return nil }
