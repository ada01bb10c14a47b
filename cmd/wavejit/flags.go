package main

import (
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/tools/capture"
	"github.com/wavejit/wavejit/timing"
)

// runFlags are the flags of every command that runs kernels.
type runFlags struct {
	options runtime.Options
	json    string
	capture string
	trace   string

	record   *recordWriter
	suppress suppressFlag
	recorder *capture.Recorder
	logger   *capture.Logger
}

func (f *runFlags) register(cmd *cobra.Command) {
	f.registerOptions(cmd)
	cmd.Flags().StringVar(&f.capture, "capture", "", "save the dispatches of the regions of interest, or all, to `FILE`")
	cmd.Flags().StringVar(&f.trace, "trace", "", "write each instruction and address of the regions of interest, or all, to `FILE` as CSV")
	cmd.Flags().StringVar(&f.json, "json", "", "write the result record to `FILE`")
}

// registerOptions adds the flags that say what to emulate, and how.
func (f *runFlags) registerOptions(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	flags.StringVar(&o.GPU, "gpu", "", "the GPU, by `NAME` or FILE.toml: "+strings.Join(timing.Names(), ", ")+
		" (default: one that fits the code, else "+timing.DefaultGPU+")")
	addSetFlag(cmd, &o.Set)
	flags.StringVar(&o.Timing, "timing", "", "the timing `MODE`: off, sampled or detailed (default sampled)")
	flags.StringArrayVar(&o.ROI, "roi", nil, "time in detail where all of `kernel=GLOB,dispatch=A-B,groups=A-B` hold; any keys; repeatable")
	flags.Var((*percentage)(&o.Error), "error", "sample until the interval is this narrow, as a `PERCENTAGE` (default 5%)")
	flags.IntVar(&o.Devices, "devices", 0, "emulate `N` such GPUs (default 1)")
	flags.StringVar(&o.Engine, "engine", "", "the `ENGINE`: jit or interp (default: the best available)")
	flags.StringVar(&o.Host, "host", "", "the JIT's back `END`: avx512, avx2 or neon (default: the best available)")
	flags.IntVar(&o.Threads, "threads", 0, "run on `N` host threads (default: all cores)")
	flags.VarPF(checkFlag{o}, "check", "", "report memory errors and races; --check=memory checks bounds alone, and --check=waits adds missing waits").NoOptDefVal = "races"
	f.suppress.options = o
	flags.Var(&f.suppress, "suppress", "leave out the findings that the rules in `FILE` match; repeatable")
	addPerfMapFlag(cmd, &o.PerfMap)
	flags.StringVar(&o.Events, "events", "", "emit this `LEVEL` of the event stream, summaries or everything, to measure its cost")
	for name, values := range map[string][]string{
		"timing": {"off", "sampled", "detailed"}, "engine": {"jit", "interp"}, "host": {"avx512", "avx2", "neon"},
		"check": {"memory", "races", "waits"}, "events": {"summaries", "everything"},
	} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	_ = cmd.RegisterFlagCompletionFunc("gpu", cobra.FixedCompletions(timing.Names(), cobra.ShellCompDirectiveDefault))
}

func addSetFlag(cmd *cobra.Command, overrides *[]string) {
	cmd.Flags().StringArrayVar(overrides, "set", nil, "override a field of the description as `KEY=VALUE`, such as l2.size=8MiB; repeatable")
}

func addPerfMapFlag(cmd *cobra.Command, wanted *bool) {
	cmd.Flags().BoolVar(wanted, "perf-map", false, "name the JIT's code for Linux's perf, in /tmp/perf-PID.map")
}

// begin checks the outputs and starts any record, capture or trace, before the options are used. If it
// succeeds, end must follow.
func (f *runFlags) begin() (err error) {
	// A reader that leaves early, as head does, must not end the command before its files are written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if f.json != "" {
		f.record, err = newRecordWriter(f.json)
	}
	if f.capture != "" && err == nil {
		f.recorder, err = capture.Record(f.capture, &f.options)
	}
	if f.trace != "" && err == nil {
		f.logger, err = capture.Log(f.trace, &f.options)
	}
	if err != nil {
		f.end()
	}
	return err
}

func (f *runFlags) end() {
	if f.record != nil {
		_ = f.record.spool.Close() // It has no name left.
	}
	if f.recorder != nil {
		_ = f.recorder.Close() // It only removes temporary files.
	}
	if f.logger != nil {
		_ = f.logger.Close() // Likewise.
	}
}

// writeCapture does what --capture asks, and adds a row to the summary.
func (f *runFlags) writeCapture(summary io.Writer) error {
	if f.recorder == nil {
		return nil
	}
	dispatches, err := f.recorder.Finish()
	if err == nil {
		printRow(summary, "captured", "%s in %s", plural(dispatches, "dispatch", "dispatches"), f.capture)
	}
	return err
}

// writeTrace does what --trace asks, and adds a row to the summary.
func (f *runFlags) writeTrace(summary io.Writer) error {
	if f.logger == nil {
		return nil
	}
	rows, err := f.logger.Finish()
	if err == nil {
		printRow(summary, "traced", "%s in %s", plural(rows, "instruction", "instructions"), f.trace)
	}
	return err
}
