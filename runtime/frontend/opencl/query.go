package opencl

import (
	"encoding/binary"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
)

// C's types. A size_t, a bit field and an address are all uint64.
type (
	boolean uint32
	address = uint64
)

func truth(b bool) boolean {
	if b {
		return 1
	}
	return 0
}

// answers are what an object can be asked, by the specification's numbers. Each value has the C type
// that the specification gives, or is a string.
type answers map[uint32]any

// reply answers a clGet...Info call.
func (a answers) reply(name uint32, size uint64, to address, sizeOut *uint64) {
	var data []byte
	switch value := a[name].(type) {
	case nil:
		fail(invalidValue)
	case string:
		data = append([]byte(value), 0)
	case handle:
		data = binary.NativeEndian.AppendUint64(nil, uint64(value))
	case []handle:
		data = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(value))), len(value)*int(handleSize))
	default:
		var err error
		if data, err = binary.Append(nil, binary.NativeEndian, value); err != nil {
			panic(err) // a value without a fixed size
		}
	}
	if to != 0 {
		check(size >= uint64(len(data)), invalidValue)
		copy(interp.HostBytes(to, uint64(len(data))), data)
	}
	store(sizeOut, uint64(len(data)))
}

func getInfo[T interface{ info() answers }](o T, name uint32, size uint64, to address, sizeOut *uint64) {
	o.info().reply(name, size, to, sizeOut)
}

// store sets a result that the program may not have asked for.
func store[T any](to *T, value T) {
	if to != nil {
		*to = value
	}
}

// required reads an argument whose pointer must not be NULL.
func required[T any](from *T) T { return list(1, from, invalidValue)[0] }

// list views an array whose pointer must be NULL exactly when its count is zero.
func list[T any](count uint32, first *T, code status) []T {
	check((count == 0) == (first == nil), code)
	return unsafe.Slice(first, count)
}

// replyList answers clGetPlatformIDs and clGetDeviceIDs.
func replyList(found []handle, room uint32, to *handle, countOut *uint32, none status) {
	check((to == nil || room > 0) && (to != nil || countOut != nil), invalidValue)
	store(countOut, uint32(len(found)))
	check(len(found) > 0, none)
	if to != nil {
		copy(unsafe.Slice(to, room), found)
	}
}

// properties reads a list of names and values up to a zero name. The result has that zero.
func properties(first *uint64) (words []uint64) {
	for at := first; at != nil; at = (*uint64)(unsafe.Add(unsafe.Pointer(at), 16)) {
		if *at == 0 {
			return append(words, 0)
		}
		words = append(words, unsafe.Slice(at, 2)...)
	}
	return nil
}
