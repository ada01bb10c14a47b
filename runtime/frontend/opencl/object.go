package opencl

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// handle is what a program knows an object by: the address of a pointer to the dispatch table.
type handle uintptr

// object is anything that has a handle.
type object interface {
	base() *counted
	// invalid is the error for a handle that is not of this type. It is called on nil.
	invalid() status
	// destroy lets go of what the object holds. Its handle is already gone.
	destroy()
}

// counted is the part that all objects have. An object lives while the program has a reference to
// it, or another object or an unfinished command holds it.
type counted struct {
	handle handle
	refs   uint32
	holds  int
}

func (c *counted) base() *counted { return c }

// publish gives o a handle, with one reference.
func publish(o object) handle {
	c := o.base()
	c.handle, c.refs = handles.add(o), 1
	return c.handle
}

func retain[T object](o T) { o.base().refs++ }

func release[T object](o T) {
	check(o.base().refs > 0, o.invalid())
	o.base().refs--
	collect(o)
}

func hold[T object](o T) T {
	o.base().holds++
	return o
}

func drop(o object) {
	o.base().holds--
	collect(o)
}

func collect(o object) {
	if c := o.base(); c.refs == 0 && c.holds == 0 {
		handles.remove(c.handle)
		o.destroy()
	}
}

// lookup returns the object of a handle, and otherwise fails with code.
func lookup[T object](h handle, code status) T {
	o, ok := handles.find(h).(T)
	check(ok, code)
	return o
}

func handlesOf[T object](objects []T) []handle {
	list := make([]handle, len(objects))
	for i, o := range objects {
		list[i] = o.base().handle
	}
	return list
}

const (
	maxHandles = 1 << 24
	// quarantine is how many released handles wait before one is used again, so that a program
	// that goes on using one gets an error.
	quarantine = 1 << 12
	handleSize = unsafe.Sizeof(handle(0))
)

// handleTable's words stay in place for ever, since the ICD loader follows stale handles too.
type handleTable struct {
	start   unsafe.Pointer
	objects []object
	free    []int // oldest first
}

var handles handleTable

func (t *handleTable) add(o object) handle {
	if t.start == nil {
		words, err := unix.Mmap(-1, 0, maxHandles*int(handleSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		check(err == nil, outOfHostMemory)
		t.start = unsafe.Pointer(&words[0])
	}
	index := len(t.objects)
	if len(t.free) > quarantine {
		index, t.free = t.free[0], t.free[1:]
		t.objects[index] = o
	} else {
		check(index < maxHandles, outOfHostMemory)
		t.objects = append(t.objects, o)
		unsafe.Slice((*uintptr)(t.start), maxHandles)[index] = host.DispatchTable()
	}
	return handle(uintptr(t.start) + uintptr(index)*handleSize)
}

func (t *handleTable) find(h handle) object {
	offset := uintptr(h) - uintptr(t.start)
	if index := offset / handleSize; offset%handleSize == 0 && index < uintptr(len(t.objects)) {
		return t.objects[index]
	}
	return nil
}

func (t *handleTable) remove(h handle) {
	index := int((uintptr(h) - uintptr(t.start)) / handleSize)
	t.objects[index], t.free = nil, append(t.free, index)
}
