package runtime

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

var errFreed = device.WithKind(ErrClosed, errors.New("the buffer is freed"))

// Buffer is memory of a GPU: an allocation, or a variable of a module.
type Buffer struct {
	gpu    *GPU
	module *Module // of a variable
	addr   uint64
	size   int

	mu    sync.RWMutex
	freed bool
}

// Alloc returns a buffer of size zero bytes.
func (g *GPU) Alloc(size int) (*Buffer, error) {
	if size < 0 {
		return nil, device.Invalidf("a buffer cannot have %d bytes", size)
	}
	if err := g.use(); err != nil {
		return nil, err
	}
	defer g.users.Done()
	addr, err := g.device.Alloc(uint64(size))
	if err != nil {
		return nil, err
	}
	return &Buffer{gpu: g, addr: addr, size: size}, nil
}

// Addr returns the address at which kernels find the buffer.
func (b *Buffer) Addr() uint64 { return b.addr }

// Size returns the buffer's size in bytes.
func (b *Buffer) Size() int { return b.size }

// Bytes returns the buffer's own memory, which takes no copy and no simulated time. The slice must
// not be used once the buffer is freed or the GPU is closed; Bytes then returns nil.
func (b *Buffer) Bytes() (view []byte) {
	_ = b.access(0, b.size, func(memory []byte) { view = memory })
	return view
}

// Write copies data into the buffer, starting at offset.
func (b *Buffer) Write(offset int, data []byte) error {
	return b.access(offset, len(data), func(memory []byte) { b.gpu.transferred(device.ToDevice, copy(memory, data)) })
}

// Read fills data from the buffer, starting at offset.
func (b *Buffer) Read(offset int, data []byte) error {
	return b.access(offset, len(data), func(memory []byte) { b.gpu.transferred(device.ToHost, copy(data, memory)) })
}

func (b *Buffer) access(offset, size int, use func(memory []byte)) error {
	if err := b.gpu.use(); err != nil {
		return err
	}
	defer b.gpu.users.Done()
	b.mu.RLock()
	defer b.mu.RUnlock()
	switch {
	case b.freed || b.module != nil && b.module.unloaded.Load():
		return errFreed
	case offset < 0 || size > b.size-offset:
		return device.Invalidf("%d bytes at offset %d do not fit a buffer of %d", size, offset, b.size)
	}
	use(interp.HostBytes(b.addr+uint64(offset), uint64(size)))
	return nil
}

// Free releases the buffer. A running kernel that goes on using it faults.
func (b *Buffer) Free() error {
	if err := b.gpu.use(); err != nil {
		return err
	}
	defer b.gpu.users.Done()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.freed:
		return errFreed
	case b.module != nil:
		return device.Invalidf("a variable cannot be freed: unload its module")
	}
	b.freed = true
	return b.gpu.system.Free(b.addr)
}

// Element is the types that Upload and Download copy.
type Element interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Upload returns a new buffer that holds a copy of values.
func Upload[T Element](g *GPU, values []T) (*Buffer, error) {
	data := bytesOf(values)
	b, err := g.Alloc(len(data))
	if err != nil {
		return nil, err
	}
	return b, b.Write(0, data)
}

// Download returns a copy of a buffer's contents.
func Download[T Element](b *Buffer) ([]T, error) {
	size := int(unsafe.Sizeof(T(0)))
	if b.size%size != 0 {
		return nil, device.Invalidf("a buffer of %d bytes does not divide into elements of %d", b.size, size)
	}
	values := make([]T, b.size/size)
	if err := b.Read(0, bytesOf(values)); err != nil {
		return nil, err
	}
	return values, nil
}

func bytesOf[T Element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}
