package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/runtime"
)

// slowOpcodes adds up the seconds of each mnemonic.
type slowOpcodes map[string]float64

func (s *slowOpcodes) add(d runtime.Dispatch) {
	if *s == nil {
		*s = slowOpcodes{}
	}
	for _, opcode := range d.SlowOpcodes {
		(*s)[opcode.Mnemonic] += opcode.Seconds
	}
}

// printHostTime leaves out whatever rounds to nothing.
func (s *summary) printHostTime(w io.Writer) {
	const opcodesShown = 3
	parts := map[string]float64{
		"generated code": s.GeneratedSeconds, "compiling": s.CompileSeconds, "slow accesses": s.SlowAccessSeconds,
		"interpreter": s.InterpreterSeconds, "timing and checks": s.ObserverSeconds,
	}
	total := 0.0
	for _, seconds := range parts {
		total += seconds
	}
	if text := shares(parts, total, len(parts)); text != "" {
		printRow(w, "host time", "%s", text)
	}
	if text := shares(s.slowOpcodes, total, opcodesShown); text != "" {
		printRow(w, "slow opcodes", "%s", text)
	}
}

// shares lists the largest parts of a total.
func shares(parts map[string]float64, total float64, most int) string {
	names := slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(cmp.Compare(parts[b], parts[a]), strings.Compare(a, b)) })
	var listed []string
	for _, name := range names[:min(len(names), most)] {
		if percent := 100 * parts[name] / total; percent > 0.5 {
			listed = append(listed, fmt.Sprintf("%s %.0f%%", name, percent))
		}
	}
	return strings.Join(listed, ", ")
}
