package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

// job is an example, a launch file or a capture that is ready to run.
type job struct {
	name       string
	gpu        *timing.GPU
	options    runtime.Options // those in force
	dispatches int
	// inputs and saved are the files that it read, and those that save writes.
	inputs, saved []string

	run func(ctx context.Context, done func(runtime.Dispatch)) error
	// check gives the verdict on a complete run, and an error if the results are wrong.
	check func() (verdict string, err error)
	close func() error

	// These may be nil.
	progress  func() (begun, total uint64) // of the running dispatch
	save      func() error
	checkSave func() error // says beforehand why save would refuse
}

// jobOn opens a GPU, and has fill complete a job for it.
func jobOn(name string, options runtime.Options, fill func(*job, *runtime.GPU) error) (*job, error) {
	options.Unattended = true
	gpu, err := runtime.Open(options)
	if err != nil {
		return nil, err
	}
	j := &job{name: name, gpu: gpu.Description(), options: gpu.Options(), close: gpu.Close, progress: gpu.Progress}
	if err := fill(j, gpu); err != nil {
		return nil, errors.Join(err, gpu.Close())
	}
	return j, nil
}

func (j *job) verdict() (string, error) {
	verdict, err := j.check()
	if err != nil {
		if !j.options.Check || j.options.CheckMemoryOnly {
			err = fmt.Errorf("%w; a race or a stray access may be the cause: run with --check", err)
		}
		return "wrong", &exitError{statusWrong, fmt.Errorf("wrong result: %w", err)}
	}
	return verdict, nil
}

// runJob prepares a job, runs it and reports on it. A fault or an interrupt still leaves the record
// of what ran.
func runJob(cmd *cobra.Command, flags *runFlags, prepare func(runtime.Options) (*job, error)) error {
	if err := flags.begin(); err != nil {
		return err
	}
	defer flags.end()
	flags.options.Stdout, flags.options.Stderr = summaryWriter(cmd, flags.json, flags.trace, flags.capture), cmd.ErrOrStderr()
	j, err := prepare(flags.options)
	if err != nil {
		return err
	}
	defer j.close() //nolint:errcheck // The process is about to end.
	if err := flags.checkOutputsOf(j); err != nil {
		return err
	}

	var (
		all       summary
		finished  atomic.Int64
		simulated atomic.Uint64 // the bits of seconds
	)
	fraction := func() float64 {
		dispatches := float64(finished.Load())
		if j.progress != nil {
			begun, total := j.progress()
			dispatches += float64(begun) / float64(max(total, 1))
		}
		return dispatches / float64(j.dispatches)
	}
	stop := progress{j.name, fraction, func() float64 { return math.Float64frombits(simulated.Load()) }}.show(cmd.ErrOrStderr())
	err = j.run(cmd.Context(), func(d runtime.Dispatch) {
		finished.Add(1)
		d = reworded(d)
		all.add(d)
		simulated.Store(math.Float64bits(all.Seconds))
		flags.record.add(d)
	})
	stop()
	if finished.Load() == 0 && err != nil {
		return err
	}

	verdict := "none: the run did not finish"
	if err == nil {
		if verdict, err = j.verdict(); j.save != nil {
			err = errors.Join(err, j.save())
		}
	}
	w := summaryWriter(cmd, flags.json, flags.trace, flags.capture)
	all.print(w, j.name, j.gpu.Name, j.gpu.Target, j.options)
	printRow(w, "result", "%s", verdict)
	err = errors.Join(err, flags.record.write(j.gpu.Name), flags.writeCapture(w), flags.writeTrace(w))
	return errors.Join(all.findings.report(cmd.ErrOrStderr()), err)
}

// summaryWriter leaves standard output to a file that goes there.
func summaryWriter(cmd *cobra.Command, files ...string) io.Writer {
	if slices.Contains(files, "/dev/stdout") {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}
