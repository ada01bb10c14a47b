package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/perf/sweep"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/tools/capture"
	"github.com/wavejit/wavejit/timing"
)

// sweepCommand is one use of `wavejit sweep`.
type sweepCommand struct {
	*cobra.Command
	flags  runFlags
	size   sizeFlag
	vary   []string
	out    string
	jobs   int
	slurm  bool
	sbatch []string
	worker string // the identities of the designs, with commas, in the processes that run the points

	input string
}

func newSweepCommand() *cobra.Command {
	c := &sweepCommand{Command: &cobra.Command{
		Use:   "sweep LAUNCH.toml|CAPTURE|NAME --vary KEY=A,B --out DIR",
		Short: "Run a launch file, a capture or an example on a grid of GPU designs",
		Long: "Run a launch file, a capture or an example on a grid of GPU designs.\n\n" +
			"DIR gets a record for each point, and results.csv. Run the command again to resume it.",
		Example: "  wavejit sweep gemm.wjc --vary l2.size=2MiB,4MiB --vary compute_units=64,128 --out study",
	}}
	c.RunE = func(_ *cobra.Command, args []string) error {
		if c.worker != "" && len(args) == 2 {
			c.input = args[0]
			return c.work(args[1])
		}
		if err := needs("a launch file, a capture or an example's name")(c.Command, args); err != nil {
			return err
		}
		c.input = args[0]
		return c.lead()
	}
	flags := c.Flags()
	flags.StringArrayVar(&c.vary, "vary", nil, "the values of a field of the description, or of gpu, as `KEY=A,B`; repeatable")
	flags.StringVar(&c.out, "out", "", "the `DIR` for the results")
	flags.IntVar(&c.jobs, "jobs", goruntime.GOMAXPROCS(0), "run `N` points at a time on this machine")
	flags.BoolVar(&c.slurm, "slurm", false, "submit the points to Slurm as a job array, and wait for them")
	flags.StringArrayVar(&c.sbatch, "sbatch", nil, "an `OPTION` for sbatch, as in --sbatch=--partition=short; repeatable")
	flags.StringVar(&c.worker, "worker", "", "")
	c.flags.registerOptions(c.Command)
	c.size.register(c.Command)
	flags.Lookup("worker").Hidden = true
	flags.Lookup("threads").Usage = "run each point on `N` host threads (default 1, which repeats exactly)"
	c.MarkFlagsMutuallyExclusive("jobs", "slurm")
	_, _ = c.MarkFlagRequired("vary"), c.MarkFlagRequired("out") // They exist.
	return c.Command
}

func (c *sweepCommand) lead() error {
	switch {
	case c.jobs < 1:
		return errors.New("--jobs must be at least 1")
	case len(c.sbatch) > 0 && !c.slurm:
		return errors.New("--sbatch applies only with --slurm")
	}
	w, err := c.readWorkload()
	if err != nil {
		return err
	}
	var identities []string
	s, err := c.grid(func(s *sweep.Sweep, d design) string {
		identities = append(identities, w.identify(s, d))
		return identities[len(identities)-1]
	})
	if err = cmp.Or(err, c.Context().Err()); err != nil {
		return err
	}
	if c.flags.options.GPU != "" && slices.Contains(s.Keys, "gpu") {
		return errors.New("give --gpu, or --vary gpu, but not both")
	}
	if err := c.checkSomePointOpens(s); err != nil {
		return err
	}
	if err := files.CheckApart(files.Uses("the sweep's", s.Outputs()...), w.inputs); err != nil {
		return err
	}
	pending, err := s.Begin()
	if err != nil {
		return err
	}
	var runErr error
	if len(pending) > 0 {
		runErr = c.runPoints(s, strings.Join(identities, ","), pending)
	}
	failures, err := s.WriteTable()
	if err != nil {
		return err
	}
	fmt.Fprintf(c.OutOrStdout(), "%s: %s, %d from an earlier run, %d without a result\n", printable(filepath.Join(c.out, sweep.TableName)),
		plural(len(s.Points), "point", "points"), len(s.Points)-len(pending), len(failures))
	if runErr == nil && len(failures) > 0 {
		return &exitError{statusWrong, fmt.Errorf("%s failed, first %s", plural(len(failures), "point", "points"), failures[0])}
	}
	return runErr
}

