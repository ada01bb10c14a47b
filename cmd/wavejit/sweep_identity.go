package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/perf/sweep"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/frontend/launch"
	"github.com/wavejit/wavejit/runtime/tools/capture"
	"github.com/wavejit/wavejit/timing"
)

// design is the part of a point that decides which files shape its result.
type design struct {
	gpu    string
	target string // its last override, if it has one
}

func designOf(options runtime.Options) design {
	d := design{gpu: options.GPU}
	for _, override := range options.Set {
		if key, _, _ := strings.Cut(override, "="); strings.EqualFold(strings.TrimSpace(key), "target") {
			d.target = override
		}
	}
	return d
}

// workload is the input of a sweep as it is now. It goes by contents, so a sweep may be moved.
type workload struct {
	*sweepCommand
	launch *launch.File // nil for a capture or an example
	shared []byte       // the digest of what all points share
	sums   map[string][]byte
	inputs []files.Use // all that have been read so far
}

// readWorkload checks the input, and sums it up with the flags and wavejit itself.
func (c *sweepCommand) readWorkload() (*workload, error) {
	if err := c.size.checkFor(c.Command, c.input); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &workload{sweepCommand: c, sums: map[string][]byte{}}
	paths, example := []string{self}, ""
	if isExample(c.input) {
		example = c.input
	} else if captured, err := capture.Open(c.input); err == nil {
		paths, _ = append(paths, c.input), captured.Close() // It was only read.
	} else if !errors.Is(err, capture.ErrNotCapture) {
		return nil, err
	} else {
		if w.launch, err = launch.Read(c.input); err != nil {
			return nil, err
		}
		paths = append(paths, w.launch.Inputs()...)
	}
	sums, err := w.sumsOf(paths)
	if err != nil {
		return nil, err
	}
	options := c.flags.options
	options.Engine, options.Host, options.Threads = "", "", 0
	w.shared, err = json.Marshal([]any{options, c.size, example, sums})
	return w, err
}

func (w *workload) sumsOf(paths []string) (sums [][]byte, err error) {
	for _, path := range paths {
		if w.sums[path] == nil {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			hash := sha256.New()
			_, err = io.Copy(hash, file)
			if err = errors.Join(err, file.Close()); err != nil {
				return nil, err
			}
			w.sums[path], w.inputs = hash.Sum(nil), append(w.inputs, files.Use{Role: "the input", Path: path})
		}
		sums = append(sums, w.sums[path])
	}
	return sums, nil
}

// identify sums up everything but a point's own values that shapes its result, so that the results of
// other inputs are never reused. A design that cannot be loaded or compiled for gets a name too,
// under which its points fail.
func (w *workload) identify(s *sweep.Sweep, d design) string {
	hash := sha256.New()
	sums, err := w.sumsOf(timing.Files(d.gpu))
	fmt.Fprintf(hash, "%s %x", w.shared, sums)
	if err == nil && w.launch != nil {
		err = w.sumCompilation(hash, w.processorOf(s, d))
	}
	fmt.Fprint(hash, err == nil)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// processorOf returns what the launch file's source is compiled for, or nothing if no point has a GPU.
func (w *workload) processorOf(s *sweep.Sweep, d design) string {
	fitting, _ := gpuFor(w.launch.Targets())
	name := cmp.Or(d.gpu, fitting, timing.DefaultGPU)
	if gpu, err := timing.Load(name); err == nil && d.target == "" {
		return gpu.Target
	}
	for _, p := range s.Points { // A description may be valid only with the values of some points.
		if options := w.optionsAt(s, p); designOf(options) == d {
			if gpu, err := timing.Load(name, options.Set...); err == nil {
				return gpu.Target
			}
		}
	}
	return ""
}

// sumCompilation covers the headers, the compiler and the device libraries. It also covers the code
// that they gave, since the compiler has libraries and an environment of its own.
func (w *workload) sumCompilation(hash io.Writer, processor string) error {
	code, inputs, err := w.launch.Compile(w.Context(), processor)
	if err != nil || len(inputs) == 0 {
		return err
	}
	sums, err := w.sumsOf(inputs)
	if err != nil {
		return err
	}
	slices.SortFunc(sums, bytes.Compare) // They came in the order of their paths.
	fmt.Fprintf(hash, "%x", sums)
	object, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return err
	}
	for _, section := range object.Sections {
		// The rest is for debugging, and names the folder in which the compiler ran.
		if section.Flags&elf.SHF_ALLOC != 0 && section.Type != elf.SHT_NOBITS {
			if _, err := io.Copy(hash, section.Open()); err != nil {
				return err
			}
		}
	}
	return nil
}
