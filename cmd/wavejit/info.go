package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/timing"
)

func newInfoCommand() *cobra.Command {
	var flags codeFlags
	cmd := &cobra.Command{
		Use:   "info FILE",
		Short: "List a file's targets, kernels, arguments, registers and occupancy",
		Long: "List a file's targets, kernels, arguments, registers and occupancy.\n\n" +
			"FILE is a code object, an offload bundle, a HIP program or library, or the name of an example.",
		Args: needs("a file of GPU code"),
		RunE: func(cmd *cobra.Command, args []string) error {
			w := bufio.NewWriter(cmd.OutOrStdout())
			separator := ""
			err := flags.visit(cmd, args[0], func(o shownObject) error {
				fmt.Fprint(w, separator)
				separator = "\n"
				printObject(w, o, flags.kernel == "")
				return nil
			})
			return errors.Join(err, w.Flush())
		},
	}
	flags.register(cmd)
	return cmd
}

func (o shownObject) title() string {
	title := fmt.Sprintf("%s, code object v%d", o.Target, o.Version)
	if o.Relocatable {
		title += ", relocatable"
	}
	if o.bundle > 0 {
		title += fmt.Sprintf(", in bundle %d", o.bundle+1)
	}
	return title
}

func printObject(w io.Writer, o shownObject, withSymbols bool) {
	fmt.Fprintf(w, "%s: %s\n", o.title(), plural(len(o.Kernels), "kernel", "kernels"))
	for _, k := range o.kernels {
		printKernel(w, k, o.gpu)
	}
	if !withSymbols {
		return
	}
	for _, symbol := range o.Symbols {
		if symbol.Kind == loader.Variable && symbol.Global {
			fmt.Fprintf(w, "  variable %s: %s\n", printable(loader.Demangle(symbol.Name)), plural(symbol.Size, "byte", "bytes"))
		}
	}
	for _, name := range o.Undefined() {
		fmt.Fprintf(w, "  undefined %s\n", printable(loader.Demangle(name)))
	}
}

func printKernel(w io.Writer, k *loader.Kernel, gpu *timing.GPU) {
	row := func(label, format string, args ...any) {
		fmt.Fprintf(w, "    %-11s%s\n", label, printable(fmt.Sprintf(format, args...)))
	}
	name := loader.Demangle(k.Name)
	fmt.Fprintf(w, "  kernel %s\n", printable(name))
	if name != k.Name {
		row("symbol", "%s", k.Name)
	}

	label := "arguments"
	for _, arg := range k.ExplicitArgs() {
		row(label, "%s (%s at %d)", describeArg(arg), plural(arg.Size, "byte", "bytes"), arg.Offset)
		label = ""
	}
	if !k.HasMetadata {
		row(label, "%s, without metadata", plural(k.KernargSize, "byte", "bytes"))
	}

	d := k.Descriptor
	registers := fmt.Sprintf("%d VGPRs, %d AGPRs, %d SGPRs", k.VGPRs, k.AGPRs, k.SGPRs)
	if d.AccumOffset > 0 {
		registers = fmt.Sprintf("%d VGPRs (%d of them AGPRs), %d SGPRs", k.VGPRs, k.AGPRs, k.SGPRs)
	}
	if k.AGPRs == 0 {
		registers = fmt.Sprintf("%d VGPRs, %d SGPRs", k.VGPRs, k.SGPRs)
	}
	if k.SpilledVGPRs+k.SpilledSGPRs > 0 {
		registers += fmt.Sprintf("; %d VGPRs and %d SGPRs spilled", k.SpilledVGPRs, k.SpilledSGPRs)
	}
	row("registers", "%s", registers)

	stack := ""
	if d.DynamicStack {
		stack = ", and a dynamic stack"
	}
	row("memory", "%d bytes of LDS; %d bytes of scratch for each work-item%s", d.GroupSegmentSize, d.PrivateSegmentSize, stack)

	items := min(k.MaxGroupSize, 256)
	if size := k.RequiredGroupSize; size[0] > 0 {
		items = size[0] * size[1] * size[2]
		row("group", "%dx%dx%d, in waves of %d", size[0], size[1], size[2], d.WaveSize)
	} else {
		row("group", "up to %d work-items, in waves of %d", k.MaxGroupSize, d.WaveSize)
	}
	if gpu != nil {
		occupancy := gpu.Occupancy(timing.Resources{
			WaveSize: d.WaveSize, GroupSize: min(max(items, 1), 1024), VGPRs: k.VGPRs, SGPRs: k.SGPRs, LDSBytes: int(d.GroupSegmentSize),
		})
		row("occupancy", "%.3g of %d waves per SIMD on %s with groups of %d, limited by %s",
			occupancy.WavesPerSIMD, occupancy.WaveSlots, gpu.Name, items, occupancy.Limiter)
	}
}

func describeArg(arg loader.Arg) string {
	var words []string
	if arg.TypeName != "" && arg.AddressSpace != "generic" {
		words = append(words, arg.AddressSpace)
	}
	if arg.Const {
		words = append(words, "const")
	}
	words = append(words, cmp.Or(arg.TypeName, string(arg.Kind)), arg.Name)
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
