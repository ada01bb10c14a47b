package sim

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// state says what the next event of a wave is.
type state uint8

const (
	issuing state = iota
	granted       // it has waited its turn for the vector memory pipeline
	picked        // or for a unit of its SIMD
	retiring
	arbitrating // not a wave: an arbiter's event
	dispatching // not a wave: a dispatcher's event
)

// wave is the timing state of a resident wave. What every instruction needs comes first.
type wave struct {
	next *wave
	due  int64
	ops  []tape.Op // the rest of the current block
	simd *simd

	state    state
	fetched  bool // the line of ops[0] has been asked for
	slot     uint8
	priority uint8
	index    int32

	tape        *tape.Wave
	block, data int    // how much of it has been timed
	timed       int64  // instructions
	carried     int64  // when the results of earlier blocks are all there
	nextPC      uint64 // after the current block, unless it branches
	group       *group
	since       int64 // when it began to wait in a queue

	ldsFree int64 // when the banks are done with its latest access

	// outstanding holds, for each counter, when its operations complete, oldest first. The lowest
	// bit tells scalar loads from LDS operations.
	outstanding [cost.Counters][]int64
	few         [cost.Counters][2]int64 // their first storage, which the host's cache then has with the wave

	signalled, passed bool // a split barrier, which has then completed before the wave waited for it

	scoreboard

	dispatcher *dispatcher
	arbiter    *arbiter
}

func (w *wave) reset(g *group, s *simd, slot int, t *tape.Wave) {
	kept := w.outstanding
	*w = wave{group: g, simd: s, slot: uint8(slot), tape: t}
	for i := range kept {
		if w.outstanding[i] = kept[i][:0]; kept[i] == nil {
			w.outstanding[i] = w.few[i][:0]
		}
	}
}

// step issues from w until it must wait. t runs ahead of the simulated cycle by a few instructions, which book
// their units as if they came now. So no unit stands idle for them, and each gets all of its work.
func (r *Run) step(w *wave) {
	t, horizon := r.now, r.now+r.lead
	for t <= horizon {
		if len(w.ops) == 0 {
			if t = r.enterBlock(w, t); t < 0 {
				return
			}
		}
		op := &w.ops[0]
		if op.NewLine && !r.CodeCached && !w.fetched {
			if t > r.now {
				break
			}
			t, w.fetched = r.fetch(w, op), true
			continue
		}
		if op.Needs != 0 || w.carried > t {
			t = r.stall(op, Dependency, t, w.operandsReady(op, t))
		}
		switch op.Class {
		case cost.Vector, cost.Scalar, cost.Matrix:
			if r.arbitrates && !r.contend(w, op, t) {
				return
			}
			if op.Class == cost.Matrix && t > max(r.now, w.simd.free[cost.Matrix]) { // it outlasts its issue
				r.schedule(w, t)
				return
			}
			start := r.book(w, op, op.Class, t, int64(op.Cycles))
			horizon += start - t
			t = r.compute(w, op, start)
		case cost.Wait:
			t = r.occupy(Issuing, r.await(w, op, op.Limits, r.control(w, op, t)), r.issueCycles)
		case cost.Branch:
			t = r.occupy(Issuing, r.control(w, op, t), r.issueCycles)
		case cost.Priority:
			const levels = 4
			w.priority = uint8(op.Inst.Imm) % levels
			r.arbitrates = r.arbitrates || w.priority > 0
			fallthrough
		case cost.Idle:
			t = r.occupy(Idling, t, int64(op.Cycles))
		case cost.ScalarMemory:
			t = r.occupy(Issuing, r.scalarMemory(w, op, t), r.issueCycles)
		case cost.LDS:
			t = r.occupy(Issuing, r.localMemory(w, op, t, w.header(), r.gpu.LDS.Latency), r.issueCycles)
		case cost.CrossLane:
			t = r.occupy(Issuing, r.localMemory(w, op, t, 0, r.gpu.LDS.CrossLaneLatency), r.issueCycles)
		default:
			if t = r.interact(w, op, t); t < 0 {
				return
			}
		}
		r.advance(w)
	}
	r.schedule(w, t)
}

// advance follows the issue of w's next instruction.
func (r *Run) advance(w *wave) {
	if r.Listen != nil {
		r.tell(w)
	}
	w.ops, w.fetched = w.ops[1:], false
}

// stall holds op back from t until ready, and returns the later of the two.
func (r *Run) stall(op *tape.Op, reason Reason, t, ready int64) int64 {
	if ready <= t {
		return t
	}
	r.WaveCycles[reason] += ready - t
	r.Ops[op.ID].Stall += ready - t
	return ready
}

func (r *Run) occupy(reason Reason, t, cycles int64) int64 {
	r.WaveCycles[reason] += cycles
	r.issued = t
	return t + cycles
}

