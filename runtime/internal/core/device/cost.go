package device

import (
	"cmp"
	"slices"

	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// slowOpcodesListed is how many a dispatch's record names.
const slowOpcodesListed = 5

// addCounts puts what the executor has counted in the record.
func (w *Work) addCounts(c *sched.Counts) {
	rec := &w.Record
	w.waited = c.Waited
	rec.Instructions, rec.JITInstructions = c.Instructions, c.Compiled
	rest := max(0, c.Busy-c.Observing-c.Compiling-c.SlowAccesses-c.Interpreting)
	if w.System().Options.Engine == "interp" {
		c.Interpreting, rest = rest, 0
	}
	rec.HostTime = record.HostTime{
		GeneratedSeconds: rest.Seconds(), CompileSeconds: c.Compiling.Seconds(), SlowAccessSeconds: c.SlowAccesses.Seconds(),
		InterpreterSeconds: c.Interpreting.Seconds(), ObserverSeconds: c.Observing.Seconds(),
	}
	for mnemonic, spent := range c.Opcodes {
		rec.SlowOpcodes = append(rec.SlowOpcodes, record.SlowOpcode{Mnemonic: mnemonic, Seconds: spent.Seconds()})
	}
	slices.SortFunc(rec.SlowOpcodes, func(a, b record.SlowOpcode) int { return cmp.Compare(b.Seconds, a.Seconds) })
	rec.SlowOpcodes = rec.SlowOpcodes[:min(len(rec.SlowOpcodes), slowOpcodesListed)]
}
