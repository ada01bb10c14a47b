package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/hostcode"
	"github.com/wavejit/wavejit/loader"
)

func newDisasmCommand() *cobra.Command {
	var (
		flags    codeFlags
		hostCode hostCodeFlags
	)
	cmd := &cobra.Command{
		Use:   "disasm FILE",
		Short: "Print a file's GPU instructions as llvm-objdump -d does",
		Long: "Print a file's GPU instructions as llvm-objdump -d does.\n\n" +
			"FILE is a code object, an offload bundle, a HIP program or library, or the name of an example.",
		Args: needs("a file of GPU code"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := hostCode.resolve(); err != nil {
				return err
			}
			w := bufio.NewWriterSize(cmd.OutOrStdout(), 1<<16)
			var (
				listed      bool
				unsupported error
			)
			err := flags.visit(cmd, args[0], func(o shownObject) error {
				target, err := isa.LookupTarget(o.Target.Processor)
				if err != nil {
					unsupported = err
					return nil //nolint:nilerr // reported if the file holds nothing else
				}
				listed = true
				fmt.Fprintf(w, "\n%s:\t%s\n", printable(args[0]), o.title())
				return disassemble(cmd.Context(), w, o, target, flags.kernel == "", hostCode.host)
			})
			if err == nil && !listed {
				return fmt.Errorf("%s: %w", args[0], unsupported)
			}
			if unsupported != nil {
				cmd.PrintErrf("wavejit: some code was left out: %v\n", unsupported)
			}
			return errors.Join(err, w.Flush())
		},
	}
	flags.register(cmd)
	hostCode.register(cmd)
	return cmd
}

// listing prints one section.
type listing struct {
	w       io.Writer
	section loader.Section
	symbols []loader.Symbol // one for each offset, which here counts from the section's start
	labels  map[uint64]string
}

// disassemble also shows the code that the back end host makes, unless that is empty.
func disassemble(ctx context.Context, w io.Writer, o shownObject, target *isa.Target, everything bool, host string) error {
	kernelAt := map[uint64]*loader.Kernel{}
	waveSize, mode := target.WaveSizes()[0], uint32(usualMode)
	for _, k := range o.kernels {
		kernelAt[k.CodeOffset], waveSize, mode = k, k.Descriptor.WaveSize, k.Descriptor.Mode
	}
	for _, section := range o.Code {
		fmt.Fprintf(w, "\nDisassembly of section %s:\n", printable(section.Name))
		l := newListing(w, section, o.Symbols)
		shown := everything
		for i, symbol := range l.symbols {
			start, end := symbol.Offset, uint64(len(section.Data))
			if i+1 < len(l.symbols) {
				end = l.symbols[i+1].Offset
			}
			if symbol.Kind == loader.KernelDescriptor {
				start += loader.LegacyDescriptorSize
			}
			if k := kernelAt[section.Offset+start]; k != nil {
				shown, waveSize, mode = true, k.Descriptor.WaveSize, k.Descriptor.Mode
			} else if symbol.Kind != loader.Label {
				shown = everything
			}
			if !shown {
				continue
			}
			decoder, err := isa.NewDecoder(target, waveSize)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "\n%016x <%s>:\n", section.Address+symbol.Offset, symbol.Name)
			if host == "" {
				l.print(decoder, start, end)
				continue
			}
			if symbol.Kind == loader.Function && symbol.Size > 0 {
				end = start + min(end-start, symbol.Size) // without the padding
			}
			guest := hostcode.Guest{Target: target, WaveSize: waveSize, Mode: mode, Code: section.Data, Start: int(min(start, end)), End: int(end)}
			if err := l.printBesideHost(ctx, decoder, guest, host); err != nil {
				return err
			}
		}
	}
	return nil
}

func newListing(w io.Writer, section loader.Section, symbols []loader.Symbol) *listing {
	l := &listing{w: w, section: section, labels: map[uint64]string{}}
	for _, symbol := range symbols {
		if symbol.Offset -= section.Offset; symbol.Offset < uint64(len(section.Data)) {
			symbol.Name = printable(symbol.Name)
			l.symbols = append(l.symbols, symbol)
		}
	}
	// Of several names for one place, LLVM heads the code with the last in the alphabet, and
	// branches to the first.
	slices.SortFunc(l.symbols, func(a, b loader.Symbol) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), strings.Compare(b.Name, a.Name))
	})
	for _, symbol := range l.symbols {
		if symbol.Kind == loader.Label {
			l.labels[symbol.Offset] = symbol.Name
		}
	}
	l.symbols = slices.CompactFunc(l.symbols, func(a, b loader.Symbol) bool { return a.Offset == b.Offset })
	if len(l.symbols) == 0 || l.symbols[0].Offset > 0 {
		l.symbols = slices.Insert(l.symbols, 0, loader.Symbol{Name: printable(section.Name), Kind: loader.Function})
	}
	return l
}

func (l *listing) print(decoder *isa.Decoder, at, end uint64) {
	for at < end {
		code := l.section.Data[at:]
		if zeros := leadingZeros(code[:end-at]); zeros >= 8 {
			fmt.Fprintln(l.w, "\t\t...")
			at += zeros &^ 3
			continue
		}
		text, note, size := l.decode(decoder, at)
		fmt.Fprintf(l.w, "\t%-59s// %012X:", text, l.section.Address+at)
		for word := range slices.Chunk(code[:size], 4) {
			if len(word) == 4 {
				fmt.Fprintf(l.w, " %08X", binary.LittleEndian.Uint32(word))
			} else {
				fmt.Fprintf(l.w, " % X", word)
			}
		}
		fmt.Fprintln(l.w, note)
		at += size
	}
}

// decode returns the text of an instruction, the note that says where a branch leads, and its size.
func (l *listing) decode(decoder *isa.Decoder, at uint64) (text, note string, size uint64) {
	code := l.section.Data[at:]
	in, err := decoder.Decode(code)
	if len(code) < 4 {
		return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ", "), "", uint64(len(code))
	}
	if err != nil {
		return fmt.Sprintf(".long 0x%08x", binary.LittleEndian.Uint32(code)), "", 4
	}
	text, size = in.String(), uint64(in.Size)
	if flow := in.Op.Flow(); flow != isa.FlowJump && flow != isa.FlowConditional && flow != isa.FlowCall {
		return text, "", size
	}
	target := at + size + uint64(in.Imm)
	if label, ok := l.labels[target]; ok {
		return text[:strings.LastIndexByte(text, ' ')+1] + label, "", size
	}
	if after := sort.Search(len(l.symbols), func(i int) bool { return l.symbols[i].Offset > target }); int64(target) >= 0 {
		symbol := l.symbols[after-1]
		note = fmt.Sprintf(" <%s+%#x>", symbol.Name, target-symbol.Offset)
		if target == symbol.Offset {
			note = fmt.Sprintf(" <%s>", symbol.Name)
		}
	}
	return text, note, size
}

func leadingZeros(code []byte) uint64 {
	if n := slices.IndexFunc(code, func(b byte) bool { return b != 0 }); n >= 0 {
		return uint64(n)
	}
	return uint64(len(code))
}
