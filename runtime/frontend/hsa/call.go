//go:build linux

package hsa

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
)

// Args is the arguments of a call from C. Every parameter in the API is an integer, a pointer or a
// handle, and so takes one of them. The bits above a narrow one are undefined. The last is the
// call's return address.
type Args [11]uint64

// caller is the type of a parameter, after those of the C function, that takes the return address.
type caller uint64

func (a *Args) caller() caller { return caller(a[len(a)-1]) }

type function func(*Args) uint64

// Call runs the function of the API that has that name.
func (r *Runtime) Call(name string, args *Args) uint64 { return r.functions[name](args) }

// bind makes a function of a method whose parameters mirror C's, and which returns a status.
func bind(method any) function {
	if query, ok := method.(func(uint64, uint32, attribute) status); ok { // too frequent for reflection
		return func(args *Args) uint64 { return uint64(query(args[0], uint32(args[1]), attribute(args[2]))) }
	}
	value := reflect.ValueOf(method)
	params := slices.Collect(value.Type().Ins())
	return func(args *Args) uint64 {
		in := make([]reflect.Value, len(params))
		for i, param := range params {
			arg := &args[i]
			if param == reflect.TypeFor[caller]() {
				arg = &args[len(args)-1]
			}
			in[i] = reflect.NewAt(param, unsafe.Pointer(arg)).Elem() // the low bytes come first
		}
		return value.Call(in)[0].Uint()
	}
}

// afterInit makes f fail outside hsa_init and hsa_shut_down.
func (r *Runtime) afterInit(f function) function {
	return func(args *Args) uint64 {
		if r.users.Load() == 0 {
			return uint64(errNotInitialized)
		}
		return f(args)
	}
}

// ptr is a C pointer to T.
type ptr[T any] uint64

func (p ptr[T]) at() *T { return abi.At[T](uint64(p)) }

// set stores a result.
func (p ptr[T]) set(value T) status {
	if p == 0 {
		return errInvalidArgument
	}
	*p.at() = value
	return success
}

// slice returns the array of n that begins at p, which is empty if p is null.
func (p ptr[T]) slice(n uint64) []T {
	if p == 0 {
		return nil
	}
	return unsafe.Slice(p.at(), n)
}

// cString is a C pointer to text.
type cString uint64

func (s cString) String() string { return unix.BytePtrToString(abi.At[byte](uint64(s))) }

// attribute is where a query puts its result.
type attribute uint64

// attributes is the answers to the queries of one object. Each has the layout of its C type, or is a
// []byte.
type attributes map[uint32]any

func (a attributes) get(which uint32, out attribute) status {
	value, known := a[which]
	if !known || out == 0 {
		return errInvalidArgument
	}
	if text, ok := value.([]byte); ok {
		copy(interp.HostBytes(uint64(out), uint64(len(text))), text)
	} else {
		v := reflect.ValueOf(value)
		reflect.NewAt(v.Type(), unsafe.Pointer(abi.At[byte](uint64(out)))).Elem().Set(v)
	}
	return success
}

// padded returns text as a char array of a fixed size.
func padded(text string, size int) []byte {
	array := make([]byte, size)
	copy(array[:size-1], text)
	return array
}

// lastHandle makes handles unique across kinds, so that one of the wrong kind is refused.
var lastHandle atomic.Uint64

// handles names Go values for C. The zero value is empty.
type handles[T any] struct {
	mu     sync.RWMutex
	values map[uint64]T
}

func (h *handles[T]) add(value T) uint64 {
	const first = 1 << 32 // clear of the fixed handles
	handle := first + lastHandle.Add(1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.values == nil {
		h.values = map[uint64]T{}
	}
	h.values[handle] = value
	return handle
}

// get returns the zero value for an unknown handle, as does remove.
func (h *handles[T]) get(handle uint64) T {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.values[handle]
}

func (h *handles[T]) remove(handle uint64) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	value := h.values[handle]
	delete(h.values, handle)
	return value
}

func (h *handles[T]) all() []uint64 {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Sorted(maps.Keys(h.values))
}

// stringPool keeps constant strings where C may hold pointers to them.
type stringPool struct {
	mu        sync.Mutex
	addresses map[string]uint64
	room      []byte
}

func (p *stringPool) put(text string, out ptr[uint64]) status {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.addresses == nil {
		p.addresses = map[string]uint64{}
	}
	if p.addresses[text] == 0 {
		if len(p.room) <= len(text) {
			var err error
			p.room, err = unix.Mmap(-1, 0, 4096+len(text), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
			if err != nil {
				return errOutOfResources
			}
		}
		p.addresses[text] = uint64(uintptr(unsafe.Pointer(&p.room[0])))
		p.room = p.room[copy(p.room, text)+1:]
	}
	return out.set(p.addresses[text])
}
