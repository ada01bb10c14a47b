package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	osexec "os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/tools/exec"
)

func newExecCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:     "exec [flags] -- PROGRAM [ARG...]",
		Short:   "Run an unmodified HIP, HSA or OpenCL program on the emulated GPU",
		Example: "  wavejit exec -- clinfo\n  wavejit exec --gpu mi210 --json result.json -- ./app input.bin",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("exec needs a program to run, as in `wavejit exec -- ./app`")
			}
			return runProgram(cmd, &flags, args)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.options.Clock, "clock", "",
		"what the program's own `CLOCK` shows: simulated or host time (default simulated, unless timing is off)")
	_ = cmd.RegisterFlagCompletionFunc("clock", cobra.FixedCompletions([]string{"simulated", "host"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runProgram(cmd *cobra.Command, flags *runFlags, args []string) error {
	if err := flags.begin(); err != nil {
		return err
	}
	defer flags.end()
	library, err := exec.FindLibrary()
	if err != nil {
		return err
	}
	if err := flags.checkOutputsOfProgram(library, args); err != nil {
		return err
	}
	session, err := exec.NewSession(library, flags.options)
	if err != nil {
		return err
	}
	defer session.Close()

	program := osexec.Command(args[0], args[1:]...)
	program.Env = session.Environ()
	program.Stdin, program.Stdout, program.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	divert := flags.watchOutputs()
	stop := func() {}
	if !isTerminal(cmd.OutOrStdout()) && inForeground() { // or the line would mix with the program's, or the shell's
		stop = progress{name: filepath.Base(args[0]), simulated: session.Simulated}.show(cmd.ErrOrStderr())
	}
	err = runForwardingSignals(program)
	stop()
	diverted := divert()
	if program.ProcessState == nil {
		return fmt.Errorf("cannot run %s: %w", args[0], cmp.Or(errors.Unwrap(err), err))
	}
	exit := &exitError{status: program.ProcessState.ExitCode()}
	if status := program.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		exit.status, exit.err = 128+int(status.Signal()), fmt.Errorf("%s was ended by %s", args[0], unix.SignalName(status.Signal()))
	}
	var all summary
	w := cmd.ErrOrStderr()
	if err := errors.Join(diverted, reportProgram(w, filepath.Base(args[0]), session, flags, &all), flags.writeCapture(w), flags.writeTrace(w)); err != nil {
		exit.status, exit.err = cmp.Or(exit.status, statusUsage), errors.Join(exit.err, err)
	}
	if err := all.findings.report(w); err != nil {
		exit.status, exit.err = cmp.Or(exit.status, statusWrong), errors.Join(exit.err, err)
	}
	if err := all.unfinished.err(); err != nil && exit.status == 0 {
		exit.status, exit.err = statusWrong, fmt.Errorf("%s exited with 0, but %w", args[0], err)
	}
	return exit
}

// runForwardingSignals leaves it to the program what a signal means, and outlives it to report.
func runForwardingSignals(program *osexec.Cmd) error {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	defer tieToParent(program)()
	if err := program.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- program.Wait() }()
	for {
		select {
		case err := <-ended:
			return err
		case s := <-signals:
			// A terminal sends its keys' signals to the program too, which must not get them twice.
			if s != unix.SIGINT && s != unix.SIGQUIT || !inForeground() {
				_ = program.Process.Signal(s) // it may just have ended
			}
		}
	}
}

// inForeground reports whether a user at a terminal started this very process.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

func reportProgram(w io.Writer, name string, session *exec.Session, flags *runFlags, all *summary) error {
	gpu, target, err := session.Dispatches(func(d runtime.Dispatch) error {
		d = reworded(d)
		all.add(d)
		flags.record.add(d)
		return nil
	})
	if err != nil {
		return err
	}
	kernels := all.kernels
	all.kernels = nil // they get a table of their own
	all.print(w, "wavejit: "+name, gpu, target, session.Options)
	printKernelTable(w, kernels)
	if !session.Whole() {
		flags.record.markIncomplete()
		err = fmt.Errorf("records were lost, so the results are incomplete: they wait in %s, or where TMPDIR says, which needs room for them", os.TempDir())
	}
	return errors.Join(err, flags.record.write(gpu))
}

func printKernelTable(w io.Writer, kernels map[string]*tally) {
	const shown, nameWidth = 30, 100
	if len(kernels) == 0 {
		return
	}
	names := slices.SortedFunc(maps.Keys(kernels), func(a, b string) int {
		return cmp.Or(cmp.Compare(kernels[b].Cycles, kernels[a].Cycles),
			cmp.Compare(kernels[b].Instructions, kernels[a].Instructions), strings.Compare(a, b))
	})
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "dispatches\tinstructions\thost time\tGPU time\t  kernel")
	for _, name := range names[:min(len(names), shown)] {
		t, simulated := kernels[name], "-"
		if t.Cycles > 0 {
			simulated = duration(t.Seconds)
		}
		fmt.Fprint(table, grouped.Sprintf("%d\t%d\t%s\t%s\t  %s\n", t.dispatches, t.Instructions, duration(t.HostSeconds), simulated,
			printable(fmt.Sprintf("%.*s", nameWidth, loader.Demangle(name)))))
	}
	_ = table.Flush() // there is nowhere to report that standard error is closed
	if len(names) > shown {
		fmt.Fprintf(w, "  and %s, which --json lists\n", plural(len(names)-shown, "more kernel", "more kernels"))
	}
}
