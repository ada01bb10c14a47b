package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/capture"
)

func newReplayCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "replay CAPTURE",
		Short: "Run captured dispatches again, without their host program",
		Long: "Run captured dispatches again, without their host program, and compare their outputs.\n\n" +
			"Without --gpu it takes the captured GPU, and without --timing or --roi the captured regions.",
		Example: "  wavejit exec --roi 'kernel=gemm*' --capture gemm.wjc -- ./app\n  wavejit replay gemm.wjc --set l2.size=8MiB",
		Args:    needs("a file that --capture wrote"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runJob(cmd, &flags, func(options runtime.Options) (*job, error) { return replayJob(args[0], options) })
		},
	}
	flags.register(cmd)
	return cmd
}

func replayJob(path string, options runtime.Options) (*job, error) {
	file, err := capture.Open(path)
	if err != nil {
		return nil, err
	}
	var found comparison
	j := &job{name: path, inputs: []string{path}, dispatches: file.Dispatches(), check: found.verdict, close: file.Close}
	if j.gpu, j.options, err = file.Setting(options); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	j.run = func(ctx context.Context, done func(runtime.Dispatch)) error {
		return file.Replay(ctx, options, func(r capture.Replayed) {
			if found.add(r); !r.Skipped {
				done(r.Dispatch)
			}
		})
	}
	return j, nil
}

// comparison sums up how replayed dispatches differ from the captured ones.
type comparison struct {
	skipped             int
	unexplained, racing differences
}

// differences has the first difference of each buffer of each kernel.
type differences struct {
	dispatches int
	seen       map[[2]string]bool
	first      []string
}

func (c *comparison) add(r capture.Replayed) {
	switch {
	case r.Skipped:
		c.skipped++
	case r.Atomics:
		c.racing.add(r)
	case len(r.Differences) > 0:
		c.unexplained.add(r)
	}
}

func (d *differences) add(r capture.Replayed) {
	const shown = 20
	if d.dispatches++; d.seen == nil {
		d.seen = map[[2]string]bool{}
	}
	for _, buffer := range r.Differences {
		if key := [2]string{r.Kernel, buffer.Buffer}; !d.seen[key] && len(d.first) < shown {
			d.seen[key] = true
			d.first = append(d.first, fmt.Sprintf("%s of %s, first in dispatch %d by %d of %d bytes",
				buffer.Buffer, loader.Demangle(r.Kernel), r.Index, buffer.Wrong, buffer.Size))
		}
	}
}

func (d *differences) String() string {
	return fmt.Sprintf("%s: %s", plural(d.dispatches, "dispatch differs", "dispatches differ"), strings.Join(d.first, "; "))
}

func (c *comparison) verdict() (string, error) {
	verdict := "correct: the outputs equal the captured ones"
	if c.racing.dispatches > 0 {
		verdict = c.racing.String() + "; the order of atomics may be the cause, and all else is equal"
	}
	if c.skipped > 0 {
		verdict += fmt.Sprintf("; %s not run, for needing the host program or another kernel", plural(c.skipped, "dispatch was", "dispatches were"))
	}
	if c.unexplained.dispatches > 0 {
		return verdict, errors.New(c.unexplained.String())
	}
	return verdict, nil
}
