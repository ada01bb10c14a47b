// Package execmem hands out memory for generated code. No page is ever both writable and
// executable: each is mapped twice, so code can be added while other threads run its neighbours.
package execmem

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	alignment  = 64
	firstChunk = 32 << 10
)

// Arena holds code until it is garbage collected. It is not safe for concurrent use.
type Arena struct {
	Size int // of the code added so far

	writable, executable []byte // what is left of the newest chunk
	named                int    // bytes of code that AddAnonymous has added
}

// Add copies code into the arena, and returns its address.
func (a *Arena) Add(code []byte) (uint64, error) {
	size := (len(code) + alignment - 1) &^ (alignment - 1)
	if size > len(a.writable) {
		if err := a.grow(max(size, a.Size, firstChunk)); err != nil {
			return 0, fmt.Errorf("mapping memory for generated code: %w", err)
		}
	}
	copy(a.writable, code)
	publish(&a.writable[0], &a.executable[0], size)
	address := uint64(uintptr(unsafe.Pointer(&a.executable[0])))
	a.writable, a.executable, a.Size = a.writable[size:], a.executable[size:], a.Size+size
	return address, nil
}

func (a *Arena) grow(size int) (err error) {
	fd, err := unix.MemfdCreate("wavejit", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Close(fd)) }()
	if err := unix.Ftruncate(fd, int64(size)); err != nil {
		return err
	}
	var views [2][]byte
	for i, protection := range [...]int{unix.PROT_WRITE, unix.PROT_EXEC} {
		if views[i], err = unix.Mmap(fd, 0, size, unix.PROT_READ|protection, unix.MAP_SHARED); err != nil {
			return err
		}
		runtime.AddCleanup(a, func(view []byte) { _ = unix.Munmap(view) }, views[i])
	}
	a.writable, a.executable = views[0], views[1]
	return nil
}
