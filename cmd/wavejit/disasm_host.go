package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/jit/hostcode"
)

// usualMode is the MODE register for code with no kernel: denormals kept, DX10 clamp, IEEE.
const usualMode = 0x3f0

// hostCodeFlags make disasm show what the JIT makes of the code.
type hostCodeFlags struct {
	wanted bool
	host   string
}

func (f *hostCodeFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.wanted, "host-code", false, "show each basic block beside the JIT's unspecialised host code for it")
	cmd.Flags().StringVar(&f.host, "host", "", "the back `END` for --host-code: "+strings.Join(hostcode.Hosts(), ", ")+
		" (default: the best available)")
}

// resolve checks the flags. After it, host is empty unless host code is wanted.
func (f *hostCodeFlags) resolve() error {
	switch all := hostcode.Hosts(); {
	case !f.wanted && f.host != "":
		return errors.New("--host applies only with --host-code")
	case f.wanted:
		if f.host = cmp.Or(f.host, append(jit.Hosts(), all...)[0]); !slices.Contains(all, f.host) {
			return fmt.Errorf("no back end %q: choose %s", f.host, strings.Join(all, " or "))
		}
	}
	return nil
}

// printBesideHost prints guest code on the left, and its host code on the right.
func (l *listing) printBesideHost(ctx context.Context, decoder *isa.Decoder, guest hostcode.Guest, host string) error {
	return hostcode.List(guest, host, func(b hostcode.Block) error {
		var left, right []string
		for at := uint64(b.Start); at < uint64(b.End); {
			text, note, size := l.decode(decoder, at)
			left, at = append(left, fmt.Sprintf("%8x  %s%s", l.section.Address+at, text, note)), at+size
		}
		for _, in := range b.Host {
			right = append(right, fmt.Sprintf("%5x  %s", in.Offset, in.Text))
		}
		fmt.Fprintf(l.w, "\nblock %x: %s, ", l.section.Address+uint64(b.Start), plural(len(left), "instruction", "instructions"))
		if len(right) == 0 {
			fmt.Fprintln(l.w, "interpreted")
		} else {
			fmt.Fprintf(l.w, "%d for %s\n", len(right), host)
		}
		rows := max(len(left), len(right))
		left, right = append(left, make([]string, rows-len(left))...), append(right, make([]string, rows-len(right))...)
		for i := range rows {
			fmt.Fprintf(l.w, "%-72s |%s\n", left[i], right[i])
		}
		return ctx.Err()
	})
}
