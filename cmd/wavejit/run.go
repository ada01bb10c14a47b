package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/frontend/launch"
)

func newRunCommand() *cobra.Command {
	var (
		flags runFlags
		size  sizeFlag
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
			if err := size.checkFor(cmd, name); err != nil {
				return err
			}
			return runJob(cmd, &flags, func(options runtime.Options) (*job, error) {
				if isExample(name) {
					return exampleJob(name, size, options)
				}
				return launchJob(cmd, name, options)
			})
		},
	}
	flags.register(cmd)
	size.register(cmd)
	return cmd
}

func isExample(name string) bool { return slices.Contains(examples.Names(), name) }

type sizeFlag string

func (s *sizeFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(s), "size", string(examples.Medium), "an example's `SIZE`: small, medium or full")
}

// checkFor makes sure that name can be an example or a file, and that only an example has a size.
func (s *sizeFlag) checkFor(cmd *cobra.Command, name string) error {
	if isExample(name) {
		return nil
	}
	if _, err := os.Stat(name); err != nil && !strings.ContainsAny(name, "./") {
		return fmt.Errorf("%q is neither a file nor an example: the examples are %s", name, strings.Join(examples.Names(), ", "))
	}
	if cmd.Flags().Changed("size") {
		return errors.New("--size applies only to the examples")
	}
	return nil
}

func exampleJob(name string, size sizeFlag, options runtime.Options) (*job, error) {
	return jobOn(name, options, func(j *job, gpu *runtime.GPU) error {
		example, err := examples.Prepare(gpu, name, examples.Size(size))
		if err != nil {
			return err
		}
		j.dispatches, j.run = example.Dispatches(), example.Run
		j.check = func() (string, error) { return "correct: it matches host arithmetic", example.Check() }
		return nil
	})
}

func launchJob(cmd *cobra.Command, path string, options runtime.Options) (*job, error) {
	file, err := launch.Read(path)
	if err != nil {
		return nil, err
	}
	if name, found := gpuFor(file.Targets()); found && options.GPU == "" {
		options.GPU = name
	}
	return jobOn(path, options, func(j *job, gpu *runtime.GPU) error {
		launches, err := file.Prepare(cmd.Context(), gpu, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		j.dispatches, j.run, j.save = launches.Dispatches(), launches.Run, launches.Save
		j.inputs, j.saved, j.checkSave = launches.Inputs(), launches.Outputs(), launches.CheckSave
		j.check = func() (string, error) {
			checked, err := launches.Check()
			if len(checked) == 0 {
				return "not checked: no buffer has `expect`", nil
			}
			return "correct: as expected in " + strings.Join(checked, ", "), err
		}
		return nil
	})
}
