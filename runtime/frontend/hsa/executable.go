//go:build linux

package hsa

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// blitPrefix begins the names of the kernels with which HIP copies and fills memory.
const blitPrefix = "__amd_rocclr_"

// origin is where a code object came from.
type origin struct {
	address, size uint64 // the address is zero for a file
	file          int32
	uri           string
}

// reader is a code object that has yet to be loaded.
type reader struct {
	origin
	data []byte // may be the program's own memory, which it keeps only until it destroys the reader
}

type executable struct {
	profile, rounding uint32

	mu      sync.Mutex
	frozen  bool
	objects []uint64
	symbols []uint64
	defined map[symbolKey]uint64 // the addresses of variables and kernels
	named   map[symbolKey]uint64 // the handles of symbols
}

// symbolKey has no agent for a variable that all agents share.
type symbolKey struct {
	agent uint64
	name  string
}

type loadedObject struct {
	executable, agent uint64
	source            origin
	module            *device.Module
}

func (r *Runtime) readMemory(address ptr[byte], size uint64, out ptr[uint64]) status {
	if address == 0 || size == 0 || out == 0 {
		return errInvalidArgument
	}
	uri := fmt.Sprintf("memory://%d#offset=%#x&size=%d", os.Getpid(), address, size)
	return out.set(r.readers.add(&reader{origin{address: uint64(address), size: size, uri: uri}, address.slice(size)}))
}

func (r *Runtime) readFile(file int32, out ptr[uint64]) status {
	var info unix.Stat_t
	if unix.Fstat(int(file), &info) != nil {
		return errInvalidFile
	}
	return r.readFilePart(file, 0, uint64(info.Size), out)
}

func (r *Runtime) readFilePart(file int32, offset, size uint64, out ptr[uint64]) status {
	if out == 0 {
		return errInvalidArgument
	}
	var info unix.Stat_t
	if unix.Fstat(int(file), &info) != nil || size > loader.MaxFileSize || offset > uint64(info.Size) || size > uint64(info.Size)-offset {
		return errInvalidFile
	}
	data := make([]byte, size)
	for done := 0; done < len(data); {
		n, _ := unix.Pread(int(file), data[done:], int64(offset)+int64(done))
		if n <= 0 {
			return errInvalidFile
		}
		done += n
	}
	path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file)) // the URI is only informative
	uri := fmt.Sprintf("%s#offset=%d&size=%d", &url.URL{Scheme: "file", Path: path}, offset, size)
	return out.set(r.readers.add(&reader{origin{size: size, file: file, uri: uri}, data}))
}

// deserialize makes a code object of the first version of the API, which is a reader by another name.
func (r *Runtime) deserialize(address ptr[byte], size uint64, _ cString, out ptr[uint64]) status {
	if s := r.readMemory(address, size, out); s != success {
		return s
	}
	source := r.readers.get(*out.at())
	source.data = bytes.Clone(source.data)
	return success
}

func (r *Runtime) codeObjectDestroy(handle uint64) status {
	if r.readers.remove(handle) == nil {
		return errInvalidCodeObject
	}
	return success
}

func (r *Runtime) loadCodeObject(handle, agent, object uint64, options cString) status {
	if r.readers.get(object) == nil {
		return errInvalidCodeObject
	}
	return r.load(handle, agent, object, options, 0)
}

func (r *Runtime) readerDestroy(handle uint64) status {
	if r.readers.remove(handle) == nil {
		return errInvalidReader
	}
	return success
}

func (r *Runtime) executableCreate(profile, rounding uint32, _ cString, out ptr[uint64]) status {
	if out == 0 || profile > 1 || rounding > 2 {
		return errInvalidArgument
	}
	return out.set(r.executables.add(&executable{
		profile: profile, rounding: rounding, defined: map[symbolKey]uint64{}, named: map[symbolKey]uint64{},
	}))
}

func (r *Runtime) executableCreateOld(profile, frozen uint32, options cString, out ptr[uint64]) status {
	if s := r.executableCreate(profile, 0, options, out); s != success || frozen == 0 {
		return s
	}
	return r.freeze(*out.at())
}

