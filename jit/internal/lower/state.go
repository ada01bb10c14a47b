// Package lower records guest code as traces of lane IR.
//
// It gives the frequent instructions their meanings a second time, and is held to the interpreter's
// bits by the differential test.
package lower

import (
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

type node = *ir.Node

// register numbers the vector file, then the scalar file, then SCC.
type register uint16

const (
	firstScalar  = register(isa.VectorRegs)
	scc          = firstScalar + isa.ScalarRegs
	numRegisters = scc + 1
)

func (r register) offset() int32 {
	switch {
	case r < firstScalar:
		return frame.VGPR + int32(r)*frame.RowBytes
	case r < scc:
		return frame.SGPR + 4*int32(r-firstScalar)
	default:
		return frame.SCC
	}
}

// binding is what the translator knows of a register.
type binding struct {
	value   node // nil until it is read or written
	stored  node // what memory holds, if that has been needed
	earlier node // what a vector register held at the end of an earlier segment
	listed  bool
}

// translator turns instructions into IR, holding registers' values as nodes.
type translator struct {
	*ir.Builder
	plan        *access.Planner
	target      *isa.Target
	mode        uint32
	modeChanged bool
	wave        *interp.Wave // runs along with the translation, and only ever gives hints
	in          *interp.Inst
	ignoresExec bool // the instruction computes every lane

	registers *[numRegisters]binding
	bound     []register
	carries   map[node]carry
	quotients map[node][4]node // the sources of each v_div_fmas
	flushed   map[node]bool    // floats known not to be denormal
	panels    map[panelKey]panel
	risks     map[node]node // of each product: see ir.Builder.Product
	products  int

	touched node // the lanes in which the segment has computed vectors; nil for none

	effects *effects // if not nil, collects what instructions read and write
	refused bool     // the instruction has a form that only the interpreter runs
}

func newTranslator(b *ir.Builder, target *isa.Target, wave *interp.Wave, history access.History) *translator {
	return &translator{
		Builder: b, plan: access.NewPlanner(b, wave, history), target: target, mode: wave.Mode, wave: wave,
		registers: spareBindings.Get().(*[numRegisters]binding),
		carries:   map[node]carry{}, quotients: map[node][4]node{}, flushed: map[node]bool{},
		panels: map[panelKey]panel{}, risks: map[node]node{},
	}
}

var spareBindings = sync.Pool{New: func() any { return new([numRegisters]binding) }}

func (t *translator) unbind() {
	for _, r := range t.bound {
		t.registers[r] = binding{}
	}
	t.bound = t.bound[:0]
}

// release gives back the memory of t and of all its nodes.
func (t *translator) release() {
	t.unbind()
	spareBindings.Put(t.registers)
	t.Release()
}

// translate lowers an instruction that does not affect control flow.
func (t *translator) translate(in *interp.Inst) {
	t.in, t.PC, t.ignoresExec = in, in.PC, false
	if class := in.Class(); class >= isa.ClassVectorALU && class <= isa.ClassVectorMemory {
		t.touch(t.exec())
	}
	if rules[in.Op](t); t.ignoresExec || in.DPP.Enabled || in.Mem.Space == isa.LDS && in.Op > isa.Atomic {
		t.touch(t.AllLanes())
	}
}

// touch notes that the segment needs vectors to be right in those lanes.
func (t *translator) touch(lanes node) {
	switch {
	case t.touched != nil && ir.Within(lanes, t.touched):
	case t.touched == nil && lanes.Early():
		t.touched = lanes
	default:
		t.touched = t.AllLanes()
	}
}

// hasIdleSlice reports whether a set of lanes may leave a slice empty.
func (t *translator) hasIdleSlice(lanes node) bool {
	for lane := 0; lane < t.Lanes; lane += t.Host.Width {
		if lanes.Op != ir.Const || lanes.Imm>>lane&(1<<t.Host.Width-1) == 0 {
			return true
		}
	}
	return false
}

func (t *translator) binding(r register) *binding {
	b := &t.registers[r]
	if !b.listed {
		b.listed, t.bound = true, append(t.bound, r)
	}
	return b
}

// current returns a register's value, in every lane, without counting as a read.
func (t *translator) current(r register) node {
	b := t.binding(r)
	switch {
	case b.value != nil:
		return b.value
	case r < firstScalar:
		b.stored = t.WaveRow(r.offset(), &t.wave.VGPR[r])
		t.plan.Inherit(b.stored, b.earlier)
	case r < scc:
		b.stored = t.Input(ir.ReadWave, ir.S32, r.offset(), uint64(t.wave.SGPR[r-firstScalar]))
	default:
		b.stored = t.Input(ir.ReadWave, ir.S32, r.offset(), uint64(t.wave.SCC))
		b.stored.Zeros = ^uint64(1)
	}
	b.value = b.stored
	return b.value
}

// bindInitial gives the live registers the values that a wave starts with.
func (t *translator) bindInitial(live *liveSet, id register) {
	t.touch(t.AllLanes())
	for i := range register(len(t.wave.Initial.VGPR)) {
		if live.has(i) {
			t.binding(i).value = t.WaveRow(frame.InitialVGPR+int32(i)*frame.RowBytes, &t.wave.VGPR[i])
		}
	}
	for i := range register(isa.ScalarRegs) {
		switch seen := uint64(t.wave.SGPR[i]); {
		case !live.has(firstScalar + i):
		case i == id:
			t.binding(firstScalar + i).value = t.Input(ir.ReadFrame, ir.S32, frame.GroupID, seen)
		case i < initialScalars || i >= isa.TTMP0:
			t.binding(firstScalar + i).value = t.Input(ir.ReadWave, ir.S32, frame.InitialSGPR+4*int32(i), seen)
		}
	}
	t.binding(scc).value = t.Int(0)
}

// initialScalars is more SGPRs than any target's user and system ones.
const initialScalars = 40

// read returns a register's value: for a vector one, a value that is right in the active lanes.
func (t *translator) read(r register) node {
	if t.effects != nil {
		t.effects.reads = append(t.effects.reads, r)
	}
	if r >= firstScalar {
		return t.current(r)
	}
	exec := t.exec()
	value := ir.Under(exec, t.current(r))
	if value.Op == ir.WaveRow && value.Idle == 0 && exec.Op == ir.Const && !exec.Full() {
		return t.plan.InFirstLanes(value, exec.Imm)
	}
	return value
}

// readAll returns a vector register's value in every lane.
func (t *translator) readAll(r register) node {
	if t.effects != nil {
		t.effects.readsAll = append(t.effects.readsAll, r)
	}
	t.touch(t.AllLanes())
	return t.current(r)
}

// write sets a scalar register, or the active lanes of a vector one.
func (t *translator) write(r register, value node) {
	if t.effects != nil {
		t.effects.writes = append(t.effects.writes, r)
	}
	if exec := t.exec(); r < firstScalar && !exec.Full() {
		value = t.Blend(exec, value, t.current(r))
	}
	t.binding(r).value = value
}

// writeAll sets every lane of a vector register.
func (t *translator) writeAll(r register, value node) {
	if t.effects != nil {
		t.effects.writesAll = append(t.effects.writesAll, r)
	}
	t.binding(r).value = value
}

func (t *translator) readPair(r register) node { return t.Join(t.read(r), t.read(r+1)) }

// readLanes returns the set of lanes in the scalar register r, and in wave64 the next.
func (t *translator) readLanes(r register) node {
	if t.Lanes == 32 {
		return t.read(r)
	}
	return t.readPair(r)
}

func (t *translator) exec() node {
	const r = firstScalar + isa.EXEC
	if t.Lanes == 32 {
		return t.current(r)
	}
	return t.Join(t.current(r), t.current(r+1))
}

// writeWhole sets one register, or two if the value has 64 bits.
func (t *translator) writeWhole(r register, value node) {
	if r == firstScalar+isa.EXEC {
		value = t.plan.Decide(value)
	}
	if value.Wide() {
		t.write(r, t.Low(value))
		t.write(r+1, t.High(value))
	} else {
		t.write(r, value)
	}
}

// assumeScalar notes that guards have shown what a scalar register holds.
func (t *translator) assumeScalar(r register, value uint32) {
	b := t.binding(r)
	if b.stored == b.value {
		b.stored = t.Int(value)
	}
	b.value = t.Int(value)
}

func (t *translator) assumeExec(lanes uint64) {
	for i := range register(t.Lanes / 32) {
		t.assumeScalar(firstScalar+isa.EXEC+i, uint32(lanes>>(32*i)))
	}
}
