package runtime

import (
	"fmt"
	"sync/atomic"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// Module is the code that a file holds for a GPU.
type Module struct {
	gpu      *GPU
	objects  []*loader.Object
	loaded   map[*loader.Object]*device.Module
	unloaded atomic.Bool
}

// Kernel is an entry point of a Module.
type Kernel struct {
	gpu    *GPU
	kernel *device.Kernel
}

// Load loads the code for g from a code object, an offload bundle, or a HIP executable or library.
// file must not change until the module is unloaded.
func (g *GPU) Load(file []byte) (*Module, error) {
	if err := g.use(); err != nil {
		return nil, err
	}
	defer g.users.Done()
	container, err := loader.Open(file)
	if err != nil {
		return nil, device.WithKind(ErrInvalid, err)
	}
	objects, err := container.Select(loader.TargetID{Processor: g.system.Target.Name})
	if err != nil {
		return nil, device.WithKind(ErrInvalid, err)
	}
	m := &Module{gpu: g, objects: objects, loaded: map[*loader.Object]*device.Module{}}
	for _, object := range objects {
		loaded, err := g.device.Load(object)
		if err != nil {
			m.Unload()
			return nil, err
		}
		m.loaded[object] = loaded
	}
	return m, nil
}

// Unload waits for the module's running kernels, and releases its code and variables.
func (m *Module) Unload() {
	m.unloaded.Store(true)
	if m.gpu.use() != nil {
		return // Close has released them
	}
	defer m.gpu.users.Done()
	for _, loaded := range m.loaded {
		loaded.Unload()
	}
}

// Kernel finds a kernel by its symbol, or by its C++ name with or without parameters.
func (m *Module) Kernel(name string) (*Kernel, error) {
	object, info, err := loader.FindKernel(m.objects, name)
	if err != nil {
		return nil, device.WithKind(ErrNotFound, err)
	}
	return &Kernel{gpu: m.gpu, kernel: m.loaded[object].KernelOf(info)}, nil
}

// Variable returns the memory of a global variable, by its symbol.
func (m *Module) Variable(name string) (*Buffer, error) {
	for _, object := range m.objects {
		if symbol, ok := object.Symbol(name); ok && symbol.Kind == loader.Variable {
			return &Buffer{gpu: m.gpu, module: m, addr: m.loaded[object].Base + symbol.Offset, size: int(symbol.Size)}, nil
		}
	}
	return nil, device.WithKind(ErrNotFound, fmt.Errorf("no variable is named %q", name))
}

// Info returns the kernel's metadata, which must not be changed.
func (k *Kernel) Info() *loader.Kernel { return k.kernel.Info }
