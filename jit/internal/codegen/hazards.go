package codegen

import (
	"slices"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// A pass finishes one slice before it starts the next. So it runs an access's early slices before the late
// ones of the accesses ahead of it, which is right unless those touch the same bytes and either writes.

// hazards is the accesses of a pass to memory that lanes share, by what they do to it.
type hazards [numRoles][]*ir.Memory

type role int

const (
	reading role = iota
	adding       // the order of additions does not show
	writing
	numRoles
)

func sharedSpaces(m *ir.Memory) ir.Spaces { return m.Spaces & (ir.Global | ir.LDS) }

func roleOf(n *ir.Node) role {
	switch m := n.Memory; {
	case n.Op == ir.Atomic && sharedSpaces(m) == ir.LDS && len(m.Results) == 0 && m.Atomic == isa.AtomicAdd && m.Type == isa.U32:
		return adding
	case m.Coherent || n.Op != ir.Load && n.Op != ir.Gather:
		return writing
	default:
		return reading
	}
}

// conflict reports whether n needs a new pass.
func (h *hazards) conflict(n *ir.Node) bool {
	if n.Memory == nil {
		return false
	}
	own := roleOf(n)
	for other, accesses := range h {
		if role(other) == own && own != writing {
			continue
		}
		// The stores of one instruction share their Memory, and need no order.
		if slices.ContainsFunc(accesses, func(m *ir.Memory) bool { return m != n.Memory && overtakes(n.Memory, m) }) {
			return true
		}
	}
	return false
}

func (h *hazards) add(n *ir.Node) {
	if n.Memory == nil || sharedSpaces(n.Memory) == 0 {
		return
	}
	own := roleOf(n)
	if h[own] = append(h[own], n.Memory); own == reading {
		return
	}
	for _, m := range h[reading] {
		m.Overwritten = m.Overwritten || mayMeet(n.Memory, m)
	}
}

// mayMeet reports whether any lanes of two accesses may touch the same bytes.
func mayMeet(x, y *ir.Memory) bool {
	switch a, b := x.Extent, y.Extent; {
	case sharedSpaces(x)&sharedSpaces(y) == 0:
		return false
	case a == nil || b == nil:
		return true
	case a.Region == b.Region:
		return a.Whole.Overlaps(b.Whole)
	default:
		return !slices.Contains(a.Region.Apart, b.Region)
	}
}

// overtakes reports whether it could show that a slice of an access runs before a later slice of an earlier one.
func overtakes(access, earlier *ir.Memory) bool {
	a, b := access.Extent, earlier.Extent
	switch {
	case a != nil && b != nil && sharedSpaces(access) == sharedSpaces(earlier) && a.Waits != b.Waits && !slices.Equal(a.Slices, b.Slices):
		return true // it may tell another workgroup that the earlier one is complete, unless it updates that in place
	case !mayMeet(access, earlier):
		return false
	case a == nil || b == nil || a.Region != b.Region:
		return true
	}
	for i, span := range a.Slices {
		if slices.ContainsFunc(b.Slices[i+1:], span.Overlaps) {
			return true
		}
	}
	return false
}
