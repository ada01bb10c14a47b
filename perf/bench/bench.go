// Package bench measures how fast the emulator runs the built-in examples.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/tools/tap"
)

// ErrWrongResult reports a workload whose output differs from host arithmetic.
var ErrWrongResult = errors.New("wrong result")

// Options says what to measure: each workload on each engine, back end and thread count.
type Options struct {
	Workloads []string // names of examples; the default is all
	Engines   []string // "jit" or "interp"; the default is both, or the JIT if Hosts or PerfMap is set
	Hosts     []string // the JIT's back ends; the default is all that the machine has
	Threads   []int    // the default is one, and one for each core

	GPU  string        // as in runtime.Options
	Size examples.Size // the default is medium

	Count int           // samples of each case; zero means one
	Time  time.Duration // a sample repeats its workload until it has taken this long

	PerfMap bool // as in runtime.Options
}

// Run measures with timing off, and checks every workload's result. It passes each case to done,
// which may be nil, as it finishes. After an error the report holds the cases so far, if any began.
func Run(ctx context.Context, o Options, done func(*Report, Case)) (*Report, error) {
	configs, err := o.resolve()
	if err != nil {
		return nil, err
	}
	report := newReport(&o)
	peaks := map[int]float64{}
	for _, workload := range o.Workloads {
		for _, config := range configs {
			c, err := o.measure(ctx, workload, config)
			if err != nil {
				return report, fmt.Errorf("%s: %w", c.name(), err)
			}
			if _, known := peaks[c.Threads]; !known {
				peaks[c.Threads] = measurePeak(c.Threads)
			}
			c.derive(peaks[c.Threads])
			report.Cases = append(report.Cases, c)
			if done != nil {
				done(report, c)
			}
		}
	}
	return report, nil
}

// resolve fills in the defaults, and returns the configurations, all of which have been checked.
func (o *Options) resolve() ([]runtime.Options, error) {
	if o.Count < 0 || o.Time < 0 {
		return nil, errors.New("the number of samples and their time cannot be negative")
	}
	o.Size, o.Count = cmp.Or(o.Size, examples.Medium), max(o.Count, 1)
	if !slices.Contains([]examples.Size{examples.Small, examples.Medium, examples.Full}, o.Size) {
		return nil, fmt.Errorf("no size %q: the sizes are small, medium and full", o.Size)
	}
	o.Workloads = orElse(o.Workloads, examples.Names()...)
	for _, name := range o.Workloads {
		if _, err := examples.Code(name); err != nil {
			return nil, err
		}
	}
	engines, err := o.engines()
	if err != nil {
		return nil, err
	}
	var configs []runtime.Options
	for _, config := range engines {
		for _, config.Threads = range orElse(o.Threads, slices.Compact([]int{1, goruntime.GOMAXPROCS(0)})...) {
			config.GPU, config.Timing = o.GPU, "off"
			gpu, err := runtime.Open(config)
			if err != nil {
				return nil, err
			}
			configs = append(configs, gpu.Options())
			if err := gpu.Close(); err != nil {
				return nil, err
			}
		}
	}
	o.GPU = configs[0].GPU
	return configs, nil
}

// engines returns the engines and back ends to measure.
func (o *Options) engines() (configs []runtime.Options, err error) {
	needsJIT, usual := len(o.Hosts) > 0 || o.PerfMap, []string{"jit", "interp"}
	if needsJIT {
		usual = usual[:1]
	} else if len(jit.Hosts()) == 0 {
		usual = usual[1:]
	}
	engines := orElse(o.Engines, usual...)
	if needsJIT && !slices.Contains(engines, "jit") {
		return nil, errors.New("a back end and a perf map apply only to the engine jit")
	}
	for _, engine := range engines {
		if engine != "jit" {
			configs = append(configs, runtime.Options{Engine: engine})
			continue
		}
		// Where there is no back end, the nameless one brings the error that says so.
		for _, host := range orElse(orElse(o.Hosts, jit.Hosts()...), "") {
			configs = append(configs, runtime.Options{Engine: engine, Host: host, PerfMap: o.PerfMap})
		}
	}
	return configs, nil
}

func orElse[T any](values []T, defaults ...T) []T {
	if len(values) > 0 {
		return values
	}
	return defaults
}

// measure runs a workload on a GPU of its own, so that its code is compiled afresh.
func (o *Options) measure(ctx context.Context, workload string, config runtime.Options) (Case, error) {
	c := Case{Workload: workload, Engine: config.Engine, Host: config.Host, Threads: config.Threads}
	var seen census
	tap.Read(&config, seen.read)
	gpu, err := runtime.Open(config)
	if err != nil {
		return c, err
	}
	defer gpu.Close()
	job, err := examples.Prepare(gpu, workload, o.Size)
	if err != nil {
		return c, err
	}
	goruntime.GC() // so that the garbage of preparing is not collected during a sample

	if c.Engine == "jit" { // the interpreter has nothing to warm up
		if _, _, err := sample(ctx, job, 0); err != nil {
			return c, err
		}
		seen.forgetInstructions()
	}
	var total runtime.Cost
	runs := 0
	for range o.Count {
		s, cost, err := sample(ctx, job, o.Time)
		if err != nil {
			return c, err
		}
		c.Samples, runs = append(c.Samples, s), runs+s.Runs
		total.Add(cost)
	}
	if err := job.Check(); err != nil {
		return c, fmt.Errorf("%w: %w", ErrWrongResult, err)
	}
	c.Instructions = total.Instructions / uint64(runs)
	c.JITShare = float64(total.JITInstructions) / float64(total.Instructions)
	c.CompileSeconds, c.Flops = gpu.Total().CompileSeconds, seen.flops()/uint64(runs)
	if c.Engine == "jit" {
		c.Fallbacks = seen.fallbacks(total.Instructions)
	}
	return c, nil
}

// sample runs a job once, and then until its dispatches have taken that long.
func sample(ctx context.Context, job *examples.Job, least time.Duration) (s Sample, total runtime.Cost, err error) {
	for ; s.Runs == 0 || total.HostSeconds < least.Seconds(); s.Runs++ {
		if err := job.Run(ctx, func(d runtime.Dispatch) { total.Add(d.Cost) }); err != nil {
			return s, total, err
		}
	}
	s.Seconds = total.HostSeconds / float64(s.Runs)
	return s, total, nil
}
