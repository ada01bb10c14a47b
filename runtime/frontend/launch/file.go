// Package launch reads and runs launch files, which name some GPU code, the buffers to give it, and
// the kernels to launch. docs/launch-files.md describes them.
package launch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/internal/tomlfile"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/clang"
)

// The limits of a launch file.
const (
	maxFileSize   = 16 << 20
	maxBufferSize = 1 << 40
	maxRepeat     = 1 << 32
)

// File is a launch file, with its code and the contents of the files that it names.
type File struct {
	root     table
	codePath string
	code     []byte
	options  []string
	targets  []loader.TargetID
	buffers  []*buffer
	launches []table
}

// Read reads and checks a launch file. Errors name the line at fault.
func Read(path string) (*File, error) {
	data, err := files.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	if _, isSource := clang.LanguageOf(path); isSource || isCode(data) {
		return nil, fmt.Errorf("%s: this is GPU code, not a launch file; write one with code = %q", path, filepath.Base(path))
	}
	parsed, err := tomlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	root := table{document: &document{File: parsed}, values: parsed.Values}
	root.allow("code", "options", "buffers", "launch")
	root.require("code", "launch")
	f := &File{root: root, codePath: root.file("code"), launches: root.tables("launch")}
	if len(f.launches) == 0 {
		root.failf("launch", "there is nothing to launch")
	}
	for _, t := range f.launches {
		t.allow("kernel", "grid", "group", "args", "local", "repeat")
		t.require("kernel", "grid")
	}
	f.readOptions()
	buffers := root.child("buffers", root.get("buffers"))
	for _, name := range slices.Sorted(maps.Keys(buffers.values)) {
		if root.err == nil {
			f.buffers = append(f.buffers, readBuffer(name, buffers.child(name, buffers.values[name])))
		}
	}
	if root.err != nil {
		return nil, root.err
	}
	if err := f.readCode(); err != nil {
		return nil, root.errorAt("code", err)
	}
	return f, nil
}

func isCode(data []byte) bool {
	_, err := loader.Open(data)
	return err == nil
}

// file returns a path that is relative to the launch file.
func (t table) file(key string) string {
	path := t.string(key)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(t.Path), path)
}

func (f *File) readOptions() {
	if text, ok := f.root.get("options").(string); ok {
		f.options = strings.Fields(text)
	} else {
		for _, option := range f.root.list("options") {
			f.options = append(f.options, fmt.Sprint(option))
		}
	}
	if _, isSource := clang.LanguageOf(f.codePath); !isSource && len(f.options) > 0 {
		f.root.failf("options", "options apply only to .cl, .hip and .s source")
	}
}

var assemblyTarget = regexp.MustCompile(`(?m)^\s*\.amdgcn_target\s+"([^"]+)"`)

func (f *File) readCode() (err error) {
	if f.code, err = files.Read(f.codePath, loader.MaxFileSize); err != nil {
		return err
	}
	language, isSource := clang.LanguageOf(f.codePath)
	if !isSource {
		container, err := loader.Open(f.code)
		if err != nil {
			return fmt.Errorf("%s: %w", f.codePath, err)
		}
		f.targets = container.Targets()
	} else if match := assemblyTarget.FindSubmatch(f.code); match != nil && language == clang.Assembly {
		if id, err := loader.ParseTargetID(string(match[1])); err == nil { // The assembler explains any other.
			f.targets = []loader.TargetID{id}
		}
	}
	return nil
}

// Targets lists the targets that the code is for. It is empty for source that suits any.
func (f *File) Targets() []loader.TargetID { return slices.Clone(f.targets) }

// Prepare compiles the code if it is source, loads it on gpu, and makes the buffers, which last until
// the GPU is closed. The compiler's warnings go to log.
func (f *File) Prepare(ctx context.Context, gpu *runtime.GPU, log io.Writer) (*Job, error) {
	compiled, err := f.compile(ctx, gpu.Description().Target, log)
	if err != nil {
		return nil, f.root.errorAt("code", err)
	}
	module, err := gpu.Load(compiled.Code)
	if err != nil {
		return nil, f.root.errorAt("code", fmt.Errorf("%s: %w", f.codePath, err))
	}
	j := &Job{file: f, compiledFrom: compiled.Inputs, gpu: gpu}
	for _, b := range f.buffers {
		memory, err := gpu.Alloc(b.count * b.element.Size)
		if err != nil {
			return nil, b.errorAt("count", fmt.Errorf("buffer %s: %w", b.name, err))
		}
		j.buffers = append(j.buffers, placedBuffer{b, memory})
	}
	for _, t := range f.launches {
		s, err := j.readStep(t, module)
		if err = cmp.Or(f.root.err, err); err != nil {
			return nil, err
		}
		j.steps = append(j.steps, s)
	}
	for _, b := range j.buffers {
		if err := b.initialize(ctx); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (f *File) compile(ctx context.Context, processor string, log io.Writer) (clang.Output, error) {
	language, isSource := clang.LanguageOf(f.codePath)
	if !isSource {
		return clang.Output{Code: f.code}, nil
	}
	target := loader.TargetID{Processor: processor}
	if len(f.targets) > 0 {
		if !f.targets[0].RunsOn(target) {
			return clang.Output{}, fmt.Errorf("%s: %w", f.codePath, &loader.TargetError{Want: target, Have: f.targets})
		}
		target = f.targets[0]
	}
	output, err := clang.Build(ctx, clang.Source{
		Language: language, Path: f.codePath, Target: target.String(),
		Options: append([]string{"-gline-tables-only"}, f.compilerOptions()...),
	})
	if err == nil {
		_, err = io.WriteString(log, output.Log)
	}
	return output, err
}

// compilerOptions makes the folders of -I relative to the launch file, like its other paths.
func (f *File) compilerOptions() []string {
	options := slices.Clone(f.options)
	for i, option := range f.options {
		folder, joined := strings.CutPrefix(option, "-I")
		if follows := i > 0 && f.options[i-1] == "-I"; (joined || follows) && folder != "" && !filepath.IsAbs(folder) {
			options[i] = strings.TrimSuffix(option, folder) + filepath.Join(filepath.Dir(f.root.Path), folder)
		}
	}
	return options
}
