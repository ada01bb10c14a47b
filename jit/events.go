package jit

import (
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

// batchBytes is the payloads after which an engine sends their events. They then still lie in the
// host's first-level cache.
const batchBytes = 16 << 10

// events turns the payloads of generated code into a group's events.
type events struct {
	buffer  []frame.Vector // made on first use
	decoded []interp.Event
	cut     interp.Passage // the last before a fault
}

func (e *engine) bufferStart() uint64 { return uint64(uintptr(unsafe.Pointer(&e.buffer[0]))) }

// emptyBuffer must precede generated code at the level Everything.
func (e *engine) emptyBuffer() {
	if e.buffer == nil {
		e.buffer = make([]frame.Vector, (batchBytes+frame.PayloadRoom)/frame.VectorBytes)
		e.cache.aside.Add(2 * (batchBytes + frame.PayloadRoom)) // with their events
	}
	e.header.Payloads, e.header.PayloadLimit = e.bufferStart(), e.bufferStart()+batchBytes
}

func (e *engine) bufferIsFull() bool { return e.header.Payloads > e.header.PayloadLimit }

// sendEvents empties the buffer into g's stream. faulted is nil, or the call that the last payload's
// segment got no further than.
func (e *engine) sendEvents(g *interp.Group, faulted *frame.Callee) {
	if e.level != interp.Everything || e.header.Payloads == e.bufferStart() {
		return
	}
	decoded, start := e.decoded[:0], e.bufferStart()
	for payload, end := start, e.header.Payloads; payload < end; {
		header := (*frame.PayloadHeader)(unsafe.Pointer(&e.buffer[(payload-start)/frame.VectorBytes]))
		form, w := &e.Forms[header.Form], g.Waves[header.Wave]
		passages, next := form.Passages, payload+uint64(form.Bytes)
		if next == end && faulted != nil {
			passages = passages[:faulted.Passage+1]
		}
		for i := range passages {
			p := &passages[i]
			decoded = append(decoded, interp.Event{Passage: p, Wave: w, Exec: p.Mask.Value(payload), Payload: payload})
		}
		payload = next
	}
	if faulted != nil {
		decoded = e.dropLastInstruction(decoded)
	}
	g.SendEvents(decoded)
	e.decoded, e.header.Payloads = decoded, start
}

func (e *engine) dropLastInstruction(decoded []interp.Event) []interp.Event {
	last := &decoded[len(decoded)-1]
	if len(last.Insts) == 1 {
		return decoded[:len(decoded)-1]
	}
	e.cut.Insts = last.Insts[:len(last.Insts)-1]
	last.Passage = &e.cut
	return decoded
}

// endRun gives g and its stream all that generated code has gathered for them.
func (e *engine) endRun(g *interp.Group, done bool) {
	if e.level == interp.Totals {
		return
	}
	e.sendEvents(g, nil)
	h, s := e.header, &g.Summary
	s.Instructions, s.Path = s.Instructions+h.Instructions, s.Path+uint32(h.Path)
	h.Instructions, h.Path = 0, 0
	if done {
		g.SendEnd()
	}
}
