package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/timing"
)

// codeFlags choose what info and disasm show of a file.
type codeFlags struct {
	gpu, kernel string
}

func (f *codeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.gpu, "gpu", "", "show only the code for this GPU: a `NAME`, a FILE.toml, or a target such as gfx90a:xnack-")
	cmd.Flags().StringVar(&f.kernel, "kernel", "", "show only the kernels whose mangled or demangled name matches `GLOB`")
}

// shownObject is a code object, with the kernels to show of it.
type shownObject struct {
	*loader.Object
	bundle  int
	kernels []*loader.Kernel
	gpu     *timing.GPU // one that runs it, or nil
}

// visit calls show for each chosen code object of a file, or of the example of that name.
func (f *codeFlags) visit(cmd *cobra.Command, name string, show func(shownObject) error) error {
	if _, err := path.Match(f.kernel, ""); err != nil {
		return fmt.Errorf("--kernel %q: %w", f.kernel, err)
	}
	data, err := files.Read(name, loader.MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) && slices.Contains(examples.Names(), name) {
		data, err = examples.Code(name)
	}
	if err != nil {
		return err
	}
	if err := f.visitObjects(cmd, data, show); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f *codeFlags) visitObjects(cmd *cobra.Command, data []byte, show func(shownObject) error) error {
	entries, gpu, err := f.choose(data)
	if err != nil {
		return err
	}
	missing := &loader.KernelError{Name: f.kernel}
	for _, entry := range entries {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		object, err := loader.Parse(entry.Data)
		if err != nil {
			return err
		}
		shown := shownObject{Object: object, bundle: entry.Bundle, gpu: gpu}
		for _, k := range object.Kernels {
			if f.matches(k) {
				shown.kernels = append(shown.kernels, k)
			} else if missing != nil {
				missing.Candidates = append(missing.Candidates, loader.Demangle(k.Name))
			}
		}
		if f.kernel != "" && len(shown.kernels) == 0 {
			continue
		}
		missing = nil
		if name, found := gpuFor([]loader.TargetID{object.Target}); gpu == nil && found {
			if shown.gpu, err = timing.Load(name); err != nil {
				return err
			}
		}
		if err := show(shown); err != nil {
			return err
		}
	}
	if missing != nil {
		missing.Candidates = slices.Compact(slices.Sorted(slices.Values(missing.Candidates)))
		return missing
	}
	return nil
}

// choose applies --gpu, and returns the description that it names, if it names one.
func (f *codeFlags) choose(data []byte) ([]loader.Entry, *timing.GPU, error) {
	file, err := loader.Open(data)
	if err != nil {
		return nil, nil, err
	}
	if f.gpu == "" {
		return file.Entries, nil, nil
	}
	var gpu *timing.GPU
	name := f.gpu
	if !strings.HasPrefix(name, "gfx") || strings.HasSuffix(name, ".toml") {
		if gpu, err = timing.Load(name); err != nil {
			return nil, nil, err
		}
		name = gpu.Target
	}
	target, err := loader.ParseTargetID(name)
	if err != nil {
		return nil, nil, err
	}
	entries, err := file.For(target)
	return entries, gpu, err
}

func (f *codeFlags) matches(k *loader.Kernel) bool {
	return f.kernel == "" || slices.ContainsFunc(k.Names(), func(name string) bool {
		matched, _ := path.Match(f.kernel, name) // visit has checked the pattern.
		return matched || name == f.kernel
	})
}

// gpuFor names a built-in GPU that runs code for one of targets.
func gpuFor(targets []loader.TargetID) (name string, found bool) {
	return timing.Find(func(processor string) bool {
		return slices.ContainsFunc(targets, func(code loader.TargetID) bool {
			return code.RunsOn(loader.TargetID{Processor: processor})
		})
	})
}
