package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
)

const listedFindings = 200

// finding is the repeats of an error at one place in a kernel.
type finding struct {
	runtime.Finding
	Kernel   string
	Dispatch int // the first
}

// foldFindings returns those that a page shows, and how many more there are.
func foldFindings(dispatches []runtime.Dispatch) (folded []*finding, unlisted int) {
	byPlace := map[[2]string]*finding{}
	for i := range dispatches {
		d := &dispatches[i]
		for _, f := range d.Findings {
			key := [2]string{d.Kernel, f.Place()}
			if known := byPlace[key]; known != nil {
				known.Count += f.Count
			} else {
				byPlace[key] = &finding{f, loader.Demangle(d.Kernel), d.Index}
				folded = append(folded, byPlace[key])
			}
		}
	}
	listed := min(len(folded), listedFindings)
	return folded[:listed], len(folded) - listed
}

// Accesses describes the one or two that it is about.
func (f *finding) Accesses() []string {
	describe := func(source []string, pc uint64, instruction string, group [3]uint32, wave int) string {
		return fmt.Sprintf("%s, workgroup (%d,%d,%d), wave %d: %s",
			cmp.Or(append(slices.Clip(source), fmt.Sprintf("PC %#x", pc))...), group[0], group[1], group[2], wave, instruction)
	}
	accesses := []string{describe(f.Source, f.PC, f.Instruction, f.Group, f.Wave)}
	if o := f.Other; o != nil {
		accesses = append(accesses, describe(o.Source, o.PC, o.Instruction, o.Group, o.Wave))
	}
	return accesses
}
