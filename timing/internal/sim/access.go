package sim

import (
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// queueCycles is the backlog up to which the LDS and the vector memory pipeline accept instructions.
const queueCycles = 64

func (w *wave) header() tape.Header {
	w.data++
	return tape.Header(w.tape.Data[w.data-1])
}

// KindOf returns what the requests of op do.
func KindOf(op *tape.Op) memory.Kind {
	switch {
	case op.Atomic:
		return memory.Atomic
	case op.Writes:
		return memory.Write
	case op.Coherent:
		return memory.CoherentRead
	default:
		return memory.Read
	}
}

func (r *Run) find(addr uint64) *memory.Buffer {
	for _, b := range r.Buffers {
		if b.Holds(addr, 1) {
			return b
		}
	}
	return r.space.Find(addr)
}

// lines turns the lines of w's next access into requests.
func (r *Run) lines(w *wave, op *tape.Op, h tape.Header) []memory.Request {
	request := memory.Request{Gather: h.Gather(), Kind: KindOf(op)}
	r.requests = r.requests[:0]
	for _, word := range w.tape.Data[w.data:][:h.Lines()] {
		line, b := tape.Line(word), r.buffers[op.ID]
		addr := line.Addr()
		if line.Scratch() {
			b, addr = &r.space.Scratch, addr+r.scratchBase(w)
		} else if b == nil || addr < b.Start || addr >= b.End {
			b = r.find(addr)
			r.buffers[op.ID] = b
		}
		request.Buffer, request.Line, request.Rounds = b, r.space.Line(b, addr), line.Rounds()
		r.requests = append(r.requests, request)
	}
	w.data += h.Lines()
	r.touched = len(r.requests) > 0
	if r.Guide != nil && len(r.requests) > 0 {
		r.Guide.Access(w.group.index, float64(w.timed-int64(len(w.ops)))/float64(w.tape.Instructions), op, r.requests)
	}
	return r.requests
}

// scratchBase gives each wave slot its own private memory, as hardware does.
func (r *Run) scratchBase(w *wave) uint64 {
	simd := w.group.processor.index*len(w.group.processor.simds) + w.simd.index
	slot := uint64(int(w.slot)*len(r.processors)*len(w.group.processor.simds) + simd)
	return r.space.ScratchBase(slot, w.tape.Scratch)
}

// accepts reports whether an instruction that comes at t can be queued now, to the same effect.
func (u *computeUnit) accepts(now, t int64) bool {
	return !u.granted && t <= u.Free() && u.Free() <= now+queueCycles
}

// vectorMemory issues op, or queues w behind the others that wait for the pipeline.
func (r *Run) vectorMemory(w *wave, op *tape.Op) (issued bool) {
	unit := w.simd.unit
	if w.state == granted {
		r.stall(op, MemoryBusy, w.since, r.now)
		w.state, unit.granted = issuing, false
	} else if unit.granted || unit.Free() > r.now+queueCycles {
		w.since = r.now
		unit.waiting.push(w)
		r.grant(unit)
		return false
	}
	h := w.header()
	done, busy := unit.Vector(r.now, r.lines(w, op, h), h.Beats())
	r.busy[L1Unit] += busy
	if h.LDSCycles() > 0 { // a FLAT access, or a load straight to LDS
		w.expect(cost.LDSOps, r.bookLDS(w, r.now, h)+int64(r.gpu.LDS.Latency), false)
		if h.Lines() == 0 {
			done = r.now
		}
	}
	w.expect(op.Signals, done, false)
	r.grant(unit)
	return true
}

func (r *Run) grant(unit *computeUnit) {
	if unit.granted || unit.waiting.head == nil {
		return
	}
	w := unit.waiting.pop()
	w.state, unit.granted = granted, true
	r.schedule(w, max(r.now, unit.Free()-queueCycles))
}

// scalarMemory returns when, from t on, op issues.
func (r *Run) scalarMemory(w *wave, op *tape.Op, t int64) int64 {
	t = r.book(w, op, cost.Scalar, t, r.issueCycles)
	done := r.now + r.issueCycles
	if op.Accesses {
		lines := r.lines(w, op, w.header())
		for i := range lines {
			done = max(done, w.simd.unit.Scalar(r.now, &lines[i]))
		}
	}
	w.expect(op.Signals, done+t-r.now, true)
	return t
}

// localMemory returns when, from t on, op issues.
func (r *Run) localMemory(w *wave, op *tape.Op, t int64, h tape.Header, latency int) int64 {
	t = r.stall(op, LDSWait, t, w.simd.unit.ldsFree-queueCycles)
	w.data += h.Lines()
	w.expect(op.Signals, r.bookLDS(w, t, h)+int64(latency), false)
	return t
}

// bookLDS returns when the banks are done with an access that comes at t. One that uses none still crosses them.
func (r *Run) bookLDS(w *wave, t int64, h tape.Header) int64 {
	unit := w.simd.unit
	cycles := h.LDSCycles()
	if cycles == 0 {
		cycles = int64(max(1, r.Kernel.WaveSize/r.gpu.LDS.Banks))
	}
	unit.ldsFree = max(unit.ldsFree, r.now) + cycles
	r.busy[LDSUnit] += cycles
	r.LDSCycles += cycles
	r.LDSConflicts += h.Conflicts()
	w.ldsFree = max(unit.ldsFree, max(w.ldsFree, t)+cycles)
	return w.ldsFree
}
