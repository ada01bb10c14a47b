package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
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

	shadow            *shadow // nil unless races are to be found
	partitions        []device.Partition
	allocations       sync.Map     // from each interp.Range to its *allocation
	allocated, listed atomic.Int64 // the bytes of those, and of the lists of loads from them
	arguments         interp.Range

	reach
	splitsCache bool // the waves of a workgroup may have different first-level caches
	began       time.Time
	steps       atomic.Int64 // that have been logged

	mu       sync.Mutex
	threads  []*thread
	findings map[findingKey]*finding
	zeroing  map[uint64]bool // by PC: see loadsZeros
	strays   int
	widened  map[widening]bool
}

// findingKey is what the repeats of an error share.
type findingKey struct {
	pc   uint64
	kind string // before explain refines it
}

type finding struct {
	record.Finding
	inst *interp.Inst
	load *interp.Inst // of an unset value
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
	case aperture == isa.SharedAperture && c.isZeroing(in, uint32(offset)):
		return true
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

func (c *checker) isZeroing(in *interp.Inst, offset uint32) bool {
	if _, known := c.zeroing[in.PC]; !known {
		if c.zeroing == nil {
			c.zeroing = map[uint64]bool{}
		}
		c.zeroing[in.PC] = loadsZeros(c.program, in, offset)
	}
	return c.zeroing[in.PC]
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
	f := c.findings[findingKey{in.PC, kind}]
	if f == nil {
		if c.findings == nil {
			c.findings = map[findingKey]*finding{}
		}
		f = &finding{Finding: record.Finding{Kind: kind}, inst: in}
		c.findings[findingKey{in.PC, kind}] = f
	}
	id := w.Group.ID
	if f.Count++; f.Count > 1 && cmp.Or(cmp.Compare(id[2], f.Group[2]), cmp.Compare(id[1], f.Group[1]),
		cmp.Compare(id[0], f.Group[0]), cmp.Compare(w.Index, f.Wave), cmp.Compare(lane, f.Lane)) >= 0 {
		return nil
	}
	f.Group, f.Wave, f.Lane = id, w.Index, lane
	return f
}

// findingAt returns a finding that has the place of an instruction.
func (c *checker) findingAt(in *interp.Inst) record.Finding {
	return record.Finding{PC: in.Offset(), Instruction: in.String(), Source: c.work.System().SourceOf(in.PC)}
}

func (c *checker) otherAccess(in *interp.Inst, group [3]uint32, wave int) *record.OtherAccess {
	at := c.findingAt(in)
	return &record.OtherAccess{PC: at.PC, Instruction: at.Instruction, Source: at.Source, Group: group, Wave: wave}
}

// finish returns the errors in order of address, once no workgroup runs.
func (c *checker) finish() (found []record.Finding) {
	if c.shadow != nil {
		for _, t := range c.threads {
			t.abandonGroups()
			t.endInputs()
		}
		found = c.raceFindings()
		for _, t := range c.threads {
			t.retire()
		}
		c.shadow.release()
	}
	for _, f := range c.findings {
		at := c.findingAt(f.inst)
		f.PC, f.Instruction, f.Source = at.PC, at.Instruction, at.Source
		if f.load != nil {
			f.Other = c.otherAccess(f.load, f.Group, f.Wave)
		}
		found = append(found, f.Finding)
	}
	if len(found) == 0 {
		return nil
	}
	rules, _ := record.ParseSuppressions(c.work.System().Options.Suppress) // opening the system has checked them
	name := c.work.Kernel.Info.Name
	found = slices.DeleteFunc(withoutRacingLoads(found), func(f record.Finding) bool { return rules.Cover(&f, name, loader.Demangle(name)) })
	slices.SortFunc(found, func(a, b record.Finding) int {
		order := cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(a.Kind, b.Kind))
		if order == 0 && a.Other != nil {
			order = cmp.Or(cmp.Compare(a.Other.PC, b.Other.PC), cmp.Compare(a.Detail, b.Detail))
		}
		return order
	})
	return found
}
