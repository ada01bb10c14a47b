package access

import (
	"encoding/binary"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// window is LDS or a wave's scratch.
type window struct{ start, size *ir.Node }

func (p *Planner) window(space ir.Spaces) window {
	w, ok := p.windows[space]
	if ok {
		return w
	}
	b := p.b
	if space == ir.LDS {
		w.start = b.Input(ir.ReadFrame, ir.S64, frame.LDS, 0)
		w.size = b.Input(ir.ReadFrame, ir.S64, frame.LDSSize, uint64(len(p.wave.Group.LDS)))
	} else {
		w.start = b.Input(ir.ReadWave, ir.S64, frame.ScratchStart, p.wave.Scratch.Start)
		w.size = b.Do(ir.Sub, b.Input(ir.ReadWave, ir.S64, frame.ScratchEnd, p.wave.Scratch.End), w.start)
	}
	p.windows[space] = w
	return w
}

// check names a bounds check, which all of a segment's accesses near one base share.
type check struct {
	space ir.Spaces
	base  *ir.Node
}

// maxReach bounds the offsets that go into an instruction's displacement.
const maxReach = 1 << 29

// peel splits a constant displacement off an address.
func peel(addr *ir.Node) (base *ir.Node, displacement int64) {
	if addr.Op == ir.Add && addr.Args[1].Op == ir.Const {
		if c := ir.Signed(addr.Args[1].Imm, addr.Width()); -maxReach < c && c < maxReach {
			return addr.Args[0], c
		}
	}
	return addr, 0
}

// inBounds reports whether the span around base was accessible while the trace was recorded.
func (p *Planner) inBounds(space ir.Spaces, base *ir.Node, span frame.Span) bool {
	if space == ir.Global {
		start := base.Seen + uint64(span.Min)
		r, ok := p.wave.Group.Memory.Find(start)
		return ok && span.Room(r).Holds(start, uint64(span.Max-span.Min))
	}
	offset := ir.Signed(base.Seen, 32)
	return offset+span.Min >= 0 && offset+span.Max <= int64(p.window(space).size.Seen)
}

// guard checks the span around base, and returns base as a host address.
func (p *Planner) guard(space ir.Spaces, base *ir.Node, span frame.Span) *ir.Node {
	b := p.b
	n, pointer := ir.Node{Op: ir.GuardSite, Args: []*ir.Node{base}}, base
	if space != ir.Global {
		w, offset := p.window(space), b.SignExt(base)
		n, pointer = ir.Node{Op: ir.GuardWindow, Args: []*ir.Node{offset, w.size}}, b.Do(ir.Add, w.start, offset)
	}
	if shared := p.checks[check{space, base}]; shared != nil {
		if both := span.Join(*shared.Span); p.inBounds(space, base, both) {
			*shared.Span = both
			return pointer
		}
	}
	n.Memory = &ir.Memory{Span: &span}
	if space == ir.Global {
		n.Memory.Site = b.Layout.Site()
		n.Memory.Call = b.Layout.Call(frame.Callee{Site: n.Memory.Site, Span: &span})
	}
	p.checks[check{space, base}] = b.Emit(n).Memory
	return pointer
}

// LoadScalars reads dwords from an early address, before any effect of the segment.
func (p *Planner) LoadScalars(addr *ir.Node, dwords int) []*ir.Node {
	base, displacement := peel(addr)
	span := frame.Span{Min: displacement, Max: displacement + 4*int64(dwords)}
	if !p.Checked && dwords <= 4 { // compilers round up to a dword, and from three to four
		span.Spare = min(4*int64(dwords)-1, 7)
	}
	seen := make([]byte, 4*dwords)
	if p.inBounds(ir.Global, base, span) {
		copy(seen, interp.HostBytes(addr.Seen, uint64(len(seen))))
	}
	pointer := p.guard(ir.Global, base, span)
	values := make([]*ir.Node, dwords)
	for i := range values {
		values[i] = p.b.Input(ir.Read, ir.S32, int32(displacement)+4*int32(i), uint64(binary.LittleEndian.Uint32(seen[4*i:])), pointer)
	}
	return values
}
