package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// maxStrays is how many lanes of a dispatch may miss global memory before the next one faults. A
// loop that has run off its buffer may never end on the zeros that it reads.
const maxStrays = 1 << 20

// checker gathers the errors of one dispatch. It is safe for concurrent use.
type checker struct {
	sched.Uniform
	work    *device.Work
	program *interp.Program

	mu       sync.Mutex
	findings map[site]*finding
	strays   int
	widened  map[widening]bool
}

// site is what the repeats of an error share.
type site struct {
	pc   uint64
	kind string // before explain refines it
}

type finding struct {
	record.Finding
	inst *interp.Inst
}

func (c *checker) readStray(b *interp.Batch) {
	s := b.Stray
	if s == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !s.InSlack {
		s.Excused = c.addStray(s)
	} else if f := c.count(record.Overrun, s.Wave, s.Inst, s.Lane); f != nil {
		_, where := c.explain(s.Address)
		f.Detail = fmt.Sprintf("%d-byte %s %s", s.Bytes, verb(s.Inst), where)
	}
}

// addStray reports whether the dispatch may go on.
func (c *checker) addStray(s *interp.Stray) bool {
	w, in := s.Wave, s.Inst
	kind, offset := record.OutOfBounds, s.Address&(1<<32-1)
	switch aperture := s.Address - offset; {
	case s.Kind == interp.Misaligned:
		kind = record.MisalignedAtomic
	case aperture == isa.SharedAperture:
		kind = record.LDSOutOfRange
	case aperture == isa.PrivateAperture:
		kind = record.ScratchOutOfRange
	case c.isWidened(in, s):
		return true
	}
	if f := c.count(kind, w, in, s.Lane); f != nil {
		var where string
		switch lanes := uint64(c.program.Lanes); {
		case kind == record.OutOfBounds:
			f.Kind, where = c.explain(s.Address)
		case kind == record.ScratchOutOfRange:
			where = fmt.Sprintf("at offset %d of the work-item's %d bytes", int32(offset), (w.Scratch.End-w.Scratch.Start)/lanes)
		case s.Address-offset == isa.SharedAperture:
			where = fmt.Sprintf("at offset %d of the workgroup's %d bytes of LDS", int32(offset), len(w.Group.LDS))
		default:
			where = fmt.Sprintf("at %#x", s.Address)
		}
		f.Detail = fmt.Sprintf("%d-byte %s %s", s.Bytes, verb(in), where)
	}
	if kind != record.LDSOutOfRange {
		c.strays++
	}
	return c.strays <= maxStrays
}

func verb(in *interp.Inst) string {
	switch {
	case in.Op == isa.Atomic:
		return "atomic"
	case in.Op == isa.LoadToLDS || in.Op == isa.StoreFromLDS:
		return "transfer"
	case in.Dst.Kind == isa.None:
		return "store"
	}
	return "load"
}

// count adds an occurrence. If that is the lowest so far it returns the finding, for its Detail.
func (c *checker) count(kind string, w *interp.Wave, in *interp.Inst, lane int) *finding {
	f := c.findings[site{in.PC, kind}]
	if f == nil {
		if c.findings == nil {
			c.findings = map[site]*finding{}
		}
		f = &finding{record.Finding{Kind: kind}, in}
		c.findings[site{in.PC, kind}] = f
	}
	id := w.Group.ID
	if f.Count++; f.Count > 1 && cmp.Or(cmp.Compare(id[2], f.Group[2]), cmp.Compare(id[1], f.Group[1]),
		cmp.Compare(id[0], f.Group[0]), cmp.Compare(w.Index, f.Wave), cmp.Compare(lane, f.Lane)) >= 0 {
		return nil
	}
	f.Group, f.Wave, f.Lane = id, w.Index, lane
	return f
}

// sortedFindings returns the errors in order of address.
func (c *checker) sortedFindings() (found []record.Finding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.findings {
		f.PC, f.Instruction = f.inst.PC-c.program.Code.Start, f.inst.String()
		f.Source = c.work.Kernel.Module.SourceOf(f.PC)
		found = append(found, f.Finding)
	}
	slices.SortFunc(found, func(a, b record.Finding) int { return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(a.Kind, b.Kind)) })
	return found
}
