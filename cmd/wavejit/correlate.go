package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/perf/correlate"
)

func newCorrelateCommand() *cobra.Command {
	var (
		options correlate.Options
		svg     string
		over    time.Duration
	)
	cmd := &cobra.Command{
		Use:   "correlate ESTIMATE REFERENCE",
		Short: "Compare simulated times with those of another run, or of hardware",
		Long: `Compare simulated times with those of another run, or of hardware.

Two result records are compared dispatch by dispatch. Either side may instead be a folder of
records, or a CSV with the columns kernel_name, problem_size and avg_ms. The record
PROGRAM_SIZE.json, or PROGRAM/SIZE.json, then meets the row or the record of that name.`,
		Example: "  wavejit correlate sampled.json detailed.json\n  wavejit correlate records/ hardware.csv --svg scatter.svg",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("correlate takes two arguments, each a record, a folder of records or a CSV; see `wavejit correlate --help`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := correlate.Compare(args[0], args[1], options)
			if err != nil {
				return err
			}
			if svg != "" {
				if err := writePlot(svg, c, args); err != nil {
					return err
				}
			}
			return printComparison(cmd.OutOrStdout(), c, over)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&svg, "svg", "o", "", "write a scatter plot to `FILE`")
	flags.StringVar(&options.Column, "column", "avg_ms", "the `NAME` of a CSV's column of milliseconds")
	flags.IntVar(&options.Repeats, "repeats", 1, "each record runs its work `N` times, warm-up included; take the last")
	flags.DurationVar(&over, "over", 20*time.Microsecond, "also sum up the rows whose reference is longer than `TIME`")
	return cmd
}

// writePlot keeps the inputs, and the records in those that are folders.
func writePlot(path string, c *correlate.Comparison, inputs []string) error {
	read := slices.Clone(inputs)
	for _, input := range inputs {
		_ = filepath.WalkDir(input, func(file string, _ fs.DirEntry, _ error) error { // Compare has walked it.
			if strings.EqualFold(filepath.Ext(file), ".json") {
				read = append(read, file)
			}
			return nil
		})
	}
	if err := files.CheckApart(files.Uses("--svg", path), files.Uses("the input", read...)); err != nil {
		return err
	}
	return files.Write(path, c.WriteSVG)
}

func printComparison(out io.Writer, c *correlate.Comparison, over time.Duration) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	name := func(program string) string { return printable(fmt.Sprintf("%.60s", loader.Demangle(program))) }
	fmt.Fprintln(w, "program\trow\testimate\treference\terror")
	for _, r := range c.Rows {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%+.1f%%\n", name(r.Program), printable(r.Size), duration(r.Estimate), duration(r.Reference), 100*r.Deviation())
	}
	fmt.Fprintln(w, "\nprogram\trows\tmean error\tworst\tof the sum\tcorrelation")
	sum := func(label string, keep func(correlate.Row) bool) correlate.Summary {
		s, correlation := c.Summarize(keep), "-"
		if !math.IsNaN(s.Correlation) {
			correlation = fmt.Sprintf("%.4f", s.Correlation)
		}
		if s.Rows > 0 {
			fmt.Fprintf(w, "%s\t%d\t%.1f%%\t%.1f%%\t%+.1f%%\t%s\n", label, s.Rows, 100*s.Mean, 100*s.Worst, 100*s.Total, correlation)
		}
		return s
	}
	for _, program := range c.Programs() {
		sum(name(program), func(r correlate.Row) bool { return r.Program == program })
	}
	all := sum("all rows", func(correlate.Row) bool { return true })
	sum("rows over "+duration(over.Seconds()), func(r correlate.Row) bool { return r.Reference > over.Seconds() })
	if all.Width > 0 {
		fmt.Fprintf(w, "\nThe interval holds the reference in %d of %d rows, and is +-%.1f%% on average.\n", all.Covered, all.Intervals, 100*all.Width)
	}
	if len(c.Unmatched) > 0 {
		fmt.Fprintf(w, "\nNo reference for: %s\n", printable(strings.Join(c.Unmatched, ", ")))
	}
	return w.Flush()
}
