// Package access chooses how a trace reaches memory.
//
// Most GPU addresses are a scalar plus a fixed offset for each lane. The Planner proves that of an
// address, behind guards on what it saw while the trace was recorded. The address arithmetic and
// the bounds check then run once for the wave, and the access is a few plain vector moves.
package access

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// LDSSlack is the spare capacity that generated code may use past the end of LDS. Loads that are out of
// range read its first half, which must be zero, and stores write the second.
const LDSSlack = 64

// Planner plans the accesses of one trace.
type Planner struct {
	// Declined counts the chances to specialise that were not taken.
	Declined int

	// Shapeless counts the accesses whose addresses have no shape.
	Shapeless int

	// Waits is ir.Extent's, for the accesses that follow.
	Waits int

	// Checked leaves the lanes that are out of LDS's range to the interpreter, which reports them.
	Checked bool

	b       *ir.Builder
	wave    *interp.Wave // as the trace is recorded
	history History      // nil forbids speculation
	shapes  map[*ir.Node]*shape
	indices map[*ir.Node]bool
	parts   map[*ir.Node]*ir.Node // of WaveRows: see InFirstLanes
	checks  map[check]*ir.Memory
	regions []*region // of the segment
	windows map[ir.Spaces]window

	prefetches
}

// NewPlanner returns a planner that takes its hints from wave. With a nil history it assumes nothing.
func NewPlanner(b *ir.Builder, wave *interp.Wave, history History) *Planner {
	return &Planner{
		b: b, wave: wave, history: history,
		shapes: map[*ir.Node]*shape{}, indices: map[*ir.Node]bool{}, parts: map[*ir.Node]*ir.Node{},
		checks: map[check]*ir.Memory{}, windows: map[ir.Spaces]window{},
		prefetches: prefetches{ahead: map[*ir.Node]*ir.Node{}, lines: map[uint64]bool{}},
	}
}

// Begin follows Builder.Begin.
func (p *Planner) Begin() {
	clear(p.checks)
	p.regions = nil
}

// History remembers what the traces of a program have assumed, so that they stop assuming what
// keeps changing.
type History map[Assumption][]uint64

// Assumption names something that a trace may assume.
type Assumption struct {
	PC   uint64
	What uint64
}

// Assume reports whether a trace may assume that a has this value: only if it has had no more than
// limit values, this one included.
func (p *Planner) Assume(a Assumption, value uint64, limit int) bool {
	if p.history == nil {
		return false
	}
	values := p.history[a]
	if slices.Contains(values, value) {
		return true
	}
	if len(values) >= limit {
		return false
	}
	p.history[a] = append(values, value)
	return true
}

// Values returns the number of values that traces have assumed a to have.
func (p *Planner) Values(a Assumption) int { return len(p.history[a]) }

func hash(sum, word uint64) uint64 { return (sum ^ word ^ sum>>29) * 0x9e3779b97f4a7c15 }
