package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/timing"
)

func newGPUsCommand() *cobra.Command {
	var overrides []string
	cmd := &cobra.Command{
		Use:       "gpus [NAME|FILE.toml]",
		Short:     "List the GPUs, or print one's description as TOML",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: timing.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listGPUs(cmd.OutOrStdout(), overrides)
			}
			gpu, err := timing.Load(args[0], overrides...)
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), gpu.TOML())
			return err
		},
	}
	addSetFlag(cmd, &overrides)
	return cmd
}

func listGPUs(w io.Writer, overrides []string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tTARGET\tCUS\tCLOCK\tMEMORY\tPRODUCT\tVALIDATED ON")
	for _, name := range timing.Names() {
		gpu, err := timing.Load(name, overrides...)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d MHz\t%d GiB\t%s\t%s\n", name, gpu.Target, gpu.ComputeUnits, gpu.ClockMHz, gpu.Memory>>30, gpu.Product, timing.Validation(name))
	}
	return table.Flush()
}
