//go:build linux

package hsa

import (
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// ticket has the size of hsa_amd_ipc_memory_t and hsa_amd_ipc_signal_t. It names a file of the process
// that made it, and so holds until that process frees the memory.
type ticket struct {
	pid, fd      int32
	size, serial uint64
	isSignal     uint64
}

// exports holds the pages of the blocks and signals that other processes may attach, by address.
type exports struct {
	mu    sync.Mutex
	pages map[uint64]*memory.Pages
}

// export makes the allocation at addr one that others can attach, unless it is already.
func (r *Runtime) export(addr uint64, p *pool) (t ticket, err error) {
	r.exports.mu.Lock()
	defer r.exports.mu.Unlock()
	a, _ := r.sys.Space.Lookup(addr)
	pages := r.exports.pages[addr]
	if pages == nil {
		if pages, err = r.sys.Space.Share(a, newLabel(p, 0).String()); err != nil {
			return t, err
		}
		r.exports.pages[addr] = pages
	}
	return ticket{pid: int32(os.Getpid()), fd: int32(pages.File.Fd()), size: a.Size, serial: labelOf(pages).serial}, nil
}

// adopt puts pages that another process exported behind a new allocation. They stay open until endExport.
func (r *Runtime) adopt(addr uint64, pages *memory.Pages) error {
	r.exports.mu.Lock()
	defer r.exports.mu.Unlock()
	r.exports.pages[addr] = pages
	return r.sys.Space.Back(interp.Range{Start: addr, End: addr + pages.Size}, pages, 0)
}

// endExport must come before the allocation at addr is freed. Those who have attached it keep it.
func (r *Runtime) endExport(addr uint64) {
	r.exports.mu.Lock()
	defer r.exports.mu.Unlock()
	if pages := r.exports.pages[addr]; pages != nil {
		delete(r.exports.pages, addr)
		_ = pages.File.Close() // nothing is waiting to be written
	}
}

// wholePages rounds a size up, as HIP 5 does before it exports or attaches.
func wholePages(size uint64) uint64 { return (size + granule - 1) / granule * granule }

var errStaleTicket = errors.New("the handle is not valid, or the process that made it has freed the memory or ended")

// redeem opens the pages of a ticket for the named function, or says why it cannot.
func (r *Runtime) redeem(function string, t ticket) *memory.Pages {
	pages, err := memory.OpenPages(int(t.pid), int(t.fd))
	if err == nil {
		if l := labelOf(pages); l.serial == t.serial && r.pool(l.pool) != nil && pages.Size == wholePages(t.size) {
			return pages
		}
		err = errors.Join(errStaleTicket, pages.File.Close())
	} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, memory.ErrNotPages) {
		err = errStaleTicket
	}
	r.sayOnce(function + ": " + err.Error())
	return nil
}

func (r *Runtime) exportMemory(addr, size uint64, out ptr[ticket]) status {
	b := r.blockAt(addr)
	if b == nil || b.kind != allocated && b.kind != attached || b.Start != addr || size == 0 || size > wholePages(b.End-b.Start) || out == 0 {
		return errInvalidArgument
	}
	t, err := r.export(addr, b.pool)
	if err != nil {
		return r.outOfResources(err)
	}
	return out.set(t)
}

func (r *Runtime) attachMemory(in ptr[ticket], size uint64, count uint32, agents, out ptr[uint64]) status {
	if in == 0 || out == 0 || in.at().isSignal != 0 || size > wholePages(in.at().size) {
		return errInvalidArgument
	}
	for _, handle := range agents.slice(uint64(count)) {
		if r.agent(handle) == nil {
			return errInvalidAgent
		}
	}
	pages := r.redeem("hsa_amd_ipc_memory_attach", *in.at())
	if pages == nil {
		return errInvalidArgument
	}
	b, err := r.newBlock(r.pool(labelOf(pages).pool), in.at().size, attached)
	if err != nil {
		return r.outOfResources(errors.Join(err, pages.File.Close()))
	}
	if err := r.adopt(b.Start, pages); err != nil {
		r.detachMemory(b.Start)
		return r.outOfResources(err)
	}
	return out.set(b.Start)
}

func (r *Runtime) detachMemory(addr uint64) status { return r.freeBlock(addr, attached) }

// A signal for several processes has a page to itself. It has no mailbox, since an address means nothing
// to the others, so those who wait for it poll.

func (r *Runtime) addIPCSignal(handle uint64) {
	s := &signal{handle: handle, shared: abi.At[sharedSignal](handle), ipc: true}
	s.exposed.Store(true)
	r.signals.live.Store(handle, s)
}

func (r *Runtime) createIPCSignal(value int64, out ptr[uint64]) status {
	const user = 1
	if out == 0 {
		return errInvalidArgument
	}
	handle, err := r.sys.Space.AllocInternal(signalSize)
	if err != nil {
		return r.outOfResources(err)
	}
	shared := abi.At[sharedSignal](handle)
	shared.kind = user
	shared.value.Store(value)
	if _, err := r.export(handle, r.agents[0].pools[0]); err != nil {
		r.freeIPCSignal(handle)
		return r.outOfResources(err)
	}
	r.addIPCSignal(handle)
	return out.set(handle)
}

func (r *Runtime) exportSignal(handle uint64, out ptr[ticket]) status {
	if s := r.signal(handle); s == nil || !s.ipc {
		return errInvalidArgument
	}
	t, _ := r.export(handle, nil) // cannot fail: it has its pages
	t.isSignal = 1
	return out.set(t)
}

func (r *Runtime) attachSignal(in ptr[ticket], out ptr[uint64]) status {
	if in == 0 || out == 0 || in.at().isSignal == 0 || in.at().size != signalSize {
		return errInvalidArgument
	}
	pages := r.redeem("hsa_amd_ipc_signal_attach", *in.at())
	if pages == nil {
		return errInvalidArgument
	}
	handle, err := r.sys.Space.AllocInternal(signalSize)
	if err != nil {
		return r.outOfResources(errors.Join(err, pages.File.Close()))
	}
	if err := r.adopt(handle, pages); err != nil {
		r.freeIPCSignal(handle)
		return r.outOfResources(err)
	}
	r.addIPCSignal(handle)
	return out.set(handle)
}

func (r *Runtime) freeIPCSignal(handle uint64) status {
	r.endExport(handle)
	if _, err := r.sys.Space.Free(handle); err != nil {
		return r.outOfResources(err)
	}
	return success
}