// enterBlock moves w to its next block and returns when that can begin, or -1 if w has been set aside.
func (r *Run) enterBlock(w *wave, t int64) int64 {
	if w.block == len(w.tape.Blocks) {
		switch {
		case t > r.now:
			r.schedule(w, t)
		case r.Recorded != nil: // the recording was cut short
			r.end(w, t)
		default:
			r.starve(w)
		}
		return -1
	}
	id := w.tape.Blocks[w.block]
	b := r.blocks.Block(id)
	w.block++
	w.ops, w.timed, w.carried, w.own = b.Ops, w.timed+int64(len(b.Ops)), w.last, 0
	if int(id) >= len(r.entered) {
		r.entered = append(r.entered, make([]uint64, int(id)+1-len(r.entered))...)
	}
	if r.entered[id]++; int(b.LastID) >= len(r.Ops) {
		more := len(r.Code.Ops()) - len(r.Ops)
		r.Ops = append(r.Ops, make([]OpStats, more)...)
		r.buffers = append(r.buffers, make([]*memory.Buffer, more)...)
	}
	if w.nextPC != 0 && w.nextPC != b.PC {
		t = r.stall(&b.Ops[0], Fetching, t, t+int64(r.gpu.CU.BranchCycles))
	}
	w.nextPC = b.End
	return t
}

func (r *Run) fetch(w *wave, op *tape.Op) int64 {
	if r.code == nil {
		r.code = r.space.Find(op.Inst.PC)
	}
	request := memory.Request{Buffer: r.code, Line: r.space.Line(r.code, op.Inst.PC)}
	if r.Guide != nil {
		r.Guide.Fetch(&request)
	}
	ready := w.simd.unit.Fetch(r.now, &request)
	r.Machine.Memory.Furthest = memory.NoSource
	r.FetchWait += ready - r.now
	return r.stall(op, Fetching, r.now, ready)
}

// book takes a unit of w's SIMD for some cycles, and returns when, from t on, op has it.
func (r *Run) book(w *wave, op *tape.Op, class cost.Class, t, cycles int64) int64 {
	unit := &w.simd.free[class]
	free := max(*unit, r.now)
	*unit = free + cycles
	r.busy[class] += cycles
	return r.stall(op, Reason(class), t, free)
}

// control returns when a branch or a wait issues.
func (r *Run) control(w *wave, op *tape.Op, t int64) int64 {
	if r.controlCycles == 0 {
		return t
	}
	return r.book(w, op, cost.Scalar, t, r.controlCycles)
}

// compute follows the booking of op's unit, and returns when w can issue again.
func (r *Run) compute(w *wave, op *tape.Op, t int64) int64 {
	cycles := int64(op.Cycles)
	held := cycles
	if op.Class == cost.Matrix { // it runs beside the wave's other instructions
		if held = int64(op.Shares); held > 0 {
			t = r.book(w, op, cost.Vector, t, held)
			r.busy[VectorUnit] -= held // it is kept idle
		}
	}
	if op.Lingers {
		w.produce(op, t+max(cycles, r.aluLatency))
	}
	return r.occupy(Issuing, t, max(held, r.issueCycles))
}

// await returns when, from t on, no counter is above its limit.
func (r *Run) await(w *wave, op *tape.Op, limits [cost.Counters]uint8, t int64) int64 {
	for counter, limit := range limits {
		list := w.outstanding[counter]
		n := len(list) - int(limit)
		if limit == isa.NoWait || n <= 0 {
			continue
		}
		done, reason := list[n-1], MemoryWait
		if cost.Counter(counter) >= cost.LDSOps {
			reason = LDSWait + Reason(done&1)
		}
		t = r.stall(op, reason, t, done>>1)
		w.outstanding[counter] = list[:0]
		if n < len(list) {
			w.outstanding[counter] = list[:copy(list, list[n:])]
		}
	}
	return t
}

// expect counts an operation that completes at done, and not before those ahead of it.
func (w *wave) expect(counter cost.Counter, done int64, scalar bool) {
	const mostWaitedFor = 64
	entry, list := done<<1, w.outstanding[counter]
	if scalar {
		entry++
	}
	if n := len(list); n > 0 {
		entry = max(entry, list[n-1])
		if n == 2*mostWaitedFor {
			list = list[:copy(list, list[mostWaitedFor:])]
		}
	}
	w.outstanding[counter] = append(list, entry)
}

// interact issues an instruction that other waves can notice, and so only at the simulated cycle or behind a
// queue that lasts until t. It returns when w can issue again, or -1 if w has been set aside.
func (r *Run) interact(w *wave, op *tape.Op, t int64) int64 {
	if t > r.now && (op.Class != cost.VectorMemory || !w.simd.unit.accepts(r.now, t)) {
		r.schedule(w, t)
		return -1
	}
	switch op.Class {
	case cost.End:
		t = r.await(w, op, [cost.Counters]uint8{}, t)
		r.issued = t
		r.advance(w)
		r.end(w, t)
		return -1
	case cost.Signal:
		r.signalBarrier(w)
	case cost.Barrier:
		if t = r.awaitBarrier(w); t < 0 {
			return -1
		}
	case cost.VectorMemory:
		if !r.vectorMemory(w, op) {
			return -1
		}
	case cost.Invalidate:
		w.simd.unit.Invalidate()
	default:
		w.expect(op.Signals, w.simd.unit.Fence(t), false)
	}
	return r.occupy(Issuing, t, r.issueCycles)
}

func (r *Run) end(w *wave, t int64) {
	w.state = retiring
	r.schedule(w, t)
	r.leaveBarrier(w)
}
