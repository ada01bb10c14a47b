//go:build linux

package hsa

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/device"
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
	return r.each(callback, data, slices.DeleteFunc(symbols, func(handle uint64) bool {
		s := r.symbols.get(handle)
		return s == nil || s.agent != agent
	}), handle, agent)
}

func (r *Runtime) symbolInfo(handle uint64, which uint32, out attribute) status {
	s := r.symbols.get(handle)
	if s == nil {
		return errInvalidSymbol
	}
	info := attributes{
		0:  uint32(0),           // TYPE: variable
		1:  uint32(len(s.name)), // NAME_LENGTH
		2:  []byte(s.name),      // NAME
		3:  uint32(0),           // MODULE_NAME_LENGTH
		4:  []byte{},            // MODULE_NAME
		5:  uint32(1),           // LINKAGE: program
		17: true,                // IS_DEFINITION
		20: s.agent,             // AGENT
	}
	if k := s.kernel; k != nil {
		info[0] = uint32(1)
		info[11] = max(uint32(k.KernargSize), k.Descriptor.KernargSize) // KERNARG_SEGMENT_SIZE
		info[12] = uint32(max(k.KernargAlign, 16))                      // KERNARG_SEGMENT_ALIGNMENT
		info[13] = k.Descriptor.GroupSegmentSize                        // GROUP_SEGMENT_SIZE
		info[14] = k.Descriptor.PrivateSegmentSize                      // PRIVATE_SEGMENT_SIZE
		info[15] = k.Descriptor.DynamicStack                            // DYNAMIC_CALLSTACK
		info[18] = uint32(0)                                            // CALL_CONVENTION
		info[22] = s.address                                            // KERNEL_OBJECT
		return info.get(which, out)
	}
	info[6], info[7] = uint32(0), uint32(0) // ALLOCATION: agent; SEGMENT: global
	if s.agent == 0 {
		info[6] = uint32(1)
	}
	if s.readOnly {
		info[7] = uint32(1)
	}
	info[8] = uint32(min(s.address&-s.address, loader.ImageAlignment)) // ALIGNMENT
	info[9] = uint32(s.size)                                           // SIZE
	info[10] = s.readOnly                                              // IS_CONST
	info[21] = s.address                                               // ADDRESS
	return info.get(which, out)
}
