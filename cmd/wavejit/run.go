package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/launch"
)

// job is a series of launches whose results may be checked.
type job interface {
	Dispatches() int
	Run(ctx context.Context, done func(runtime.Dispatch)) error
}

func newRunCommand() *cobra.Command {
	var (
		flags runFlags
		size  string
	)
	cmd := &cobra.Command{
		Use:   "run NAME|LAUNCH.toml",
		Short: "Run a built-in example, or your kernels from a launch file",
		Long: "Run a built-in example, or your kernels from a launch file.\n\nThe examples are " +
			strings.Join(examples.Names(), ", ") + ".",
		Example: "  wavejit run sgemm\n  wavejit run saxpy.toml --gpu mi210 --json result.json",
		Args:    needs("an example's name or a launch file"),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return examples.Names(), cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if slices.Contains(examples.Names(), name) {
				return runExample(cmd, &flags, name, examples.Size(size))
			}
			if _, err := os.Stat(name); err != nil && !strings.ContainsAny(name, "./") {
				return fmt.Errorf("%q is neither a launch file nor an example: the examples are %s", name, strings.Join(examples.Names(), ", "))
			}
			if cmd.Flags().Changed("size") {
				return errors.New("--size applies only to the examples")
			}
			return runLaunchFile(cmd, &flags, name)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&size, "size", string(examples.Medium), "an example's `SIZE`: small, medium or full")
	return cmd
}

func runExample(cmd *cobra.Command, flags *runFlags, name string, size examples.Size) error {
	gpu, err := flags.open()
	if err != nil {
		return err
	}
	defer gpu.Close()
	job, err := examples.Prepare(gpu, name, size)
	if err != nil {
		return err
	}
	return runJob(cmd, flags, gpu, name, job, func() (string, error) {
		return "correct: it matches host arithmetic", wrongResult(job.Check())
	})
}

func runLaunchFile(cmd *cobra.Command, flags *runFlags, path string) error {
	file, err := launch.Read(path)
	if err != nil {
		return err
	}
	if name, found := gpuFor(file.Targets()); found && flags.options.GPU == "" {
		flags.options.GPU = name
	}
	gpu, err := flags.open()
	if err != nil {
		return err
	}
	defer gpu.Close()
	job, err := file.Prepare(cmd.Context(), gpu, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	return runJob(cmd, flags, gpu, path, job, func() (string, error) {
		if err := job.Save(); err != nil {
			return "", err
		}
		checked, err := job.Check()
		if len(checked) == 0 {
			return "not checked: no buffer has `expect`", nil
		}
		return "correct: as expected in " + strings.Join(checked, ", "), wrongResult(err)
	})
}

func wrongResult(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{statusWrong, fmt.Errorf("wrong result: %w", err)}
}

// runJob runs a job and reports on it. A fault or an interrupt still leaves the record of what ran.
// finish is called after a complete run, and gives the verdict on its results.
func runJob(cmd *cobra.Command, flags *runFlags, gpu *runtime.GPU, name string, j job, finish func() (string, error)) error {
	result := runtime.NewResult(gpu.Description().Name)
	var (
		tally    summary
		finished atomic.Int64
	)
	stop := showProgress(cmd.ErrOrStderr(), name, func() float64 {
		begun, total := gpu.Progress()
		return (float64(finished.Load()) + float64(begun)/float64(max(total, 1))) / float64(j.Dispatches())
	})
	err := j.Run(cmd.Context(), func(d runtime.Dispatch) {
		finished.Add(1)
		tally.add(d)
		if flags.json != "" {
			result.Add(d)
		}
	})
	stop()
	if finished.Load() == 0 && err != nil {
		return err
	}

	verdict := "none: the run did not finish"
	if err == nil {
		if verdict, err = finish(); err != nil {
			verdict = "failed"
		}
	}
	w := summaryWriter(cmd, flags)
	tally.print(w, name, gpu.Description(), gpu.Options())
	printRow(w, "result", "%s", verdict)
	return errors.Join(err, flags.writeRecord(result))
}

// summaryWriter leaves standard output to the record when it goes there.
func summaryWriter(cmd *cobra.Command, flags *runFlags) io.Writer {
	if flags.json == "/dev/stdout" {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}
