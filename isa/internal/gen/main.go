// Command gen derives the instruction tables from the behaviour of llvm-mc.
//
//	gen DIRECTORY [GENERATION [FORMAT...]]
//
// When formats are named, the others keep the rows that the program was built with.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wavejit/wavejit/isa/internal/llvmmc"
	"github.com/wavejit/wavejit/isa/internal/table"
)

// processors lists, for each generation from gfx8 on, one processor for each instruction set.
var processors = [][]string{
	{"gfx803"},
	{"gfx900", "gfx904", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-generic", "gfx9-4-generic"},
	{"gfx1030"},
	{"gfx1100", "gfx1150"},
	{"gfx1200"},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: gen DIRECTORY [GENERATION [FORMAT...]]")
	}
	var errs []error
	for i := range processors {
		generation := 8 + i
		if len(os.Args) == 2 || os.Args[2] == strconv.Itoa(generation) {
			errs = append(errs, generate(context.Background(), os.Args[1], generation, os.Args[min(3, len(os.Args)):]))
		}
	}
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

// generate writes the table of a generation. It leaves out, and reports, the forms that it cannot learn.
func generate(ctx context.Context, directory string, generation int, only []string) error {
	var tools []llvmmc.Tool
	for _, cpu := range pick(generation, processors...) {
		for _, waveSize := range pick(generation, []int{64}, []int{64}, []int{32, 64}) {
			tools = append(tools, llvmmc.Tool{CPU: cpu, Generation: generation, WaveSize: waveSize})
			if generation == 12 {
				tools = append(tools, llvmmc.Tool{CPU: cpu, Generation: generation, WaveSize: waveSize, True16: true})
			}
		}
	}
	out := newWriter(tools)
	formats := formatsOf(generation)
	var errs []error
	for i := range formats {
		for column, tool := range tools {
			if len(only) > 0 && !slices.Contains(only, formats[i].Name) {
				out.add(column, &formats[i].Format, knownForms(tool, formats[i].Name))
				continue
			}
			p := &prober{tool: tool, lists: map[string][][]string{}}
			forms, err := p.learnFormat(ctx, &formats[i], formats[:i])
			if forms == nil {
				return err
			}
			errs = append(errs, err)
			out.add(column, &formats[i].Format, forms)
		}
		out.endFormat(&formats[i].Format)
	}
	path := filepath.Join(directory, fmt.Sprintf("gfx%d.txt", generation))
	return errors.Join(append(errs, os.WriteFile(path, out.bytes(), 0o600))...)
}

func knownForms(tool llvmmc.Tool, name string) (forms [][]*table.Form) {
	set := table.Open(tool.Generation, tool.Column())
	for key := range set.Keys() {
		if format, _ := set.Opcode(key); format.Name == name {
			forms = append(forms, set.Forms(key))
		}
	}
	return forms
}
