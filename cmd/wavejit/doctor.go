package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/runtime/tools/exec"
)

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what works on this machine, and how to install what does not",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, f := range exec.Diagnose(cmd.Context()) {
				if f.Err == nil {
					fmt.Fprintf(table, "ok\t%s\t%s\n", f.Name, printable(f.Found))
				} else {
					fmt.Fprintf(table, "missing\t%s\t%s (needed for %s)\n", f.Name, printable(f.Err.Error()), f.NeededFor)
				}
			}
			return table.Flush()
		},
	}
}
