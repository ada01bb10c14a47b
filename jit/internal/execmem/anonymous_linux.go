package execmem

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AddAnonymous is Add for code that a perf map names. perf reads the map only for anonymous memory,
// which cannot be mapped twice, so the code gets pages of its own. A map cannot say that code has
// gone, so their addresses are never used again, though their memory is given back.
func (a *Arena) AddAnonymous(code []byte) (uint64, error) {
	page := os.Getpagesize()
	offset := a.named % page // keeps the traces spread over the sets of the instruction cache
	size := (offset + len(code) + page - 1) &^ (page - 1)
	pages, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		runtime.AddCleanup(a, func(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }, pages)
		copy(pages[offset:], code)
		err = unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC)
	}
	if err != nil {
		return 0, fmt.Errorf("mapping memory for generated code: %w", err)
	}
	a.named += (len(code) + alignment - 1) &^ (alignment - 1)
	a.Size += size
	return uint64(uintptr(unsafe.Pointer(&pages[offset]))), nil
}
