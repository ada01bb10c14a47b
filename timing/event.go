package timing

import (
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
)

// Event is an instruction that a wave has issued under detailed timing. Those of one wave come in order.
type Event struct {
	Workgroup uint64 // numbered with x fastest
	Wave      int    // in its workgroup
	Offset    uint64 // the instruction's address in the code object, as in InstructionTime

	// Cycle is when it issued, and Done when its access was complete, or else Cycle. They count from the launch
	// of the dispatch, or of its workgroups in the region, and leave out what the power limit and other queues add.
	Cycle, Done uint64

	Die, ComputeUnit int // compute units are numbered over the whole GPU

	// Level is empty, or the furthest level that a line of its access came from: "lds", "scache", "l1", "gl1", "l2",
	// "l3", "dram", "peer" or "host". A store is served by the cache that accepts it.
	Level string
}

var levels = [...]string{
	memory.FromLDS: "lds", memory.FromSCache: "scache", memory.FromL1: "l1", memory.FromGL1: "gl1", memory.FromL2: "l2",
	memory.FromL3: "l3", memory.FromDRAM: "dram", memory.FromPeer: "peer", memory.FromHost: "host",
}

// Listen has each later Event passed to a function. It comes before the first Advance.
func (t *Detailed) Listen(listener func(Event)) {
	launch, code := t.model.launchCycles(t.dispatch), t.dispatch.Kernel.program.Code.Start
	t.run.Machine.Memory.Furthest = memory.NoSource
	t.run.Listen = func(in sim.Issue) {
		listener(Event{
			Workgroup: in.Group, Wave: in.Wave, Offset: in.Op.Inst.PC - code, Cycle: launch + uint64(in.Cycle), Done: launch + uint64(in.Done),
			Die: in.Die, ComputeUnit: in.Unit, Level: levels[in.Source],
		})
	}
}
