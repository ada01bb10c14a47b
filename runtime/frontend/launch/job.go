package launch

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
)

// Job is a launch file that is ready to run on a GPU.
type Job struct {
	file         *File
	compiledFrom []string

	gpu     *runtime.GPU
	buffers []placedBuffer
	steps   []step
}

// step is a [[launch]] table.
type step struct {
	table
	kernel *runtime.Kernel
	launch runtime.Launch
	repeat int
}

func (j *Job) readStep(t table, module *runtime.Module) (step, error) {
	kernel, err := findKernel(module, t.string("kernel"))
	if err != nil {
		return step{}, t.errorAt("kernel", err)
	}
	grid, group := t.sizes("grid", 3), t.sizes("group", 3)
	if required := kernel.Info().RequiredGroupSize; !t.has("group") && required[0] > 0 {
		group = required[:]
	} else {
		t.require("group")
	}
	dimensions := max(len(grid), len(group))
	for dimensions > len(grid) && group[dimensions-1] == 1 {
		dimensions--
	}
	padded := func(sizes []int) []int { return slices.Concat(sizes, []int{1, 1, 1})[:min(dimensions, 3)] }

	s := step{table: t, kernel: kernel, repeat: max(t.integer("repeat", 1), 1)}
	if s.repeat > maxRepeat {
		t.failf("repeat", "repeat is more than the limit of %d", maxRepeat)
	}
	s.launch = runtime.Launch{Grid: padded(grid), Group: padded(group), DynamicLDS: t.integer("local", 0)}
	j.readArgs(t, kernel.Info(), &s.launch)
	return s, nil
}

// findKernel also takes a name that differs from just one kernel's in letter case alone.
func findKernel(module *runtime.Module, name string) (*runtime.Kernel, error) {
	kernel, err := module.Kernel(name)
	if absent, ok := errors.AsType[*loader.KernelError](err); ok && !absent.Ambiguous {
		similar := slices.DeleteFunc(slices.Clone(absent.Candidates), func(signature string) bool {
			plain, _, _ := strings.Cut(signature, "(")
			return !strings.EqualFold(plain, name)
		})
		if len(similar) == 1 {
			return module.Kernel(similar[0])
		}
	}
	return kernel, err
}

// Dispatches returns the number of launches that Run makes.
func (j *Job) Dispatches() int {
	n := 0
	for _, s := range j.steps {
		n += s.repeat
	}
	return n
}

// Run makes the launches in order, passing done the record of each that starts.
func (j *Job) Run(ctx context.Context, done func(runtime.Dispatch)) error {
	for _, s := range j.steps {
		for range s.repeat {
			record, err := j.gpu.Launch(ctx, s.kernel, s.launch)
			if record.Kernel != "" {
				done(record)
			}
			if errors.Is(err, runtime.ErrInvalid) {
				return s.errorAt("", err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// Save writes the buffers that have a save key, unless CheckSave objects.
func (j *Job) Save() error {
	if err := j.CheckSave(); err != nil {
		return err
	}
	var errs []error
	for _, b := range j.buffers {
		if b.save == "" {
			continue
		}
		write := b.array().WriteNPY
		if !isNPYName(b.save) {
			write = func(w io.Writer) error {
				_, err := w.Write(b.memory.Bytes())
				return err
			}
		}
		errs = append(errs, files.Write(b.save, write))
	}
	return errors.Join(errs...)
}

// Check compares the buffers that have an expect key, and returns their names. The error says how
// they differ.
func (j *Job) Check() (checked []string, err error) {
	for _, b := range j.buffers {
		if b.want != nil {
			checked, err = append(checked, b.name), errors.Join(err, b.check())
		}
	}
	return checked, err
}
