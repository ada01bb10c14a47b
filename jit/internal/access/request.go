package access

import (
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Request is a vector access.
type Request struct {
	Inst   *interp.Inst
	Space  ir.Spaces // Global, LDS or Private
	Active *ir.Node  // the lanes that take part

	// Addr is a host address, or an offset into LDS or into the wave's interleaved scratch. It is
	// meaningless in the lanes of Doubtful, which may be nil.
	Addr, Doubtful *ir.Node

	Guest  *ir.Node // the 64-bit address that Inst.AccessLane takes
	Stride int      // between a lane's dwords
	Rising bool     // see ir.Memory
}

func (r *Request) memory() ir.Memory {
	mem := &r.Inst.Mem
	return ir.Memory{Spaces: r.Space, Coherent: mem.Coherent, Bytes: min(int(mem.Bytes), 4), Signed: mem.Signed, Stride: r.Stride}
}

func (r *Request) dwords() int { return (int(r.Inst.Mem.Bytes) + 3) / 4 }

// Load returns the dwords that r reads.
func (p *Planner) Load(r *Request) []*ir.Node {
	if r.Active.Is(0) {
		return slices.Repeat([]*ir.Node{p.b.Int(0)}, r.dwords())
	}
	m := r.memory()
	if plan := p.plan(r, &m, true); plan != nil {
		return plan.load(p.b, r.Active)
	}
	m.Records, m.Rising = loadsRecords(&m, r.dwords()), r.Rising
	if p.staysInLDS(r) {
		return gathered(p.b, p.gatherLDS(r, m), r.dwords())
	}
	return gathered(p.b, p.checked(ir.Gather, r, m, nil), r.dwords())
}

// LoadPair returns the dwords of two loads. Where the second follows on from the first, that may be one.
func (p *Planner) LoadPair(first, second *Request) []*ir.Node {
	if mem := &first.Inst.Mem; mem.Offset2 == mem.Offset+int32(mem.Bytes) {
		both := *first
		both.Inst = new(*first.Inst)
		both.Inst.Mem.Bytes *= 2
		m := both.memory()
		if plan := p.plan(&both, &m, true); plan != nil {
			return plan.load(p.b, both.Active)
		}
	}
	return slices.Concat(p.Load(first), p.Load(second))
}

// Store writes data, a node for each dword.
func (p *Planner) Store(r *Request, data []*ir.Node) {
	if r.Active.Is(0) {
		return
	}
	m := r.memory()
	if plan := p.plan(r, &m, false); plan != nil {
		plan.store(p.b, r.Active, data)
		return
	}
	if m.Records = storesRecords(&m, len(data)); m.Records {
		data = p.b.Records(data...)
	}
	p.checked(ir.Scatter, r, m, data)
}

// A lane's dwords move as one record if they lie together. Three are loaded as four.
func loadsRecords(m *ir.Memory, dwords int) bool  { return m.Stride == 4 && dwords > 1 }
func storesRecords(m *ir.Memory, dwords int) bool { return loadsRecords(m, dwords) && dwords != 3 }

func recordSize(dwords int) int { return (dwords + 1) &^ 1 }

// gathered returns the dwords that a Gather reads.
func gathered(b *ir.Builder, n *ir.Node, dwords int) []*ir.Node {
	if !n.Memory.Records {
		return results(b, n, dwords)
	}
	return b.Fields(results(b, n, recordSize(dwords))...)[:dwords]
}

// staysInLDS reports whether generated code deals with r's lanes that are out of range.
func (p *Planner) staysInLDS(r *Request) bool {
	return r.Inst.Mem.Space == isa.LDS && r.Inst.Op != isa.Atomic && !p.Checked
}

// gatherLDS needs no check, since what is out of range reads the zeros after the end.
func (p *Planner) gatherLDS(r *Request, m ir.Memory) *ir.Node {
	p.Declined, p.Shapeless = p.Declined+1, p.Shapeless+1
	w := p.window(ir.LDS)
	return unchecked(p.b, ir.Gather, &m, r.Active, w.start, p.b.Do(ir.MinU, r.Addr, p.b.Low(w.size)), nil)
}

// Atomic performs r's atomic operation, and returns the old value. data holds the dwords of Src[0],
// and then those of Src[1] if there is one.
func (p *Planner) Atomic(r *Request, data []*ir.Node) []*ir.Node {
	m := r.memory()
	m.Atomic, m.Type, m.Coherent = r.Inst.Mem.Atomic, r.Inst.Mem.Type, r.Space == ir.Global
	low := r.Addr
	if low.Wide() {
		low = p.b.Low(low)
	}
	checked := *r
	checked.Doubtful = p.either(r.Doubtful, p.b.CompareInt(ir.Ne, p.b.DoInt(ir.And, low, uint64(r.Inst.Mem.Bytes)-1), 0))
	n := p.checked(ir.Atomic, &checked, m, data)
	if r.Inst.Dst.Kind == isa.None {
		return nil
	}
	return results(p.b, n, r.dwords())
}

// InterpretAtomic is Atomic for an operation that the host lacks. It calls the interpreter for each lane.
func (p *Planner) InterpretAtomic(r *Request, data []*ir.Node) []*ir.Node {
	b, m := p.b, r.memory()
	m.Coherent, m.Interpreted, m.Call = true, true, b.Layout.Call(frame.Callee{Inst: r.Inst, Stride: r.Stride})
	if r.Inst.Mem.Space == isa.Flat {
		m.Spaces = ir.Global | ir.LDS | ir.Private
	}
	mask := maskOf(b, r.Active)
	args := []*ir.Node{mask, mask, b.Long(0), b.Int(0), b.Low(r.Guest), b.High(r.Guest)}
	n := b.Emit(ir.Node{Op: ir.Atomic, Args: append(args, data...), Memory: &m})
	if r.Inst.Dst.Kind == isa.None {
		return nil
	}
	return results(b, n, r.dwords())
}

func (p *Planner) either(x, y *ir.Node) *ir.Node {
	if x == nil {
		return y
	}
	return p.b.Do(ir.Or, x, y)
}

func results(b *ir.Builder, n *ir.Node, dwords int) []*ir.Node {
	for i := range dwords {
		result := ir.Node{Op: ir.Result, Type: ir.V32, Imm: uint64(i), Args: []*ir.Node{n}, Zeros: loadedZeros(n.Memory)}
		n.Memory.Results = append(n.Memory.Results, b.Emit(result))
	}
	return append([]*ir.Node(nil), n.Memory.Results...)
}

func loadedZeros(m *ir.Memory) uint64 {
	if m.Signed {
		return 0
	}
	return ^uint64(0) << (8 * m.Bytes)
}

// maskOf returns a set of lanes as an access's argument: a constant if it is all or none.
func maskOf(b *ir.Builder, lanes *ir.Node) *ir.Node {
	if lanes.Full() || lanes.Is(0) {
		return lanes
	}
	return b.ToMask(lanes)
}

// checked emits an access that checks each lane's address.
func (p *Planner) checked(op ir.Op, r *Request, m ir.Memory, data []*ir.Node) *ir.Node {
	b := p.b
	p.Declined, p.Shapeless = p.Declined+1, p.Shapeless+1
	wanted := int64((r.dwords()-1)*m.Stride + m.Bytes)
	reach := wanted
	if op == ir.Gather && r.Space != ir.LDS {
		reach = max(reach, 4) // hosts gather whole dwords
	}
	callee := frame.Callee{Inst: r.Inst, Stride: r.Stride}
	if m.Records {
		callee.Records = recordSize(r.dwords())
		reach = int64(4 * callee.Records)
	}
	callee.Span = &frame.Span{Max: reach, Spare: reach - wanted}
	var base, offset, outside *ir.Node
	first := b.Int(0) // an offset that is good if any is
	if r.Space == ir.Global {
		callee.Site, first = b.Layout.Site(), b.Int(middle)
		base, offset, outside = p.locate(r.Addr, callee.Site)
	} else {
		w := p.window(r.Space)
		starts := b.Do(ir.MaxS, b.DoInt(ir.Sub, b.Low(w.size), uint64(reach-1)), b.Int(0))
		base, offset, outside = w.start, r.Addr, b.Compare(ir.GeU, r.Addr, starts)
		if p.staysInLDS(r) { // only the lanes that straddle the end remain
			beyond := b.Compare(ir.GeU, r.Addr, b.Low(w.size))
			offset, outside = b.Blend(beyond, b.DoInt(ir.Add, b.Low(w.size), LDSSlack/2), offset), b.AndNot(outside, beyond)
		}
	}
	if op == ir.Gather {
		offset = b.Blend(r.Active, offset, first)
	}
	if r.Inst.Mem.Space == isa.Flat {
		m.Spaces = ir.Global | ir.LDS | ir.Private
	}
	m.Call = b.Layout.Call(callee)
	doubtful := b.Do(ir.And, p.either(r.Doubtful, outside), r.Active)
	args := []*ir.Node{maskOf(b, r.Active), maskOf(b, doubtful), base, offset, b.Low(r.Guest), b.High(r.Guest)}
	return b.Emit(ir.Node{Op: op, Args: append(args, data...), Memory: &m})
}

const middle = 1 << 31

// locate turns host addresses into signed 32-bit offsets from the middle of a site's 4 GiB, and
// finds the lanes that the site does not allow.
func (p *Planner) locate(addr *ir.Node, site int32) (base, offset, outside *ir.Node) {
	b := p.b
	start := b.Input(ir.ReadFrame, ir.S64, site, 0)
	count := b.Input(ir.ReadFrame, ir.S32, site+frame.SiteCount, 0)
	vector, scalar := splitSum(b, addr)
	distance := b.Do(ir.Add, vector, b.Do(ir.Sub, scalar, start))
	outside = b.Do(ir.Or, b.CompareInt(ir.Ne, b.High(distance), 0), b.Compare(ir.GeU, b.Low(distance), count))
	return b.DoInt(ir.Add, start, middle), b.DoInt(ir.Xor, b.Low(distance), middle), outside
}

// splitSum separates the scalar terms of a 64-bit sum from the rest.
func splitSum(b *ir.Builder, n *ir.Node) (vector, scalar *ir.Node) {
	scalar = b.Long(0)
	for n.Op == ir.Add && !n.Scalar() && (n.Args[0].Scalar() || n.Args[1].Scalar()) {
		term := 0
		if n.Args[1].Scalar() {
			term = 1
		}
		n, scalar = n.Args[1-term], b.Do(ir.Add, scalar, n.Args[term])
	}
	return n, scalar
}

// Emulate returns the result of an arithmetic instruction in a few rare lanes, for which it calls
// the interpreter. sources holds two dwords, without modifiers, for each of three sources.
func Emulate(b *ir.Builder, in *interp.Inst, mode uint32, lanes *ir.Node, sources [6]*ir.Node) []*ir.Node {
	// It is a gather from no memory, in which every active lane is doubtful.
	m := &ir.Memory{Bytes: 4, Interpreted: true, Call: b.Layout.Call(frame.Callee{Inst: in, Mode: mode})}
	mask := maskOf(b, lanes)
	args := append([]*ir.Node{mask, mask, b.Long(0), b.Int(0)}, sources[:]...)
	return results(b, b.Emit(ir.Node{Op: ir.Gather, Args: args, Memory: m}), int(in.Dst.Dwords))
}
