// Command wavejit runs AMD GPU machine code on a CPU, and says how long a real GPU would take.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/internal/hostmem"
	"github.com/wavejit/wavejit/runtime"
)

// The exit statuses.
const (
	statusWrong       = 1 // a wrong result or a GPU fault
	statusUsage       = 2 // bad usage or input
	statusInterrupted = 130
)

// exitError ends the command with a status. A nil err prints nothing.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func (e *exitError) Unwrap() error { return e.err }

func main() {
	hostmem.PaceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A later signal kills. One that comes at once is an echo: timeout, for one, signals twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		// No hangup kills, since a terminal and its shell each send one.
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "wavejit",
		Short:         "Run AMD GPU machine code on a CPU, and estimate its time on a GPU",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newRunCommand())
	root.AddCommand(newExecCommand())
	root.AddCommand(newInfoCommand())
	root.AddCommand(newDisasmCommand())
	root.AddCommand(newGPUsCommand())
	root.AddCommand(newBenchCommand())
	root.AddCommand(newReplayCommand())
	root.AddCommand(newSweepCommand())
	root.AddCommand(newReportCommand())
	root.AddCommand(newDoctorCommand())
	root.AddCommand(newCorrelateCommand())
	return root
}

// execute runs a command line, and returns the exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	status := statusUsage
	if exit, ok := errors.AsType[*exitError](err); ok {
		if status = exit.status; exit.err == nil {
			err = nil
		}
	} else if _, ok := errors.AsType[*runtime.FaultError](err); ok {
		status = statusWrong
	} else if errors.Is(err, context.Canceled) {
		status, err = statusInterrupted, errors.New("interrupted")
	}
	if err != nil {
		fmt.Fprintln(stderr, "wavejit:", oneLine(err))
	}
	return status
}

// oneLine words an error, or those that were joined in it, for a terminal.
func oneLine(err error) string {
	var parts []string
	for line := range strings.Lines(err.Error()) {
		line = strings.TrimSpace(strings.ReplaceAll(line, "\t", " "))
		if last := len(parts) - 1; last >= 0 && line != "" && !strings.ContainsAny(parts[last][len(parts[last])-1:], ":?.") {
			parts[last] += ";"
		}
		if line != "" {
			parts = append(parts, line)
		}
	}
	return printable(strings.Join(parts, " "))
}

// printable escapes the control characters in text that came from a file.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// needs accepts one argument, and otherwise says what it should be.
func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s; see `%s --help`", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
