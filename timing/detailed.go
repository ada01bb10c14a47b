package timing

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/model"
	"github.com/wavejit/wavejit/timing/internal/sim"
)

// Detailed times every instruction of a dispatch. It runs no guest code: its caller supplies what
// each Advance asks for, and so executes the workgroups a little ahead of simulated time.
type Detailed struct {
	model    *Model
	dispatch *Dispatch
	run      *model.Detailed
}

// Need is what a Detailed cannot go on without.
type Need = sim.Need

// The kinds of Need.
const (
	Finished      = sim.Finished
	Pause         = sim.Pause
	NeedWorkgroup = sim.Workgroup
	NeedEvents    = sim.Events
)

// Detailed begins to time d, whose launch begins at the cycle clock. The Model is held until End.
func (m *Model) Detailed(d *Dispatch, clock uint64) *Detailed {
	return &Detailed{m, d, m.device.Begin(d.internal(), clock+m.launchCycles(d))}
}

// Advance simulates until it needs something, and at most for a few thousand instructions.
func (t *Detailed) Advance() Need { return t.run.Advance() }

// Start answers NeedWorkgroup with a group at its first instruction. Later needs name it by slot.
func (t *Detailed) Start(g *interp.Group, slot int) { t.run.Start(g, slot) }

// Read answers NeedEvents. They may be of any wave of that group, but only the one in need may run an
// Ordered instruction, and only as its first.
func (t *Detailed) Read(events []interp.Event) { t.run.Read(events) }

// Lead returns how many instructions a wave of that group has run that have yet to be timed.
func (t *Detailed) Lead(wave int) int64 { return t.run.Lead(wave) }

// Time returns the device's clocks, as the wave in need is to read them.
func (t *Detailed) Time() (cycles, ticks uint64) { return t.run.Time() }

// Location returns where the wave in need runs.
func (t *Detailed) Location() interp.Location { return t.run.Location() }

// Settled reports whether no group can start until one of that many, which have yet to end, does.
func (t *Detailed) Settled(running int) bool { return t.run.Settled(running) }

// Suspend lets other dispatches use the Model until Resume.
func (t *Detailed) Suspend() { t.run.Suspend() }

// Resume undoes Suspend.
func (t *Detailed) Resume() { t.run.Resume() }

// End returns the result of what has been timed.
func (t *Detailed) End() Result {
	e, ops := t.run.End()
	result := t.model.result(t.dispatch, e, e.Simulated)
	result.Analysis.Code = listCode(e.Run, ops)
	return result
}
