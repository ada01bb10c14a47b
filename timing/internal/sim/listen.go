package sim

import (
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Issue is a wave's instruction, with its place and time.
type Issue struct {
	Op    *tape.Op
	Group uint64
	Wave  int

	Cycle, Done int64 // from the first placement. Done is when a wait for its access could end, or else Cycle
	Die, Unit   int
	Source      memory.Source
}

func (r *Run) tell(w *wave) {
	op, system, p := &w.ops[0], r.Machine.Memory, w.group.processor
	issue := Issue{
		Op: op, Group: w.group.index, Wave: int(w.index), Cycle: r.issued - r.began, Done: r.issued - r.began,
		Die: p.index % len(r.dispatchers), Unit: p.index*r.gpu.CU.Pooled + w.simd.index%r.gpu.CU.Pooled,
	}
	counter := op.Signals
	switch {
	case !op.Accesses:
	case op.Class == cost.LDS:
		issue.Source = memory.FromLDS
	case r.touched && op.Class == cost.ScalarMemory:
		issue.Source = max(memory.FromSCache, system.Furthest)
	case r.touched:
		issue.Source = max(memory.FromL1, system.Furthest)
	case tape.Header(w.tape.Data[w.data-1]).LDSCycles() > 0: // a FLAT access
		issue.Source, counter = memory.FromLDS, cost.LDSOps
	}
	if list := w.outstanding[counter]; issue.Source != memory.NoSource {
		issue.Done = list[len(list)-1]>>1 - r.began
	}
	system.Furthest = memory.NoSource
	r.Listen(issue)
}
