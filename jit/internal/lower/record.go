package lower

import (
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// Recorder makes traces, by following a wave from where it stands.
type Recorder struct {
	Graph  *Graph
	Host   ir.Host
	Layout *frame.Layout

	// Link returns the link to the code at pc, under that MODE register, or to its retreat.
	Link func(pc uint64, mode uint32, retreat bool) int32
}

// Options says what kind of trace to record.
type Options struct {
	Length  int            // the most instructions
	History access.History // nil for a trace that assumes nothing
	Bold    bool           // assume even the outcomes that have been seen to go both ways
	Fail    ir.Exit        // where to go if the first segment's guards fail

	// Careful makes it a trace of a retreat, which never gives up on a wave for what its lanes hold.
	Careful bool

	// Level says what the trace tells the stream. Stepped makes it one for Engine.Step: it has no
	// Ordered instruction, and just those of its exits burn fuel that are backward or computed jumps.
	Level   interp.Level
	Stepped bool

	// Starts makes the trace take its registers from Wave.Initial, but for IDRegister, which gets
	// the frame's GroupID. Those that die within it are never written at all.
	Starts     bool
	IDRegister int
}

// Recording is a trace, and what running it counts.
type Recording struct {
	Trace    *ir.Trace
	Counters []Counter // one for each segment
	Length   int

	// Declined lists the instructions, by their places in the trace, at which a chance to specialise
	// was not taken.
	Declined []int

	// Retreat is the link that the trace follows if it loses a bet on its lanes; zero if it makes none.
	Retreat int32

	// Release gives back the memory of the trace, once it has been compiled.
	Release func()
}

// Counter is a word of the frame that counts the executions of some instructions.
type Counter struct {
	Offset      int32
	Stretches   [][]interp.Inst
	Interpreted bool
}

// recording is the state of one Record.
type recording struct {
	*translator
	*Recorder
	Options
	result Recording

	payloads *payloads // nil below the level Everything

	counter       int32 // of the current segment; zero until it is needed
	segmentLength int

	stretches [][]interp.Inst // of the current segment
	latest    run             // the last of them
	stored    bool            // it has written global memory
	ordered   bool            // the trace has fenced, and not waited for its counters since
	looped    bool            // the trace has gone backward

	start     *point
	startMode uint32
	repeats   int // how often it has come back there
}

// Record returns the trace that w would run, or nil if it cannot start with w's next instruction.
// It uses w up, but leaves memory alone: give it a copy.
func (r *Recorder) Record(w *interp.Wave, options Options) *Recording {
	program := r.Graph.program
	b := ir.NewBuilder(r.Host, program.Lanes, r.Layout)
	s := &recording{translator: newTranslator(b, program.Target, w, options.History), Recorder: r, Options: options}
	s.plan.Checked = program.Checked
	p := r.Graph.at(w.PC)
	if !s.accepts(p) {
		s.release()
		return nil
	}
	s.Begin(options.Fail)
	s.PC, s.start, s.startMode = w.PC, p, w.Mode
	if options.Level == interp.Everything {
		s.beginPayloads()
	}
	if options.Starts {
		s.bindInitial(p.live(), register(options.IDRegister))
	}
	s.betOnExec(true)
	for p != nil {
		before := s.plan.Declined
		if p = s.step(p); s.plan.Declined > before {
			s.decline()
		}
	}
	const productWork, shapelessWork = 32, 64
	s.plan.Finish(s.result.Length + productWork*s.products + shapelessWork*s.plan.Shapeless)
	s.result.Trace, s.result.Release = b.Trace(), s.release
	s.result.Trace.General = options.History == nil
	return &s.result
}

func firstLane(w *interp.Wave, lanes int) int { return bits.TrailingZeros64(w.Exec()) & (lanes - 1) }

func (s *recording) accepts(p *point) bool {
	if p == nil || !p.effects().compiles {
		return false
	}
	if in := p.inst(); s.Stepped && in.Ordered() || s.Level == interp.Everything && in.Accesses() && !in.Locatable() {
		return false
	}
	in := &p.inst().Inst
	if hasRareScales(in) && (s.Careful || s.Stepped) || in.Op == isa.SBarrierSignal && !p.signalIsRedundant() {
		return false
	}
	if isFormatted(in) {
		return modeAllows(in, s.mode) && s.compilesFormatted(p.inst())
	}
	return modeAllows(in, s.mode) && (in.Mem.Space != isa.Buffer || s.compilesBuffer(&in.Mem))
}

// step records one instruction, and returns the next, or nil if the trace has ended.
func (s *recording) step(p *point) *point {
	in := p.inst()
	if !s.accepts(p) {
		return s.callInterpreter(p)
	}
	if hasRareScales(&in.Inst) {
		s.exitOnRareScales(p)
	}
	if fence := s.fencesAt(&in.Inst); fence || s.needsEarlyScalars(p) {
		if len(s.stretches) > 0 {
			s.endSegment(p.live())
			s.beginSegment(in.PC)
		}
		if fence {
			s.Emit(ir.Node{Op: ir.Fence})
		}
	}
	s.count(p)
	if in.Op.Flow() != isa.FlowNone {
		return s.follow(p)
	}
	s.pinDivisor(p)
	if mayRelease(&in.Inst) {
		s.plan.Waits++
	}
	firstCall := len(s.Layout.Contents().Calls)
	if s.payloads != nil {
		s.translateSaving(in)
	} else {
		s.translate(in)
	}
	s.placeCalls(firstCall)
	writes := in.Op == isa.Store || in.Op == isa.StoreFormat || in.Op == isa.Atomic || in.Op == isa.LoadToLDS
	s.stored = s.stored || writesGlobal(&in.Inst)
	if !writes && in.Matrix.M == 0 { // products are slow to interpret, and give no addresses
		_ = in.Execute(s.wave) // a fault only spoils the hints: the trace will meet it for itself
	}
	if p.effects().exec != execKept {
		s.betOnExec(false)
	}
	return s.goOn(nextPC(in))
}

// placeCalls tells the calls that the latest instruction has added where in their segment they are.
func (s *recording) placeCalls(first int) {
	added := s.Layout.Contents().Calls[first:]
	for i := range added {
		added[i].Counter, added[i].Before = s.segmentCounter(), s.segmentLength-1
	}
}

func (s *recording) segmentCounter() int32 {
	if s.counter == 0 {
		s.counter = s.Layout.Counter()
	}
	return s.counter
}

func writesGlobal(in *isa.Inst) bool {
	return (in.Op == isa.Store || in.Op == isa.StoreFormat || in.Op == isa.Atomic) && in.Mem.Space != isa.LDS && in.Mem.Space != isa.Private
}

// fencesAt reports whether a fence goes before the next instruction: see also ir.Host.Reorders.
func (s *recording) fencesAt(in *isa.Inst) bool {
	fence := needsFence(in) || s.Host.Reorders && !s.ordered && writesGlobal(in)
	s.ordered = fence || s.ordered && !mayRelease(in)
	return fence
}

// mayRelease reports whether the instruction waits for all loads or all stores, which is all that some
// GPUs need before a store that tells another workgroup.
func mayRelease(in *isa.Inst) bool {
	return in.Op == isa.SWaitcnt && (in.Wait.VM == 0 || in.Wait.VS == 0)
}

// needsFence reports whether the instruction must see the effects of earlier stores, as a
// sequentially consistent load must. One thread runs a whole workgroup, which needs none within itself.
func needsFence(in *isa.Inst) bool {
	if in.Op == isa.CacheInvalidate || in.Op == isa.CacheWriteback {
		return in.Mem.DeviceScope || in.Mem.Space == isa.Constant
	}
	return isCoherentLoad(in)
}

func isCoherentLoad(in *isa.Inst) bool {
	return (in.Op == isa.Load || in.Op == isa.LoadFormat) && in.Mem.Coherent && in.Mem.Space != isa.LDS && in.Mem.Space != isa.Private
}

// needsEarlyScalars reports whether an access has to wait for a new segment: because its scalar
// operands are late, because as a scalar load it would run before the segment's stores, or because
// its slow path would see an old MODE register.
func (s *recording) needsEarlyScalars(p *point) bool {
	in := &p.inst().Inst
	if in.Mem.Space == isa.NoSpace {
		return false
	}
	for _, op := range [...]*isa.Operand{&in.Mem.Base, &in.Mem.SOffset} {
		for i := range int(op.Dwords) {
			if s.dword(op, i).Late {
				return true
			}
		}
	}
	if in.Op == isa.LoadToLDS && s.current(firstScalar+isa.M0).Late {
		return true
	}
	return isScalarAccess(in) && s.stored || in.Op == isa.Atomic && s.modeChanged
}

func (s *recording) count(p *point) {
	s.result.Length++
	s.segmentLength++
	if len(s.stretches) == 0 || !s.latest.extend(p) {
		s.latest, s.stretches = runFrom(p), append(s.stretches, nil)
	}
	s.stretches[len(s.stretches)-1] = s.latest.insts()
	if s.payloads != nil {
		s.addToPassage(p)
	}
}

// goOn returns the point at pc if the trace should take it in, and else ends the trace there.
func (s *recording) goOn(pc uint64) *point {
	if s.mayRepeat(pc) {
		return s.repeat()
	}
	p := s.Graph.at(pc)
	if s.continuesAt(p) {
		return p
	}
	s.endSegment(p.live())
	s.leave(s.jump(pc))
	return nil
}

// continuesAt keeps a barrier out of a trace that may have looped, since its exit burns no fuel.
func (s *recording) continuesAt(p *point) bool {
	hasRoom := s.result.Length < s.Length && s.hasPayloadRoom()
	return hasRoom && (s.accepts(p) || s.mayCall(p)) && !s.Graph.isLoopHead(p) && (!s.looped || p.inst().Op.Flow() != isa.FlowBarrier)
}

func (s *recording) endSegment(live *liveSet) {
	s.commit(live)
	counter := Counter{Offset: s.segmentCounter(), Stretches: s.stretches}
	s.counter, s.segmentLength = 0, 0
	s.Count(counter.Offset, 1)
	if s.Level != interp.Totals {
		s.summarise(s.stretches)
	}
	if s.payloads != nil {
		s.endPayload()
	}
	s.result.Counters, s.stretches, s.stored = append(s.result.Counters, counter), nil, false
}

func (s *recording) beginSegment(pc uint64) {
	s.Begin(s.jump(pc))
	s.plan.Begin()
	s.PC = pc
	s.betOnExec(false)
}

// jump returns the exit to pc. Every cycle of exits has one that goes backward, and those burn fuel.
func (s *recording) jump(pc uint64) ir.Exit {
	link := s.Link(pc, s.mode, false)
	exit := ir.Exit{Link: link, Via: link}
	if from := s.in.PC; s.looped || pc <= from {
		const typicalSize = 8
		exit.Fuel = int32(max(s.result.Length, int(min(from-min(pc, from), 1<<16)/typicalSize)))
	}
	return exit
}

func (s *recording) leave(exit ir.Exit) { s.Emit(ir.Node{Op: ir.Leave, Exit: &exit}) }
