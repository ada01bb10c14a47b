package jit

import (
	"math"
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// serve does what suspended code has asked for. The wave's registers are seldom up to date.
func (e *engine) serve(c *frame.Callee, w *interp.Wave) error {
	call := &e.header.Call
	switch {
	case c.Whole != nil:
		return e.interpretWhole(c, w)
	case c.Inst == nil:
		e.fillSite(c, uint64(call.Low[0])|uint64(call.Low[1])<<32)
		return nil
	case c.Inst.Mem.Space == isa.NoSpace:
		return e.emulate(c, w.Group)
	}
	dwords := (int(c.Inst.Mem.Bytes) + 3) / 4
	for mask := call.Mask; mask != 0; mask &= mask - 1 {
		i := bits.TrailingZeros32(mask)
		addr := uint64(call.Low[i]) | uint64(call.High[i])<<32
		var data, second interp.Words
		for k := range dwords {
			data[k], second[k] = *datum(c, call, i, k), call.Data[(k+dwords)%len(data)][i]
		}
		in := c.Inst
		if room := uint8(addr>>frame.RoomShift) &^ 3; in.Mem.Space == isa.Buffer {
			if addr &= 1<<frame.RoomShift - 1; room != 0 && room < in.Mem.Bytes {
				in = new(*in)
				in.Mem.Bytes = room
			}
		}
		loaded, err := in.AccessLane(w, int(call.Slice/4)+i, addr, uint64(c.Stride), data, second)
		if err != nil {
			w.PC = c.Inst.PC
			return err
		}
		for k := range dwords {
			*datum(c, call, i, k) = loaded[k]
		}
		if c.Site != 0 && mask == call.Mask {
			e.fillSite(c, addr)
		}
	}
	return nil
}

// interpretWhole runs an instruction that a trace has no code for.
func (e *engine) interpretWhole(c *frame.Callee, w *interp.Wave) error {
	w.PC = c.Whole[0].PC
	forgetShapes(w)
	if _, err := interp.Interpret(w, c.Whole); err != nil {
		return err
	}
	*e.word(c.Counter)++
	return nil
}

// datum returns where a call has one dword of a lane's data.
func datum(c *frame.Callee, call *frame.Call, lane, dword int) *uint32 {
	if c.Records == 0 {
		return &call.Data[dword][lane]
	}
	vector, at := ir.RecordPlace(lane, c.Records)
	return &call.Data[vector][at+dword]
}

// fillSite makes a site allow the accesses near addr that lie in the same allocation: up to 4 GiB
// of them, since vector code holds 32-bit offsets.
func (e *engine) fillSite(c *frame.Callee, addr uint64) {
	site, first, size := e.site(c.Site), addr+uint64(c.Span.Min), uint64(c.Span.Max-c.Span.Min)
	if addr-site.Start < site.Count {
		return
	}
	r, ok := e.memory.Find(first)
	if r = c.Span.Room(r); ok && r.Holds(first, size) {
		start := first - min(first-r.Start, 1<<31)
		*site = frame.Site{Start: start - uint64(c.Span.Min), Count: min(r.End-size-start+1, math.MaxUint32)}
	}
}

// emulate runs an arithmetic instruction for some lanes of a slice, on a wave of the engine's own.
func (e *engine) emulate(c *frame.Callee, g *interp.Group) error {
	if e.spare == nil {
		e.spare = new(interp.Wave)
	}
	call, w, in := &e.header.Call, e.spare, c.Inst
	w.Group, w.Mode = g, c.Mode
	// The sources go in registers of their own, since those that they came from may be EXEC or VCC.
	moved := *in
	for i, source := range [...]*frame.Vector{&call.Low, &call.High, &call.Data[0], &call.Data[1], &call.Data[2], &call.Data[3]} {
		copy(w.VGPR[i][:], source[:])
		moved.Src[i/2].Kind, moved.Src[i/2].Reg = isa.Vector, uint16(i&^1)
	}
	moved.Src[3].Kind, moved.Src[3].Value = isa.Const, math.MaxUint64
	w.SetPair(isa.EXEC, uint64(call.Mask))
	err := moved.Execute(w)
	for k := range in.Dst.Dwords {
		copy(call.Data[k][:], w.VGPR[in.Dst.Reg+uint16(k)][:])
	}
	w.Group = nil
	return err
}
