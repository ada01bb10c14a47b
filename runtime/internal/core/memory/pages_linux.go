package memory

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
)

const pagesPrefix = "wavejit-"

// ErrNotPages is for a file that NewPages did not make.
var ErrNotPages = errors.New("not the memory of an emulated GPU")

// Pages is memory with no address of its own. It can be mapped at several, and in several processes, and
// lasts for as long as any of them has it open or mapped.
type Pages struct {
	File  *os.File
	Size  uint64
	Label string // goes with the file to other processes
}

// NewPages returns size zeroed bytes, which cost nothing until touched.
func NewPages(size uint64, label string) (*Pages, error) {
	fd, err := unix.MemfdCreate(pagesPrefix+label, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("%w: a file for shared memory: %w", ErrOutOfMemory, err)
	}
	p := &Pages{os.NewFile(uintptr(fd), "shared memory"), size, label}
	if err := p.File.Truncate(int64(size)); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrOutOfMemory, err), p.File.Close())
	}
	return p, nil
}

// OpenPages opens the Pages for which a process has that descriptor.
func OpenPages(pid, fd int) (*Pages, error) {
	path := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
	name, err := os.Readlink(path)
	if err != nil {
		return nil, err
	}
	label, ours := strings.CutPrefix(strings.TrimSuffix(name, " (deleted)"), "/memfd:"+pagesPrefix)
	if !ours {
		return nil, fmt.Errorf("%s is %w", name, ErrNotPages)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Pages{file, uint64(info.Size()), label}, nil
}

// Back puts pages, from offset on, behind addresses of the arena that guest code is not using. They stay
// until Unback, or until the allocation that begins there is freed.
func (s *Space) Back(r interp.Range, pages *Pages, offset uint64) error {
	s.backed.Store(r.Start, nil)
	_, err := unix.MmapPtr(int(pages.File.Fd()), int64(offset), pointer(r.Start), uintptr(r.End-r.Start),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		return fmt.Errorf("%w: mapping shared memory: %w", ErrOutOfMemory, err)
	}
	advise(r, r, interp.Range{})
	return nil
}

// Share moves the contents of an allocation to new Pages, which then back it. Kernels and copies may be
// under way: they wait.
func (s *Space) Share(a Allocation, label string) (*Pages, error) {
	const step = 64 << 20 // the most that is held twice
	pages, err := NewPages(roundUp(a.Size, uint64(os.Getpagesize())), label)
	if err != nil {
		return nil, err
	}
	defer s.pause()()
	for done := uint64(0); done < pages.Size; done += step {
		part := interp.Range{Start: a.Addr + done, End: a.Addr + min(done+step, pages.Size)}
		if err = pages.write(part, done); err == nil {
			err = s.Back(part, pages, done)
		}
		if done > 0 {
			s.backed.Delete(part.Start) // the first stands for all
		}
		if err != nil {
			return nil, errors.Join(err, pages.File.Close())
		}
	}
	return pages, nil
}

// write leaves out what is zero, so that memory which was never touched stays free.
func (p *Pages) write(from interp.Range, offset uint64) error {
	zeros := make([]byte, 64<<10)
	for chunk := range slices.Chunk(interp.HostBytes(from.Start, from.End-from.Start), len(zeros)) {
		if !bytes.Equal(chunk, zeros[:len(chunk)]) {
			if _, err := p.File.WriteAt(chunk, int64(offset)); err != nil {
				return fmt.Errorf("%w: %w", ErrOutOfMemory, err)
			}
		}
		offset += uint64(len(chunk))
	}
	return nil
}
