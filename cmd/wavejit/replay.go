package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/tools/capture"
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
			found.add(r)
			done(r.Dispatch)
		})
	}
	return j, nil
}

// comparison sums up how replayed dispatches differ from the captured ones.
type comparison struct {
	overrunning         int // dispatches
	unexplained, racing differences
}

// differences has the first difference of each buffer of each kernel.
type differences struct {
	dispatches int
	seen       map[[2]string]bool
	first      []string
}

func (c *comparison) add(r capture.Replayed) {
	c.racing.add(r, func(d capture.Difference) uint64 { return d.Excused })
	c.unexplained.add(r, func(d capture.Difference) uint64 { return d.Wrong - d.Excused })
	if slices.ContainsFunc(r.Findings, func(f runtime.Finding) bool { return f.Kind == runtime.Overrun }) {
		c.overrunning++
	}
}

// add takes as many bytes of each buffer as count says.
func (d *differences) add(r capture.Replayed, count func(capture.Difference) uint64) {
	const shown = 20
	if !slices.ContainsFunc(r.Differences, func(buffer capture.Difference) bool { return count(buffer) > 0 }) {
		return
	}
	if d.dispatches++; d.seen == nil {
		d.seen = map[[2]string]bool{}
	}
	for _, buffer := range r.Differences {
		if key := [2]string{r.Kernel, buffer.Buffer}; count(buffer) > 0 && !d.seen[key] && len(d.first) < shown {
			d.seen[key] = true
			d.first = append(d.first, fmt.Sprintf("%s of %s, first in dispatch %d by %d of %d bytes",
				buffer.Buffer, loader.Demangle(r.Kernel), r.Index, count(buffer), buffer.Size))
		}
	}
}

func (d *differences) String() string {
	return fmt.Sprintf("%s: %s", plural(d.dispatches, "dispatch differs", "dispatches differ"), strings.Join(d.first, "; "))
}

func (c *comparison) verdict() (string, error) {
	verdict := "correct: the outputs equal the captured ones"
	if c.racing.dispatches > 0 {
		verdict = c.racing.String() + "; those bytes depend on the order of atomics, and all else is equal"
	}
	if c.overrunning > 0 {
		verdict += fmt.Sprintf("; %s a buffer, as --check shows", plural(c.overrunning, "dispatch overruns", "dispatches overrun"))
	}
	if c.unexplained.dispatches > 0 {
		return verdict, errors.New(c.unexplained.String())
	}
	return verdict, nil
}
