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
	retiring
	dispatching // not a wave: a dispatcher's event
)

// wave is the timing state of a resident wave. What every instruction needs comes first.
type wave struct {
	next *wave
	due  int64
	ops  []tape.Op // the rest of the current block
	simd *simd

	state   state
	fetched bool  // the line of ops[0] has been asked for
	made    uint8 // counts vector results, to index results
	slot    uint8
	index   int32

	tape        *tape.Wave
	block, data int    // how much of it has been timed
	timed       int64  // instructions
	nextPC      uint64 // after the current block, unless it branches
	group       *group
	since       int64 // when it began to wait in a queue

	results [tape.Window]int64

	// outstanding holds, for each counter, when its operations complete, oldest first. The lowest
	// bit tells scalar loads from LDS operations.
	outstanding [cost.Counters][]int64

	signalled, passed bool // a split barrier, which has then completed before the wave waited for it

	dispatcher *dispatcher
}

func (w *wave) reset(g *group, s *simd, slot int, t *tape.Wave) {
	kept := w.outstanding
	*w = wave{group: g, simd: s, slot: uint8(slot), tape: t}
	for i := range kept {
		w.outstanding[i] = kept[i][:0]
	}
}

// longestRun is how many instructions in a row a wave may issue to one unit before others get a turn.
const longestRun = 16

// step issues from w until it must wait. t runs ahead of the simulated cycle only over
// instructions that no other wave can affect.
func (r *Run) step(w *wave) {
	t, streak := r.now, 0
	var held *int64 // the unit that w has just had
	for {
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
		}
		switch op.Class {
		case cost.Vector, cost.Scalar, cost.Matrix:
			unit := &w.simd.free[op.Class]
			if op.Needs != 0 {
				t = r.stall(op, Dependency, t, w.results[(w.made-op.Needs)%tape.Window])
			}
			if streak++; t > r.now && (unit != held || t > *unit || streak > longestRun) {
				r.schedule(w, t)
				return
			}
			t, held = r.compute(w, op, unit, t), unit
		case cost.Wait:
			t = r.occupy(Issuing, r.await(w, op, op.Limits, t), r.issueCycles)
		case cost.Branch:
			t = r.occupy(Issuing, t, r.issueCycles)
		case cost.Idle:
			t = r.occupy(Idling, t, int64(op.Cycles))
		default:
			if t > r.now {
				r.schedule(w, t)
				return
			}
			if t = r.interact(w, op); t < 0 {
				return
			}
		}
		r.advance(w, op)
	}
	r.schedule(w, t)
}

func (r *Run) advance(w *wave, op *tape.Op) {
	r.Ops[op.ID].Count++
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
	b := r.blocks.Block(w.tape.Blocks[w.block])
	w.block++
	w.ops, w.timed = b.Ops, w.timed+int64(len(b.Ops))
	if int(b.LastID) >= len(r.Ops) {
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
	r.FetchWait += ready - r.now
	return r.stall(op, Fetching, r.now, ready)
}

// compute issues op to a unit of w's SIMD, and returns when w can issue again.
func (r *Run) compute(w *wave, op *tape.Op, unit *int64, t int64) int64 {
	cycles := int64(op.Cycles)
	t = r.stall(op, Reason(op.Class), t, *unit)
	*unit = t + cycles
	r.busy[op.Class] += cycles
	if op.Class != cost.Scalar {
		w.results[w.made%tape.Window] = t + max(cycles, r.aluLatency)
		w.made++
	}
	if op.Class == cost.Matrix { // it runs beside the wave's other instructions
		cycles = 0
	}
	return r.occupy(Issuing, t, max(cycles, r.issueCycles))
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
		w.outstanding[counter] = list[:copy(list, list[n:])]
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

// interact issues an instruction that involves more than w's SIMD, at the simulated cycle. It
// returns when w can issue again, or -1 if w has been set aside.
func (r *Run) interact(w *wave, op *tape.Op) int64 {
	t := r.now
	switch op.Class {
	case cost.End:
		t = r.await(w, op, [cost.Counters]uint8{}, t)
		r.advance(w, op)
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
	case cost.ScalarMemory:
		t = r.scalarMemory(w, op)
	case cost.LDS:
		t = r.localMemory(w, op, w.header(), r.gpu.LDS.Latency)
	case cost.CrossLane:
		t = r.localMemory(w, op, 0, r.gpu.LDS.CrossLaneLatency)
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
