// Package capi is the front end behind include/wavejit_api.h, which says what each call does.
package capi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/clang"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// Handle names a GPU, a module or a kernel.
type Handle uint64

// Library holds the objects that have handles. It is safe for concurrent use.
type Library struct {
	objects    sync.Map // *object by Handle
	handles    atomic.Uint64
	interrupts *interrupts
}

// object is a GPU, one of its modules, or one of a module's kernels.
type object struct {
	*gpu
	module *runtime.Module
	kernel *runtime.Kernel
	params []loader.Arg // the kernel's explicit ones
}

type gpu struct {
	*runtime.GPU
	stdout, stderr output
}

// New returns a Library whose launches signal can stop.
func New(signal Signal) *Library { return &Library{interrupts: watch(signal)} }

func (l *Library) add(o *object) Handle {
	h := Handle(l.handles.Add(1))
	l.objects.Store(h, o)
	return h
}

func (o *object) kind() string {
	switch {
	case o.kernel != nil:
		return "kernel"
	case o.module != nil:
		return "module"
	}
	return "GPU"
}

func (l *Library) lookUp(h Handle, kind string) (*object, error) {
	found, ok := l.objects.Load(h)
	if !ok {
		return nil, device.WithKind(runtime.ErrClosed, fmt.Errorf("the %s is closed", kind))
	}
	o := found.(*object)
	if o.kind() != kind {
		return nil, device.Invalidf("handle %d is that of a %s, not of a %s", h, o.kind(), kind)
	}
	return o, nil
}

func decode(what string, text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return device.Invalidf("bad %s: %w", what, err)
	}
	return nil
}

// Open is wavejit_open.
func (l *Library) Open(text []byte) *Reply {
	g := &gpu{}
	options := runtime.Options{Stdout: &g.stdout, Stderr: &g.stderr}
	err := decode("options", text, &options)
	if err != nil {
		return failure(err)
	}
	if options.Devices > 1 || options.CaptureFolder != "" || options.TraceFolder != "" {
		return failure(device.Invalidf("several devices, captures and traces need the wavejit command"))
	}
	if g.GPU, err = runtime.Open(options); err != nil {
		return failure(err)
	}
	return &Reply{Handle: l.add(&object{gpu: g}), GPU: describeGPU(g.GPU)}
}

// Load is wavejit_load.
func (l *Library) Load(h Handle, code []byte) *Reply {
	if len(code) > loader.MaxFileSize {
		return failure(device.Invalidf("the code has %d bytes, and the limit is %d", len(code), loader.MaxFileSize))
	}
	o, err := l.lookUp(h, "GPU")
	if err != nil {
		return failure(err)
	}
	module, err := o.Load(slices.Clone(code))
	if err != nil {
		return failure(err)
	}
	return &Reply{Handle: l.add(&object{gpu: o.gpu, module: module})}
}

// Compile is wavejit_compile.
func (l *Library) Compile(h Handle, text []byte) *Reply {
	var source struct {
		Path, Text, Language string
		Options              []string
	}
	o, err := l.lookUp(h, "GPU")
	if err = cmp.Or(err, decode("source", text, &source)); err != nil {
		return failure(err)
	}
	named := source.Path
	if source.Language != "" {
		named = "." + source.Language
	}
	language, known := clang.LanguageOf(named)
	if !known {
		return failure(device.Invalidf("cannot tell a language from %q: choose cl, hip or s", cmp.Or(source.Language, source.Path)))
	}
	built, err := clang.Build(context.Background(), clang.Source{
		Language: language, Path: source.Path, Text: []byte(source.Text), Target: o.Description().Target,
		Options: append([]string{"-gline-tables-only"}, source.Options...),
	})
	if refusal, ok := errors.AsType[*clang.Error](err); ok {
		err = device.Invalidf("%s", refusal.Log)
	}
	if err != nil {
		return failure(err)
	}
	reply := l.Load(h, built.Code)
	reply.Stderr = built.Log
	return reply
}

// Find is wavejit_find.
func (l *Library) Find(h Handle, name string) *Reply {
	o, err := l.lookUp(h, "module")
	if err != nil {
		return failure(err)
	}
	kernel, err := o.module.Kernel(name)
	if err != nil {
		return failure(err)
	}
	return &Reply{Handle: l.add(&object{o.gpu, o.module, kernel, kernel.Info().ExplicitArgs()}), Kernel: describeKernel(kernel.Info())}
}

// Total is wavejit_total.
func (l *Library) Total(h Handle) *Reply {
	o, err := l.lookUp(h, "GPU")
	if err != nil {
		return failure(err)
	}
	return &Reply{Total: new(o.Total())}
}

// Evict is wavejit_evict.
func (l *Library) Evict(h Handle) *Reply {
	o, err := l.lookUp(h, "GPU")
	if err != nil {
		return failure(err)
	}
	o.EvictCaches()
	return nil
}

// Release is wavejit_release.
func (l *Library) Release(h Handle) *Reply {
	found, ok := l.objects.LoadAndDelete(h)
	if !ok {
		return failure(device.WithKind(runtime.ErrClosed, fmt.Errorf("handle %d is not in use", h)))
	}
	o := found.(*object)
	switch {
	case o.kernel != nil:
	case o.module != nil:
		l.forget(func(other *object) bool { return other.module == o.module })
		o.module.Unload()
	default:
		l.forget(func(other *object) bool { return other.gpu == o.gpu })
		if err := o.Close(); err != nil {
			return failure(err)
		}
	}
	return nil
}

func (l *Library) forget(matches func(*object) bool) {
	for h, o := range l.objects.Range {
		if matches(o.(*object)) {
			l.objects.Delete(h)
		}
	}
}
