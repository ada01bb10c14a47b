//go:build linux

package hsa

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
)

// sharedSignal has the layout of amd_signal_t, which HIP and kernels use directly. Its address is
// the signal's handle.
type sharedSignal struct {
	kind  int64
	value atomic.Int64
	// A kernel that changes the value writes to the mailbox, if there is one, and then interrupts.
	mailbox    uint64
	_          uint64
	start, end atomic.Uint64 // the ticks of the last command that it completed
	queue      uint64
	box        uint64
}

const (
	signalSize     = uint64(unsafe.Sizeof(sharedSignal{}))
	signalsPerSlab = 1024
)

type signal struct {
	handle  uint64
	shared  *sharedSignal
	latest  atomic.Pointer[timeline.Command] // of those that complete it
	pending atomic.Int32                     // how many of those have yet to end
	awaited atomic.Int32                     // by so many commands
	queue   *queue                           // of a doorbell
	exposed atomic.Bool                      // the program has the value's address, and may change it unannounced
	ipc     bool                             // other processes may change it

	watched  atomic.Bool
	mu       sync.Mutex
	watchers []waker
}

// waker is a channel with room for one message.
type waker chan struct{}

func (w waker) wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

func (s *signal) watch(w waker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	s.watched.Store(true)
}

func (s *signal) unwatch(w waker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.watchers, w)
	s.watchers = slices.Delete(s.watchers, at, at+1)
	s.watched.Store(len(s.watchers) > 0)
}

// changed follows the program's change of a value.
func (r *Runtime) changed(s *signal) {
	if s.queue != nil {
		s.queue.ring()
	}
	if s.awaited.Load() > 0 {
		r.sys.Timeline.Poke()
	}
	s.announce()
}

// announce follows any change of the value.
func (s *signal) announce() {
	if s.watched.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, w := range s.watchers {
			w.wake()
		}
	}
}

// signalTable holds the live signals. Their memory is reused, but never unmapped.
type signalTable struct {
	live     sync.Map // by handle
	sleepers sync.Map // the wakers of all who are blocked on signals

	mu   sync.Mutex
	free []uint64
}

func (r *Runtime) signal(handle uint64) *signal {
	if handle == 0 {
		return nil
	}
	value, _ := r.signals.live.Load(handle)
	s, _ := value.(*signal)
	return s
}

// interrupt follows a kernel's change of some signal.
func (r *Runtime) interrupt() {
	r.sys.Timeline.Poke()
	r.handlers.wake.wake()
	r.signals.sleepers.Range(func(w, _ any) bool {
		w.(waker).wake()
		return true
	})
}

// newSignal makes a signal, which is q's doorbell if q is not nil.
func (r *Runtime) newSignal(value int64, q *queue) (*signal, error) {
	const user, doorbell = 1, -1
	t := &r.signals
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.free) == 0 {
		slab, err := r.sys.Space.AllocInternal(signalsPerSlab * signalSize)
		if err != nil {
			return nil, err
		}
		for i := range uint64(signalsPerSlab) {
			t.free = append(t.free, slab+i*signalSize)
		}
	}
	handle := t.free[0]
	t.free = t.free[1:]
	s := &signal{handle: handle, shared: abi.At[sharedSignal](handle), queue: q}
	*s.shared = sharedSignal{kind: user, mailbox: handle + uint64(unsafe.Offsetof(s.shared.box))}
	if q != nil {
		s.shared.kind, s.shared.queue = doorbell, q.address
	}
	s.shared.value.Store(value)
	t.live.Store(handle, s)
	return s, nil
}

func (r *Runtime) signalCreate(value int64, consumers uint32, agents uint64, out ptr[uint64]) status {
	if out == 0 || consumers > 0 && agents == 0 {
		return errInvalidArgument
	}
	s, err := r.newSignal(value, nil)
	if err != nil {
		return errOutOfResources
	}
	return out.set(s.handle)
}

func (r *Runtime) signalCreateAMD(value int64, consumers uint32, agents, attributes uint64, out ptr[uint64]) status {
	const forIPC = 2
	if attributes&forIPC != 0 {
		return r.createIPCSignal(value, out)
	}
	return r.signalCreate(value, consumers, agents, out)
}

func (r *Runtime) signalDestroy(handle uint64) status {
	if handle == 0 {
		return errInvalidArgument
	}
	s, live := r.signals.live.LoadAndDelete(handle)
	if !live {
		return errInvalidSignal
	}
	if s.(*signal).ipc {
		return r.freeIPCSignal(handle)
	}
	r.signals.mu.Lock()
	defer r.signals.mu.Unlock()
	r.signals.free = append(r.signals.free, handle)
	return success
}

func (r *Runtime) signalValuePointer(handle uint64, out ptr[uint64]) status {
	s := r.signal(handle)
	if s == nil {
		return errInvalidSignal
	}
	s.exposed.Store(true)
	return out.set(handle + uint64(unsafe.Offsetof(s.shared.value)))
}

func (r *Runtime) bindSignals() {
	// These functions have no way to refuse a bad handle.
	onSignal := func(name string, f func(s *signal, a *Args) int64) {
		r.bindOrders("signal_"+name, func(a *Args) uint64 {
			if s := r.signal(a[0]); s != nil {
				return uint64(f(s, a))
			}
			r.sayOnce("hsa_signal_" + name + " was given a signal that does not exist")
			return 0
		})
	}
	onSignal("load", func(s *signal, _ *Args) int64 {
		r.look(s)
		return s.shared.value.Load()
	})
	onSignal("silent_store", func(s *signal, a *Args) int64 { return s.shared.value.Swap(int64(a[1])) })
	onSignal("wait", r.signalWait)

	for name, change := range map[string]func(v *atomic.Int64, x, y int64) int64{
		"store":    func(v *atomic.Int64, x, _ int64) int64 { return v.Swap(x) },
		"exchange": func(v *atomic.Int64, x, _ int64) int64 { return v.Swap(x) },
		"add":      func(v *atomic.Int64, x, _ int64) int64 { return v.Add(x) },
		"subtract": func(v *atomic.Int64, x, _ int64) int64 { return v.Add(-x) },
		"and":      func(v *atomic.Int64, x, _ int64) int64 { return v.And(x) },
		"or":       func(v *atomic.Int64, x, _ int64) int64 { return v.Or(x) },
		"cas":      compareAndSwap,
		"xor": func(v *atomic.Int64, x, _ int64) int64 {
			for {
				if old := v.Load(); v.CompareAndSwap(old, old^x) {
					return old
				}
			}
		},
	} {
		onSignal(name, func(s *signal, a *Args) int64 {
			result := change(&s.shared.value, int64(a[1]), int64(a[2]))
			r.changed(s)
			return result
		})
	}
}

// compareAndSwap returns the value that it found.
func compareAndSwap(v *atomic.Int64, expected, value int64) int64 {
	for {
		if old := v.Load(); old != expected || v.CompareAndSwap(old, value) {
			return old
		}
	}
}
