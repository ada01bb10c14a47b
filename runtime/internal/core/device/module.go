package device

import (
	"fmt"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/codecache"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// Module is a code object placed in a GPU's memory.
type Module struct {
	Device  *Device
	Object  *loader.Object
	Base    uint64 // the address from which the object's offsets count
	Kernels []*Kernel
	// Blit marks the kernels as a language runtime's own. Set it before any is dispatched.
	Blit bool
	// Text is the source, if it was compiled from no file. Set it as early.
	Text []byte

	running  sync.RWMutex // each dispatch holds it for reading
	unloaded bool
	code     codecache.Module
	callers  callers
}

// Kernel is an entry point of a Module.
type Kernel struct {
	Module  *Module
	Info    *loader.Kernel
	Address uint64 // of its descriptor

	// The rest is set at the first dispatch: a library may hold thousands of kernels.
	prepared sync.Once
	codecache.Kernel
	regions []int // those whose glob it matches
}

// Load places obj in the GPU's memory.
func (d *Device) Load(obj *loader.Object) (*Module, error) { return d.Link(obj, nil) }

// Link is Load for an object whose external symbols resolve gives.
func (d *Device) Link(obj *loader.Object, resolve func(name string) (uint64, bool)) (*Module, error) {
	s := d.System
	err := s.checkTarget(obj)
	if err != nil {
		return nil, err
	}
	m := &Module{Device: d, Object: obj}
	// Compilers read constants in wider pieces than they have, so the image ends with its page.
	if m.Base, err = s.Space.Alloc((obj.ImageSize+memory.PageSize)&^(memory.PageSize-1), m); err != nil {
		return nil, err
	}
	if err := obj.Place(interp.HostBytes(m.Base, obj.ImageSize), m.Base, resolve); err != nil {
		_, _ = s.Space.Free(m.Base) // cannot fail: it was just allocated
		return nil, WithKind(ErrInvalid, err)
	}
	m.register()
	return m, nil
}

func (s *System) checkTarget(obj *loader.Object) error {
	target, err := isa.LookupTarget(obj.Target.Processor)
	if err != nil {
		return WithKind(ErrInvalid, err)
	}
	if !s.Target.Runs(target) {
		return Invalidf("the code is for %s, but %s is a %s", obj.Target, s.GPU.Name, s.Target)
	}
	return nil
}

// register makes the kernels of a module whose image is in place.
func (m *Module) register() {
	s := m.Device.System
	m.code.NewProgram = m.newProgram
	s.modulesMu.Lock()
	defer s.modulesMu.Unlock()
	s.modules[m] = struct{}{}
	for _, info := range m.Object.Kernels {
		k := &Kernel{Module: m, Info: info, Address: m.Base + info.DescriptorOffset}
		m.Kernels = append(m.Kernels, k)
		s.kernels[k.Address] = k
	}
}

// Kernel finds a kernel by its symbol or its C++ name. The error is ErrNotFound.
func (m *Module) Kernel(name string) (*Kernel, error) {
	_, info, err := loader.FindKernel([]*loader.Object{m.Object}, name)
	if err != nil {
		return nil, WithKind(ErrNotFound, err)
	}
	return m.KernelOf(info), nil
}

// KernelOf returns the loaded form of one of the object's kernels, or nil for another's.
func (m *Module) KernelOf(info *loader.Kernel) *Kernel {
	for _, k := range m.Kernels {
		if k.Info == info {
			return k
		}
	}
	return nil
}

// KernelAt returns the kernel whose descriptor is at addr, or nil.
func (s *System) KernelAt(addr uint64) *Kernel {
	s.modulesMu.RLock()
	defer s.modulesMu.RUnlock()
	return s.kernels[addr]
}

// Unload waits for the module's running dispatches, and releases it. Doing so twice is harmless.
func (m *Module) Unload() {
	if m.close() {
		m.Device.System.FreeCode(m.Base)
	}
}

// close reports whether the module was still loaded.
func (m *Module) close() bool {
	m.running.Lock()
	defer m.running.Unlock()
	if m.unloaded {
		return false
	}
	m.unloaded = true
	s := m.Device.System
	s.modulesMu.Lock()
	delete(s.modules, m)
	for _, k := range m.Kernels {
		delete(s.kernels, k.Address)
	}
	s.modulesMu.Unlock()
	m.dropCode()
	return true
}

func (m *Module) dropCode() {
	for _, k := range m.Kernels {
		codecache.Process.Drop(&k.Kernel)
	}
}

func (m *Module) newProgram(waveSize int) *interp.Program {
	s, target := m.Device.System, m.Device.System.Target
	if m.Object.NeedsECCOff() {
		target = target.WithoutECC()
	}
	program := interp.NewProgram(target, waveSize, interp.Range{Start: m.Base, End: m.Base + m.Object.ImageSize})
	program.Checked, program.Callee = s.Options.Check, m.callee
	return program
}

func (k *Kernel) prepare() {
	k.Kernel.Module, k.WaveSize, k.Compiler = &k.Module.code, k.Info.Descriptor.WaveSize, k.compiler
	k.regions = k.Module.Device.System.regionsOf(k.Info)
}

// Program returns the code of a kernel that has been dispatched. It stays the same during a dispatch.
func (k *Kernel) Program() *interp.Program { return codecache.Process.Program(&k.Kernel) }

// SourceOf returns the "file:line:column" of the instruction at an address, and of the calls that it was inlined through.
func (s *System) SourceOf(pc uint64) (source []string) {
	m := s.moduleAt(pc)
	if m == nil {
		return nil
	}
	for _, at := range m.Object.Stack(pc - m.Base) {
		source = append(source, fmt.Sprintf("%s:%d:%d", at.File, at.Line, at.Column))
	}
	return source
}
