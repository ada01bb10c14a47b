package lower

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Generated code does not work out what an access touched. It saves the registers that the addresses
// are made from, and interp.Event does the rest for the readers that ask. So no rule knows of events.

// payloads lays out what the segments of a trace write at the level Everything.
type payloads struct {
	start node  // the address of the trace's first payload
	at    int32 // of the current segment's, from there

	form   frame.Form
	placed map[node]int32 // the values that the payload has so far
	latest run            // the instructions of its last passage
	exec   node           // their mask
}

// address is a register, or a pair, that an access reads.
type address struct {
	op    *isa.Operand
	dword int
	value node
}

// beginPayloads leaves the trace, before it has done anything, if the buffer is full.
func (s *recording) beginPayloads() {
	p := &payloads{start: s.Input(ir.ReadFrame, ir.S64, frame.Payloads, 0), placed: map[node]int32{}}
	s.Guard(s.Test(ir.LeU, p.start, s.Input(ir.ReadFrame, ir.S64, frame.PayloadLimit, 0)))
	p.form.Bytes, s.payloads = frame.PayloadHeaderBytes, p
	s.Trace().Precise = true
}

// hasPayloadRoom reports whether the trace may take another instruction.
func (s *recording) hasPayloadRoom() bool {
	p := s.payloads
	return p == nil || p.at+p.form.Bytes < frame.LongPayloads
}

// addToPassage comes before the instruction at p is translated.
func (s *recording) addToPassage(at *point) {
	p, exec := s.payloads, s.exec()
	passages := p.form.Passages
	if last := len(passages) - 1; last >= 0 && exec == p.exec && !p.latest.last().EndsEvent() && p.latest.extend(at) {
		passages[last].Insts = p.latest.insts()
		return
	}
	p.latest, p.exec = runFrom(at), exec
	passages = append(passages, interp.Passage{Insts: p.latest.insts(), Mask: s.saveScalar(exec)})
	p.form.Passages = passages
}

// translateSaving is translate at the level Everything.
func (s *recording) translateSaving(in *interp.Inst) {
	var addresses []address
	if in.Accesses() {
		addresses = s.addresses(&in.Mem)
	}
	var data []node
	if in.Op == isa.Store && s.Graph.program.Checked {
		s.in = in
		data = s.data()
	}
	declined, firstCall := s.plan.Declined, len(s.Layout.Contents().Calls)
	s.translate(in)
	added := s.Layout.Contents().Calls[firstCall:]
	for i := range added {
		added[i].Passage = len(s.payloads.form.Passages) - 1
	}
	var saved []interp.Saved
	for _, a := range addresses {
		saved = s.save(saved, a, s.plan.Declined == declined)
	}
	passages := s.payloads.form.Passages
	last := &passages[len(passages)-1]
	last.Operands = saved
	for _, dword := range data {
		last.Data = s.save(last.Data, address{&in.Src[0], 0, dword}, false)
	}
}

func (s *recording) addresses(m *isa.Memory) (all []address) {
	for _, op := range [...]*isa.Operand{&m.Addr, &m.Index, &m.Base, &m.SOffset} {
		switch {
		case op.Kind == isa.Vector && op.Dwords == 2:
			all = append(all, address{op, 0, s.raw(op, true)})
		case op.Kind == isa.Vector || op.Kind == isa.Scalar:
			for i := range int(op.Dwords) {
				all = append(all, address{op, i, s.dword(op, i)})
			}
		}
	}
	return all
}

// save appends what stands for an address. Where the access has a shape, that is one scalar.
func (s *recording) save(saved []interp.Saved, a address, shaped bool) []interp.Saved {
	entry := interp.Saved{Vector: a.op.Kind == isa.Vector, Reg: a.op.Reg + uint16(a.dword), Dword: uint8(a.dword)}
	base := a.value
	if shaped && !base.Scalar() {
		base, entry.Offsets = s.plan.Shaped(a.value)
	}
	switch {
	case base != nil && base.Scalar():
		entry.Base = s.saveScalar(base)
	case a.value.Wide():
		saved = s.save(saved, address{a.op, 0, s.Low(a.value)}, false)
		return s.save(saved, address{a.op, 1, s.High(a.value)}, false)
	default:
		entry.Row = s.saveRow(a.value)
	}
	return append(saved, entry)
}

// reserve returns the place of a value in the payload, and whether it has yet to be written there.
func (p *payloads) reserve(value node, bytes int32) (at int32, fresh bool) {
	if at, known := p.placed[value]; known {
		return at, false
	}
	at = roundUp(p.form.Bytes, min(bytes, frame.VectorBytes))
	p.placed[value], p.form.Bytes = at, at+bytes
	return at, true
}

func roundUp(n, unit int32) int32 { return (n + unit - 1) / unit * unit }

func (s *recording) saveScalar(value node) interp.Word {
	if value.Op == ir.Const {
		return interp.Word{Const: value.Imm, Wide: value.Wide()}
	}
	at, fresh := s.payloads.reserve(value, int32(value.Width()/8))
	if fresh {
		s.writePayload(at, value)
	}
	return interp.Word{At: at, Wide: value.Wide()}
}

func (s *recording) writePayload(at int32, value node) {
	s.Emit(ir.Node{Op: ir.Write, Imm: uint64(s.payloads.at + at), Args: []node{s.payloads.start, value}})
}

func (s *recording) saveRow(value node) int32 {
	p := s.payloads
	at, fresh := p.reserve(value, frame.RowBytes)
	if fresh {
		row := &ir.Memory{Bytes: 4}
		for lane := 0; lane < s.Lanes; lane += s.Host.Width {
			row.Slices = append(row.Slices, int64(4*lane))
		}
		s.Emit(ir.Node{Op: ir.Store, Imm: uint64(p.at + at), Args: []node{p.start, s.AllLanes(), value}, Memory: row})
	}
	return at
}

// endPayload must follow every guard of the segment.
func (s *recording) endPayload() {
	p := s.payloads
	p.form.Bytes = roundUp(p.form.Bytes, frame.VectorBytes)
	s.writePayload(frame.PayloadForm, s.Int(s.Layout.Form(p.form)))
	s.writePayload(frame.PayloadWave, s.Input(ir.ReadWave, ir.S32, frame.Index, 0))
	s.Count(frame.Payloads, p.form.Bytes)
	p.at, p.form = p.at+p.form.Bytes, frame.Form{Bytes: frame.PayloadHeaderBytes}
	clear(p.placed)
}

// summarise adds a segment's instructions to the summary in the frame.
func (s *recording) summarise(stretches [][]interp.Inst) {
	var sum interp.Summary
	for _, insts := range stretches {
		sum.Count(insts)
	}
	s.Count(frame.Instructions, int32(sum.Instructions))
	s.Count(frame.Path, int32(sum.Path))
}