func (c *sweepCommand) runPoints(s *sweep.Sweep, identities string, pending []int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	worker := sweep.Worker{self, "sweep", "--worker=" + identities}
	c.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			worker = append(worker, "--"+flag.Name+"="+value)
		}
	})
	worker = append(worker, "--", c.input)

	waiting := slices.Clone(pending)
	defer progress{name: "sweep", fraction: func() float64 {
		waiting = slices.DeleteFunc(waiting, func(i int) bool { return s.Points[i].Tried() })
		return 1 - float64(len(waiting))/float64(len(pending))
	}}.show(c.ErrOrStderr())()
	if c.slurm {
		signal.Reset(syscall.SIGHUP) // A lost connection ends this command, and leaves the job to finish.
		s.Log = c.ErrOrStderr()
		cores := fmt.Sprint("--cpus-per-task=", max(c.flags.options.Threads, 1))
		return s.RunOnSlurm(c.Context(), worker, pending, append([]string{cores}, c.sbatch...))
	}
	return s.RunLocally(c.Context(), worker, pending, c.jobs)
}

// grid names each point for its values, and for what identify says of its design. That is asked once
// for each design, in the order of the points.
func (c *sweepCommand) grid(identify func(*sweep.Sweep, design) string) (*sweep.Sweep, error) {
	known := map[design]string{}
	return sweep.New(c.out, c.vary, func(s *sweep.Sweep, p sweep.Point) string {
		d := designOf(c.optionsAt(s, p))
		if known[d] == "" {
			known[d] = identify(s, d)
		}
		return known[d]
	})
}

func (c *sweepCommand) optionsAt(s *sweep.Sweep, p sweep.Point) runtime.Options {
	options := c.flags.options
	options.Set = slices.Clone(options.Set)
	if options.Threads == 0 {
		options.Threads = 1
	}
	for i, key := range s.Keys {
		if key == "gpu" {
			options.GPU = p.Values[i]
		} else {
			options.Set = append(options.Set, key+"="+p.Values[i])
		}
	}
	return options
}

// checkSomePointOpens tells a mistyped key or flag, which every point shares, from one bad design.
func (c *sweepCommand) checkSomePointOpens(s *sweep.Sweep) (first error) {
	for _, p := range s.Points {
		options := c.optionsAt(s, p)
		gpus := []string{options.GPU}
		if options.GPU == "" { // The input may choose any.
			gpus = append(gpus, timing.Names()...)
		}
		for _, options.GPU = range gpus {
			gpu, err := runtime.Open(options)
			if err == nil {
				return gpu.Close()
			}
			if first == nil {
				first = err
			}
		}
	}
	return first
}

// work runs a shard of the points, given as I/N.
func (c *sweepCommand) work(shard string) error {
	var first, step int
	if _, err := fmt.Sscanf(shard, "%d/%d", &first, &step); err != nil || first < 0 || step < 1 {
		return fmt.Errorf("%q is not a shard", shard)
	}
	identities, given := strings.Split(c.worker, ","), map[design]string{}
	s, err := c.grid(func(_ *sweep.Sweep, d design) string {
		given[d] = identities[min(len(given), len(identities)-1)]
		return given[d]
	})
	for i := first; err == nil && i < len(s.Points); i += step {
		p := s.Points[i]
		if p.Done() {
			continue
		}
		options := c.optionsAt(s, p)
		result, failure := c.runPoint(options)
		if d := designOf(options); failure == nil {
			failure = c.checkUnchanged(s, d, given[d])
		}
		switch {
		case c.Context().Err() != nil:
			err = c.Context().Err()
		case failure != nil:
			err = p.Fail(failure)
		default:
			err = p.Succeed(result)
		}
	}
	return err
}

// checkUnchanged keeps a result from being stored under the name of inputs that it did not come from.
func (c *sweepCommand) checkUnchanged(s *sweep.Sweep, d design, identity string) error {
	w, err := c.readWorkload()
	if err == nil && w.identify(s, d) != identity {
		err = errors.New("an input, the compiler or wavejit has changed since the sweep began, or differs on the machine that ran the point")
	}
	return err
}

func (c *sweepCommand) runPoint(options runtime.Options) (result *runtime.Result, err error) {
	options.Stdout = io.Discard // Every point would print the same.
	var j *job
	if isExample(c.input) {
		j, err = exampleJob(c.input, c.size, options)
	} else if j, err = replayJob(c.input, options); errors.Is(err, capture.ErrNotCapture) {
		j, err = launchJob(c.Command, c.input, options)
	}
	if err != nil {
		return nil, err
	}
	result = runtime.NewResult(j.gpu.Name)
	var found findings
	if err = j.run(c.Context(), func(d runtime.Dispatch) {
		result.Add(d)
		found.add(d, len(result.Dispatches))
	}); err == nil {
		_, err = j.verdict()
	}
	return result, errors.Join(found.err(), err, j.close())
}
