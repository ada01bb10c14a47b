package check

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// partitionKey is that of the partition of a kernel's global variables, among its notes.
type partitionKey struct{}

// partitionsInReach returns the allocations of which the dispatch may touch only parts. Checking bounds
// alone is cheap without any, so it leaves out variables that the kernel cannot find.
func (c *checker) partitionsInReach() []device.Partition {
	w := c.work
	noted, found := w.Kernel.Notes.Load(partitionKey{})
	if !found {
		noted, _ = w.Kernel.Notes.LoadOrStore(partitionKey{}, variablesOf(w.Kernel.Module))
	}
	variables := noted.([]device.Partition)
	if len(variables) == 0 || w.System().Options.CheckMemoryOnly && !c.mayUseVariables && c.argumentIn(variables[0].Range) < 0 {
		return w.Partitions
	}
	return slices.Concat(variables, w.Partitions)
}

// readPartitions is the reader for when races are not looked for.
func (c *checker) readPartitions(b *interp.Batch) {
	for i := range b.Events {
		e := &b.Events[i]
		if !e.Last().Accesses() || e.Last().Mem.Space == isa.LDS {
			continue
		}
		if origin, shaped := e.Origin(); !shaped || c.isPartitioned(origin) {
			a := e.Access()
			c.checkPartitions(e, a, a.Global&^a.Swizzled)
		}
	}
}

// variablesOf returns the end of a module's image, if it has only writable variables. Constants may have
// no symbols, and compilers read past them.
func variablesOf(m *device.Module) []device.Partition {
	var p device.Partition
	for _, s := range m.Object.Symbols {
		switch start := m.Base + s.Offset; {
		case s.Size == 0:
		case s.Kind == loader.Variable && !s.ReadOnly:
			p.Parts = append(p.Parts, device.Part{Range: interp.Range{Start: start, End: start + s.Size}, Name: "the variable " + loader.Demangle(s.Name)})
		default:
			p.Parts = nil
		}
	}
	// HIP gives every module a byte that only tells it from others.
	if !slices.ContainsFunc(p.Parts, func(part device.Part) bool { return !strings.Contains(part.Name, "__hip_cuid_") }) {
		return nil
	}
	p.Range = interp.Range{Start: p.Parts[0].Start, End: m.Base + (m.Object.ImageSize+memory.PageSize)&^(memory.PageSize-1)}
	return []device.Partition{p}
}

func (c *checker) partitionAt(addr uint64) *device.Partition {
	for i := range c.partitions {
		if p := &c.partitions[i]; addr >= p.Start && addr < p.End {
			return p
		}
	}
	return nil
}

func (c *checker) isPartitioned(addr uint64) bool { return c.partitionAt(addr) != nil }

// nearestPart returns the last that begins at addr or before it, or else the first.
func nearestPart(p *device.Partition, addr uint64) *device.Part {
	return &p.Parts[max(sort.Search(len(p.Parts), func(i int) bool { return p.Parts[i].Start > addr })-1, 0)]
}

// checkPartitions reports the lanes that lie in no part, or that go on from their neighbours' part
// straight into the next.
func (c *checker) checkPartitions(e *interp.Event, a *interp.Access, lanes uint64) {
	in := e.Last()
	if len(c.partitions) == 0 {
		return
	}
	scalar := in.Class() == isa.ClassScalarMemory
	var part *device.Part
	var next uint64 // the address that would continue the last lane's
	for lane := range eachBit(lanes) {
		addr, size := a.Addr[lane], a.Size(lane)
		p := c.partitionAt(addr)
		if p == nil {
			continue
		}
		continues := addr == next
		if next = addr + size; !continues {
			part = nearestPart(p, addr)
		}
		if part.Holds(addr, size) {
			continue
		}
		if slices.ContainsFunc(p.Parts, func(other device.Part) bool {
			if scalar { // compilers widen those
				return addr < other.End && addr+size > other.Start
			}
			return other.Holds(addr, size) && (!continues || other.Start < part.End) // sub-buffers may overlap
		}) {
			part = nearestPart(p, addr)
			continue
		}
		if scalar {
			lane = -1
		}
		c.mu.Lock()
		if f := c.count(record.OutOfBounds, e.Wave, in, lane); f != nil {
			f.Detail = fmt.Sprintf("%d-byte %s %s", size, verb(in), describePart(part, addr))
		}
		c.mu.Unlock()
	}
}

func describePart(part *device.Part, addr uint64) string {
	return fmt.Sprintf("at offset %d of %s, of %d bytes", int64(addr-part.Start), part.Name, part.End-part.Start)
}
