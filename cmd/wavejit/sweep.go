package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wavejit/wavejit/perf/sweep"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/capture"
	"github.com/wavejit/wavejit/runtime/launch"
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
	worker string // the digest of the workload, in the processes that run the points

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
	workload, err := c.digest()
	if err != nil {
		return err
	}
	s, err := c.grid(workload)
	if err != nil {
		return err
	}
	if c.flags.options.GPU != "" && slices.Contains(s.Keys, "gpu") {
		return errors.New("give --gpu, or --vary gpu, but not both")
	}
	if err := c.checkSomePointOpens(s); err != nil {
		return err
	}
	pending, err := s.Begin()
	if err != nil {
		return err
	}
	var runErr error
	if len(pending) > 0 {
		runErr = c.runPoints(s, workload, pending)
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

func (c *sweepCommand) runPoints(s *sweep.Sweep, workload string, pending []int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	worker := sweep.Worker{self, "sweep", "--worker=" + workload}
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
	defer showProgress(c.ErrOrStderr(), "sweep", func() float64 {
		waiting = slices.DeleteFunc(waiting, func(i int) bool { return s.Points[i].Tried() })
		return 1 - float64(len(waiting))/float64(len(pending))
	})()
	if c.slurm {
		cores := fmt.Sprint("--cpus-per-task=", max(c.flags.options.Threads, 1))
		return s.RunOnSlurm(c.Context(), worker, pending, append([]string{cores}, c.sbatch...))
	}
	return s.RunLocally(c.Context(), worker, pending, c.jobs)
}

// digest sums up all but the GPU that decides the results, so that those of other inputs are never reused.
func (c *sweepCommand) digest() (string, error) {
	if err := c.size.checkFor(c.Command, c.input); err != nil {
		return "", err
	}
	options := c.flags.options
	options.Engine, options.Host, options.Threads = "", "", 0
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{version(), options, c.size}); err != nil {
		return "", err
	}
	inputs, err := c.inputFiles()
	if err != nil {
		return "", err
	}
	if isExample(c.input) {
		fmt.Fprint(hash, c.input)
	}
	for _, path := range inputs {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(hash, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// grid names each point for the workload and for its GPU's whole description, base files included.
func (c *sweepCommand) grid(workload string) (*sweep.Sweep, error) {
	digests := map[string]string{}
	return sweep.New(c.out, c.vary, func(s *sweep.Sweep, p sweep.Point) string {
		name := c.optionsAt(s, p).GPU
		if _, known := digests[name]; !known {
			digests[name] = workload
			if gpu, err := timing.Load(name); err == nil { // otherwise the point will fail
				digests[name] += fmt.Sprintf("%x", sha256.Sum256([]byte(gpu.TOML())))
			}
		}
		return digests[name]
	})
}

// inputFiles checks the input, and lists the files that it comes from.
func (c *sweepCommand) inputFiles() ([]string, error) {
	if isExample(c.input) {
		return nil, nil
	}
	captured, err := capture.Open(c.input)
	if err == nil {
		return []string{c.input}, captured.Close()
	} else if !errors.Is(err, capture.ErrNotCapture) {
		return nil, err
	}
	file, err := launch.Read(c.input)
	if err != nil {
		return nil, err
	}
	return file.Inputs(), nil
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
	s, err := c.grid(c.worker)
	for i := first; err == nil && i < len(s.Points); i += step {
		p := s.Points[i]
		if p.Done() {
			continue
		}
		result, failure := c.runPoint(c.optionsAt(s, p))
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

func (c *sweepCommand) runPoint(options runtime.Options) (result *runtime.Result, err error) {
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
