package main

import (
	"errors"
	"fmt"
	osexec "os/exec"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/timing"
)

func (f *runFlags) outputs() []files.Use {
	return []files.Use{{Role: "--json", Path: f.json}, {Role: "--capture", Path: f.capture}, {Role: "--trace", Path: f.trace}}
}

// descriptionFiles lists the files behind a value of --gpu.
func descriptionFiles(gpu string) []files.Use {
	return files.Uses("the GPU description", timing.Files(gpu)...)
}

// checkOutputsOf makes sure that no file of a job would be lost.
func (f *runFlags) checkOutputsOf(j *job) error {
	if j.checkSave != nil {
		if err := j.checkSave(); err != nil {
			return err
		}
	}
	descriptions := append(descriptionFiles(f.options.GPU), f.suppress.files()...)
	saved := files.Uses("save", j.saved...)
	if err := files.CheckApart(f.outputs(), slices.Concat(files.Uses("the input", j.inputs...), descriptions, saved)); err != nil {
		return err
	}
	return files.CheckApart(saved, descriptions)
}

// checkOutputsOfProgram takes each argument, and the value of each like --input=FILE, for a file that
// the program reads or writes.
func (f *runFlags) checkOutputsOfProgram(library string, args []string) error {
	program, _ := osexec.LookPath(args[0]) // Starting it reports that.
	used := append(descriptionFiles(f.options.GPU), files.Use{Role: "the program", Path: program}, files.Use{Role: "the library", Path: library})
	used = append(used, f.suppress.files()...)
	for _, arg := range args[1:] {
		_, value, _ := strings.Cut(arg, "=")
		used = append(used, files.Uses("the program's argument", arg, value)...)
	}
	return files.CheckApart(f.outputs(), used)
}

// watchOutputs guards the files that a program uses without naming them in its arguments. Once the
// program has ended, divert gives another name to each output that would replace one, and says so.
func (f *runFlags) watchOutputs() (divert func() error) {
	var diverters []func() error
	watch := func(flag string, path *string, redirect func(string)) {
		if *path == "" {
			return
		}
		w := files.NewWatch(*path)
		diverters = append(diverters, func() error {
			defer w.Close()
			if !w.InUse() {
				return nil
			}
			used := *path
			*path = w.Beside()
			redirect(*path)
			return fmt.Errorf("%s was in use while the program ran, so it is kept, and %s goes to %s", used, flag, *path)
		})
	}
	watch("--json", &f.json, func(path string) { f.record.path = path })
	watch("--capture", &f.capture, f.recorder.Redirect)
	watch("--trace", &f.trace, f.logger.Redirect)
	return func() (err error) {
		for _, divert := range diverters {
			err = errors.Join(err, divert())
		}
		return err
	}
}
