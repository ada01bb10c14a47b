package main

import (
	"fmt"
	"io"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
)

// findings folds the errors that checking found: one of a kind for each source line of a kernel.
type findings struct {
	folded []*foldedFinding
	byKey  map[string]*foldedFinding
}

type foldedFinding struct {
	runtime.Finding
	kernel         string
	first          int // dispatch
	last, launches int // the serial number of the latest dispatch, and how many there were
}

func (f *findings) add(d runtime.Dispatch, serial int) {
	for _, found := range d.Findings {
		if found.Kind == runtime.Overrun {
			continue // it is a warning, and no result of checking
		}
		key := d.Kernel + "\n" + found.Place()
		folded := f.byKey[key]
		if folded == nil {
			if f.byKey == nil {
				f.byKey = map[string]*foldedFinding{}
			}
			folded = &foldedFinding{Finding: found, kernel: d.Kernel, first: d.Index}
			f.byKey[key], f.folded = folded, append(f.folded, folded)
		} else {
			folded.Count += found.Count
		}
		if folded.last != serial {
			folded.last, folded.launches = serial, folded.launches+1
		}
	}
}

// report prints the findings, and returns an error if there are any.
func (f *findings) report(w io.Writer) error {
	const shown = 50
	if len(f.folded) == 0 {
		return nil
	}
	line := func(format string, args ...any) { fmt.Fprintln(w, printable(fmt.Sprintf(format, args...))) }
	place := func(source []string, instruction string, pc uint64) {
		for i, at := range source {
			line("  %s %s", map[bool]string{true: "at", false: "inlined at"}[i == 0], at)
		}
		if len(source) == 0 {
			line("  at no known line: compile with -g or -gline-tables-only")
		}
		line("  in `%s`, at PC %#x", instruction, pc)
	}
	for _, found := range f.folded[:min(len(f.folded), shown)] {
		line("%s in kernel %.200s: %s", found.Kind, loader.Demangle(found.kernel), found.Detail)
		place(found.Source, found.Instruction, found.PC)
		lane := ", every lane"
		if found.Lane >= 0 {
			lane = fmt.Sprint(", lane ", found.Lane)
		} else if found.Other != nil {
			lane = ""
		}
		line("  first in dispatch %d, %s%s; %s in %s", found.first, waveName(found.Group, found.Wave), lane,
			plural(found.Count, "time", "times"), plural(found.launches, "dispatch", "dispatches"))
		if other := found.Other; other != nil {
			line("  the other access is by %s", waveName(other.Group, other.Wave))
			place(other.Source, other.Instruction, other.PC)
		}
	}
	if len(f.folded) > shown {
		line("and %d more, which --json lists", len(f.folded)-shown)
	}
	return f.err()
}

func (f *findings) err() error {
	if len(f.folded) == 0 {
		return nil
	}
	first := f.folded[0]
	return &exitError{statusWrong, fmt.Errorf("--check found %s, the first of them %s in kernel %.200s",
		plural(len(f.folded), "error", "errors"), first.Kind, loader.Demangle(first.kernel))}
}

func waveName(group [3]uint32, wave int) string {
	return fmt.Sprintf("workgroup (%d,%d,%d), wave %d", group[0], group[1], group[2], wave)
}
