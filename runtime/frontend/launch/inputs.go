package launch

import (
	"context"
	"io"
	"slices"

	"github.com/wavejit/wavejit/internal/files"
)

// Inputs lists the files that were read: the launch file, its code and its data.
func (f *File) Inputs() []string {
	return slices.Concat([]string{f.root.Path, f.codePath}, f.bufferFiles("file"), f.bufferFiles("expect"))
}

// bufferFiles lists the files that the buffers name with a key.
func (f *File) bufferFiles(key string) (paths []string) {
	for _, b := range f.buffers {
		if _, isPath := b.get(key).(string); isPath {
			paths = append(paths, b.file(key))
		}
	}
	return paths
}

// Compile returns the code for a processor, and the files that went into it if it is source: its
// headers, the compiler and the device libraries.
func (f *File) Compile(ctx context.Context, processor string) (code []byte, inputs []string, err error) {
	output, err := f.compile(ctx, processor, io.Discard)
	return output.Code, output.Inputs, err
}

// Inputs lists every file that went into the job, those of the compilation included.
func (j *Job) Inputs() []string { return slices.Concat(j.file.Inputs(), j.compiledFrom) }

// Outputs lists the files that Save writes.
func (j *Job) Outputs() []string { return j.file.bufferFiles("save") }

// CheckSave returns an error if Save would write one file twice, or replace an input. The files that
// fill buffers are excepted, so that a run can go on from the one before.
func (j *Job) CheckSave() error {
	f := j.file
	kept := slices.Concat(
		files.Uses("the launch file", f.root.Path), files.Uses("the code", f.codePath),
		files.Uses("the expected values in", f.bufferFiles("expect")...), files.Uses("the compiler's input", j.compiledFrom...))
	for _, b := range f.buffers {
		if err := files.CheckApart(files.Uses("save", b.save), kept); err != nil {
			return b.errorAt("save", err)
		}
		kept = append(kept, files.Use{Role: "buffer " + b.name + "'s save", Path: b.save})
	}
	return nil
}