func (r *Runtime) withExecutable(handle uint64, use func(e *executable) status) status {
	e := r.executables.get(handle)
	if e == nil {
		return errInvalidExecutable
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return use(e)
}

// changeExecutable is withExecutable for what a frozen one refuses.
func (r *Runtime) changeExecutable(handle uint64, change func(e *executable) status) status {
	return r.withExecutable(handle, func(e *executable) status {
		if e.frozen {
			return errFrozen
		}
		return change(e)
	})
}

func (r *Runtime) executableDestroy(handle uint64) status {
	return r.withExecutable(handle, func(e *executable) status {
		r.executables.remove(handle)
		for _, symbol := range e.symbols {
			r.symbols.remove(symbol)
		}
		for _, object := range e.objects {
			// Unloading waits for running kernels, and a program that exits must not.
			go r.objects.remove(object).module.Unload()
		}
		e.symbols, e.objects = nil, nil
		return success
	})
}

func (r *Runtime) load(handle, agent, readerHandle uint64, _ cString, out ptr[uint64]) status {
	gpu, source := r.gpu(agent), r.readers.get(readerHandle)
	switch {
	case gpu == nil:
		return errInvalidAgent
	case source == nil:
		return errInvalidReader
	}
	// Only a capture needs the file once it is placed, and a library may load gigabytes.
	data, keepFile := source.data, r.sys.Options.CaptureFolder != ""
	if keepFile {
		data = bytes.Clone(data)
	}
	object, err := loader.Parse(data)
	if err != nil {
		guest.Warn("%v", err)
		return errInvalidCodeObject
	}
	if !object.Target.RunsOn(r.targetID()) {
		guest.Warn("a code object is for %s, but %s is a %s", object.Target, r.sys.GPU.Name, r.targetID())
		return errIncompatible
	}
	return r.changeExecutable(handle, func(e *executable) status {
		module, err := gpu.device.Link(object, func(name string) (uint64, bool) {
			address := cmp.Or(e.defined[symbolKey{agent, name}], e.defined[symbolKey{name: name}])
			return address, address != 0
		})
		if err != nil {
			guest.Warn("%v", err)
			return loadStatus(err)
		}
		if !keepFile {
			object.Detach()
		}
		module.Blit = slices.ContainsFunc(object.Kernels, func(k *loader.Kernel) bool { return strings.HasPrefix(k.Name, blitPrefix) })
		loaded := r.objects.add(&loadedObject{handle, agent, source.origin, module})
		e.objects = append(e.objects, loaded)
		r.addSymbols(e, agent, module)
		out.set(loaded) // which the program need not ask for
		return success
	})
}

func loadStatus(err error) status {
	if _, undefined := errors.AsType[*loader.UndefinedError](err); undefined {
		return errUndefined
	}
	if errors.Is(err, device.ErrOutOfMemory) {
		return errOutOfResources
	}
	return errInvalidCodeObject
}

func (r *Runtime) freeze(handle uint64) status {
	return r.changeExecutable(handle, func(e *executable) status {
		e.frozen = true
		return success
	})
}

func (r *Runtime) executableInfo(handle uint64, which uint32, out attribute) status {
	return r.withExecutable(handle, func(e *executable) status {
		return attributes{1: e.profile, 2: oneIf(e.frozen), 3: e.rounding}.get(which, out)
	})
}

// validate finds nothing, since load refuses whatever would not run.
func (r *Runtime) validate(handle uint64, out ptr[uint32]) status {
	return r.withExecutable(handle, func(*executable) status { return out.set(0) })
}

func (r *Runtime) validateWithOptions(handle uint64, _ cString, out ptr[uint32]) status {
	return r.validate(handle, out)
}

func (r *Runtime) defineProgramVariable(handle uint64, name cString, address uint64) status {
	return r.define(handle, symbolKey{name: name.String()}, address)
}

func (r *Runtime) defineVariable(handle, agent uint64, name cString, address uint64) status {
	if r.agent(agent) == nil {
		return errInvalidAgent
	}
	return r.define(handle, symbolKey{agent, name.String()}, address)
}

func (r *Runtime) define(handle uint64, key symbolKey, address uint64) status {
	return r.changeExecutable(handle, func(e *executable) status {
		switch {
		case key.name == "":
			return errInvalidArgument
		case e.defined[key] != 0:
			return errAlreadyDefined
		}
		r.addSymbol(e, &symbol{symbolKey: key, address: address})
		return success
	})
}
