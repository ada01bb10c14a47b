//go:build linux

package hsa

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// symbol is a kernel or a variable of an executable.
type symbol struct {
	symbolKey
	address, size uint64
	readOnly      bool
	kernel        *loader.Kernel
}

func (r *Runtime) addSymbols(e *executable, agent uint64, m *device.Module) {
	for _, k := range m.Kernels {
		r.addSymbol(e, &symbol{symbolKey: symbolKey{agent, cmp.Or(k.Info.Symbol, k.Info.Name)}, address: k.Address, kernel: k.Info})
	}
	for _, s := range m.Object.Symbols {
		if key := (symbolKey{agent, s.Name}); s.Kind == loader.Variable && (s.Global || e.named[key] == 0) {
			r.addSymbol(e, &symbol{symbolKey: key, address: m.Base + s.Offset, size: s.Size, readOnly: s.ReadOnly})
		}
	}
}

func (r *Runtime) addSymbol(e *executable, s *symbol) {
	handle := r.symbols.add(s)
	e.symbols = append(e.symbols, handle)
	e.named[s.symbolKey], e.defined[s.symbolKey] = handle, s.address
}

func (r *Runtime) findSymbol(handle uint64, key symbolKey, out ptr[uint64]) status {
	return r.withExecutable(handle, func(e *executable) status {
		found := cmp.Or(e.named[key], e.named[symbolKey{name: key.name}])
		if found == 0 {
			return errInvalidSymbolName
		}
		return out.set(found)
	})
}

func (r *Runtime) symbolByName(handle uint64, name cString, agent, out ptr[uint64]) status {
	key := symbolKey{name: name.String()}
	if agent != 0 {
		key.agent = *agent.at()
	}
	return r.findSymbol(handle, key, out)
}

func (r *Runtime) symbolInModule(handle uint64, _, name cString, agent uint64, _ int32, out ptr[uint64]) status {
	return r.findSymbol(handle, symbolKey{agent, name.String()}, out)
}

// listOf returns a copy of one of an executable's lists, since callbacks may not run under its lock.
func (r *Runtime) listOf(handle uint64, list func(e *executable) []uint64) (items []uint64, s status) {
	s = r.withExecutable(handle, func(e *executable) status {
		items = slices.Clone(list(e))
		return success
	})
	return items, s
}

func symbolsOf(e *executable) []uint64 { return e.symbols }

func (r *Runtime) iterateSymbols(handle, callback, data uint64) status {
	symbols, s := r.listOf(handle, symbolsOf)
	if s != success {
		return s
	}
	return r.each(callback, data, symbols, handle)
}

func (r *Runtime) iterateAgentSymbols(handle, agent, callback, data uint64) status {
	symbols, s := r.listOf(handle, symbolsOf)
	if s != success {
		return s
	}
	return r.each(callback, data, r.ofAgent(symbols, agent), handle, agent)
}

func (r *Runtime) iterateProgramSymbols(handle, callback, data uint64) status {
	symbols, s := r.listOf(handle, symbolsOf)
	if s != success {
		return s
	}
	return r.each(callback, data, r.ofAgent(symbols, 0), handle)
}

func (r *Runtime) ofAgent(symbols []uint64, agent uint64) []uint64 {
	return slices.DeleteFunc(symbols, func(handle uint64) bool {
		s := r.symbols.get(handle)
		return s == nil || s.agent != agent
	})
}

// symbolInfo builds no table of attributes. HIP 6.4 searches all the symbols for each kernel, which makes
// millions of queries for a library.
func (r *Runtime) symbolInfo(handle uint64, which uint32, out attribute) status {
	s, number := r.symbols.get(handle), ptr[uint32](out)
	switch {
	case s == nil:
		return errInvalidSymbol
	case out == 0:
		return errInvalidArgument
	}
	switch which {
	case 0: // TYPE: variable or kernel
		return number.set(oneIf(s.kernel != nil))
	case 1: // NAME_LENGTH
		return number.set(uint32(len(s.name)))
	case 2: // NAME
		copy(ptr[byte](out).slice(uint64(len(s.name))), s.name)
		return success
	case 3: // MODULE_NAME_LENGTH
		return number.set(0)
	case 4: // MODULE_NAME
		return success
	case 5: // LINKAGE: program
		return number.set(1)
	case 17: // IS_DEFINITION
		return ptr[bool](out).set(true)
	case 20: // AGENT
		return ptr[uint64](out).set(s.agent)
	}
	if s.kernel != nil {
		return s.kernelInfo(which, out)
	}
	return attributes{
		6:  oneIf(s.agent == 0),                                      // ALLOCATION: agent or program
		7:  oneIf(s.readOnly),                                        // SEGMENT: global or read-only
		8:  uint32(min(s.address&-s.address, loader.ImageAlignment)), // ALIGNMENT
		9:  uint32(s.size),                                           // SIZE
		10: s.readOnly,                                               // IS_CONST
		21: s.address,                                                // ADDRESS
	}.get(which, out)
}

func (s *symbol) kernelInfo(which uint32, out attribute) status {
	k, number := s.kernel, ptr[uint32](out)
	switch which {
	case 11: // KERNARG_SEGMENT_SIZE
		return number.set(max(uint32(k.KernargSize), k.Descriptor.KernargSize))
	case 12: // KERNARG_SEGMENT_ALIGNMENT
		return number.set(uint32(max(k.KernargAlign, 16)))
	case 13: // GROUP_SEGMENT_SIZE
		return number.set(k.Descriptor.GroupSegmentSize)
	case 14: // PRIVATE_SEGMENT_SIZE
		return number.set(k.Descriptor.PrivateSegmentSize)
	case 15: // DYNAMIC_CALLSTACK
		return ptr[bool](out).set(k.Descriptor.DynamicStack)
	case 18: // CALL_CONVENTION
		return number.set(0)
	case 22: // KERNEL_OBJECT
		return ptr[uint64](out).set(s.address)
	}
	return errInvalidArgument
}

func oneIf(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}
