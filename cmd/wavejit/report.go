package main

import (
	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/perf/report"
)

func newReportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "report RESULT.json [LATER.json] | SWEEP_DIR -o FILE",
		Short: "Turn results into a page, a table, a Perfetto trace or a pprof profile",
		Long: `Turn results into a page, a table, a Perfetto trace or a pprof profile.

The output's extension chooses the format:
  .html    one self-contained page, of a record, of what changed between two, or of a sweep
  .csv     a row for each dispatch
  .json    a trace for Perfetto
  .pprof   a profile of the guest code, by instructions and by cycles`,
		Example: "  wavejit report result.json -o result.html\n  wavejit report before.json after.json -o change.html",
		Args:    cobra.RangeArgs(1, 2),
		RunE:    func(_ *cobra.Command, args []string) error { return report.Write(output, args...) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write")
	_ = cmd.MarkFlagRequired("output") // It exists.
	return cmd
}
