package examples

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/runtime"
)

// epsilon is twice the relative error of one float32 rounding.
const epsilon = 0x1p-23

// Job is an example that is ready to run.
type Job struct {
	gpu    *runtime.GPU
	module *runtime.Module
	size   Size
	random *rand.Rand
	err    error // the first failure while preparing

	steps   []step
	outputs []output
	checks  []func() error
}

type step struct {
	kernel *runtime.Kernel
	launch runtime.Launch
}

// output is a buffer that kernels write, with its contents before a run.
type output struct {
	buffer  *runtime.Buffer
	initial []byte
}

func prepare(gpu *runtime.GPU, code []byte, workload func(*Job), size Size) (*Job, error) {
	if !slices.Contains(sizes, size) {
		return nil, fmt.Errorf("no size %q: the sizes are small, medium and full", size)
	}
	module, err := gpu.Load(code)
	if err != nil {
		return nil, err
	}
	j := &Job{gpu: gpu, module: module, size: size, random: rand.New(rand.NewPCG(1, 2))}
	workload(j)
	return j, j.err
}

// Dispatches returns the number of launches that Run makes.
func (j *Job) Dispatches() int { return len(j.steps) }

// Run restores the buffers and makes the launches, passing done the record of each that starts.
func (j *Job) Run(ctx context.Context, done func(runtime.Dispatch)) error {
	for _, o := range j.outputs {
		copy(o.buffer.Bytes(), o.initial)
	}
	for _, s := range j.steps {
		record, err := j.gpu.Launch(ctx, s.kernel, s.launch)
		if record.Kernel != "" {
			done(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Check compares the results of the last Run with host arithmetic.
func (j *Job) Check() error {
	for _, check := range j.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func pick[T any](j *Job, small, medium, full T) T {
	return []T{small, medium, full}[slices.Index(sizes, j.size)]
}

func generate[T any](n int, next func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func (j *Job) uniform(n int, low, high float64) []float32 {
	return generate(n, func() float32 { return float32(low + float64((high-low)*j.random.Float64())) })
}

// input makes a buffer that kernels only read.
func input[T runtime.Element](j *Job, data []T) *runtime.Buffer {
	if j.err != nil {
		return nil
	}
	var buffer *runtime.Buffer
	buffer, j.err = runtime.Upload(j.gpu, data)
	return buffer
}

// inout makes a buffer that is restored before each run.
func inout[T runtime.Element](j *Job, data []T) *runtime.Buffer {
	buffer := input(j, data)
	if j.err == nil {
		j.outputs = append(j.outputs, output{buffer, slices.Clone(buffer.Bytes())})
	}
	return buffer
}

// result makes a buffer of n dwords, each of which is NaN or -1 until a kernel writes it.
func (j *Job) result(n int) *runtime.Buffer { return inout(j, slices.Repeat([]int32{-1}, n)) }

// launch adds a launch over items, rounded up to whole groups.
func (j *Job) launch(name string, items, group []int, args ...any) {
	if j.err != nil {
		return
	}
	grid := make([]int, len(items))
	for i, n := range items {
		grid[i] = (n + group[i] - 1) / group[i] * group[i]
	}
	var kernel *runtime.Kernel
	kernel, j.err = j.module.Kernel(name)
	j.steps = append(j.steps, step{kernel, runtime.Launch{Grid: grid, Group: group, Args: args}})
}

// launchLine adds a launch over n items in groups of 256.
func (j *Job) launchLine(name string, n int, args ...any) {
	j.launch(name, []int{n}, []int{256}, args...)
}

// expect checks each element of a buffer. want gives its value and tolerance, and is called from
// several goroutines.
func expect[T runtime.Element](j *Job, buffer *runtime.Buffer, want func(i int) (value, tolerance float64)) {
	j.checks = append(j.checks, func() error {
		got, err := runtime.Download[T](buffer)
		if err != nil {
			return err
		}
		return inParallel(len(got), func(i int) error {
			if value, tolerance := want(i); !(math.Abs(float64(got[i])-value) <= tolerance) {
				return fmt.Errorf("element %d of %d is %v, and should be %v", i, len(got), got[i], T(value))
			}
			return nil
		})
	})
}

// expectExactly checks a buffer against values that are worked out once, when first needed.
func expectExactly[T runtime.Element](j *Job, buffer *runtime.Buffer, values func() []T) {
	once := sync.OnceValue(values)
	expect[T](j, buffer, func(i int) (float64, float64) { return float64(once()[i]), 0 })
}

// inParallel calls visit for 0 to n-1, and returns the error of the lowest index that has one.
func inParallel(n int, visit func(i int) error) error {
	errs := make([]error, goruntime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for part := range errs {
		workers.Go(func() {
			var err error
			for i, end := n*part/len(errs), n*(part+1)/len(errs); i < end && err == nil; i++ {
				err = visit(i)
			}
			errs[part] = err
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
