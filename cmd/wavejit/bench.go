package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/perf/bench"
	"github.com/wavejit/wavejit/timing"
)

func newBenchCommand() *cobra.Command {
	var (
		o        bench.Options
		jsonPath string
		format   string
	)
	cmd := &cobra.Command{
		Use:   "bench [NAME...]",
		Short: "Measure how fast the emulator runs the examples",
		Long: "Measure how fast the emulator runs the examples, on each engine, back end and thread count.\n\n" +
			"The examples are " + strings.Join(examples.Names(), ", ") + ".",
		Example:   "  wavejit bench\n  wavejit bench sgemm --engine jit --threads 1,2 --count 10 --format go > new.txt",
		ValidArgs: examples.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Workloads = args
			return runBench(cmd, o, format, jsonPath)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.GPU, "gpu", timing.DefaultGPU, "the GPU, by `NAME` or FILE.toml")
	flags.StringSliceVar(&o.Engines, "engine", nil, "a `LIST` of engines: jit, interp (default: both)")
	flags.StringSliceVar(&o.Hosts, "host", nil, "a `LIST` of the JIT's back ends: avx512, avx2, neon (default: all that run here)")
	flags.IntSliceVar(&o.Threads, "threads", nil, "a `LIST` of thread counts (default: 1, and all cores)")
	flags.StringVar((*string)(&o.Size), "size", string(examples.Medium), "the examples' `SIZE`: small, medium or full")
	flags.IntVar(&o.Count, "count", 1, "take `N` samples of each case")
	flags.DurationVar(&o.Time, "time", 300*time.Millisecond, "repeat a workload until the sample has taken this `DURATION`")
	flags.StringVar(&format, "format", "table", "print in this `FORMAT`: table, or go for benchstat")
	addPerfMapFlag(cmd, &o.PerfMap)
	flags.StringVar(&jsonPath, "json", "", "write the results to `FILE`")
	return cmd
}

func runBench(cmd *cobra.Command, o bench.Options, format, jsonPath string) error {
	header, row := (*bench.Report).TableHeader, bench.Case.TableRow
	switch {
	case format == "go":
		header, row = (*bench.Report).GoHeader, bench.Case.GoLines
	case format != "table":
		return fmt.Errorf("unknown format %q: choose table or go", format)
	}
	if o.Count < 1 {
		return fmt.Errorf("--count must be at least 1, not %d", o.Count)
	}
	if jsonPath != "" {
		if err := errors.Join(files.CheckWritable(jsonPath), files.CheckApart(files.Uses("--json", jsonPath), descriptionFiles(o.GPU))); err != nil {
			return err
		}
	}
	var unwritten error
	report, err := bench.Run(cmd.Context(), o, func(r *bench.Report, c bench.Case) {
		text := row(c)
		if len(r.Cases) == 1 {
			text = header(r) + text
		}
		if unwritten == nil {
			_, unwritten = io.WriteString(summaryWriter(cmd, jsonPath), text)
		}
	})
	if errors.Is(err, bench.ErrWrongResult) {
		err = &exitError{statusWrong, err}
	}
	if report == nil || len(report.Cases) == 0 || jsonPath == "" {
		return errors.Join(err, unwritten)
	}
	return errors.Join(err, unwritten, files.Write(jsonPath, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}))
}
