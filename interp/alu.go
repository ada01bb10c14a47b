package interp

import (
	"unsafe"

	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// This file and operand.go run the operations that treat each lane alike. They alone know of EXEC,
// modifiers, SDWA, DPP, packing and the MODE register, so a meaning sees only values.

// view is the form in which a kernel takes a source or gives its result: an array with a slot for
// each lane.
type view uint8

const (
	absent     view = iota
	bitsView        // 32-bit slots, of which a 16-bit value has the low half
	singleView      // float32, denormals flushed as the mode says
	wideView        // 64-bit slots
	realView        // float64, converted from or rounded to the operand's type, and flushed
)

// alu is the meaning of an operation that treats each lane alike.
type alu struct {
	kernel  func(*frame) // computes every lane, active or not
	sources [3]view
	result  view
	mask    bool // the kernel also gives a lane mask: a compare's result, or the Carry

	// The MODE register's denormal bits that the operation takes to be set, and to be clear.
	modeSet, modeClear uint32

	choose func(*Inst) *alu // gives the meaning when it depends on more than the Op
}

// frame is the state of one operation while it runs.
type frame struct {
	fp.Env
	inst *Inst
	n    int // lanes to compute
	mode uint32

	src     [3]unsafe.Pointer
	dst     unsafe.Pointer
	maskIn  uint64 // the source that is a lane mask
	maskOut uint64

	results [2]result
	temps   [3]slots
}

// slots has room for any view.
type slots [MaxLanes]uint64

func (s *slots) row() *Row                 { return (*Row)(unsafe.Pointer(s)) }
func (s *slots) reals() *[MaxLanes]float64 { return (*[MaxLanes]float64)(unsafe.Pointer(s)) }

// result is what an operation has computed and not yet written.
type result struct {
	values  slots
	wide    bool // values has 64-bit slots
	pending bool // false if there are no values, or they went straight to the register
	active  uint64
	mask    uint64
	hasMask bool
}

func (in *Inst) prepareALU() {
	if in.alu.choose != nil {
		in.alu = in.alu.choose(in)
	}
	in.run = runALU
	in.notePlainSources()
	if in.Dst.Kind != isa.Scalar && in.Dst.Kind != isa.Vector && !in.SetsExec && in.Carry.Kind == isa.None {
		in.run = nothing
	} else if in.Dst.Packed {
		in.parts, in.run = &[2]Inst{in.half(false), in.half(true)}, runParts
	}
}

func (in *Inst) notePlainSources() {
	for i := range in.plain {
		in.plain[i] = in.Src[i].Kind == isa.Vector && !isModified(&in.Src[i]) && (i > 0 || in.dpp == nil)
	}
}

func (in *Inst) prepareDual() {
	x, y := in.Dual()
	in.parts = &[2]Inst{{Inst: x, PC: in.PC, program: in.program}, {Inst: y, PC: in.PC, program: in.program}}
	for i := range in.parts {
		if in.parts[i].prepare(); in.parts[i].stops {
			in.run, in.stops = in.parts[i].run, true
		}
	}
}

// half returns the operation on the low or the high elements of a packed one.
func (in *Inst) half(high bool) Inst {
	half := *in
	if in.Op == isa.VPkMovB32 && high { // its second source gives the high element
		half.Src[0] = in.Src[1]
		half.Src[0].HighPart, half.Src[0].HighNeg = in.Src[1].Part, in.Src[1].Neg
	}
	for i := range half.Src {
		if op := &half.Src[i]; op.Packed {
			*op = element(*op, pick(high, op.HighPart, op.Part))
			op.Neg = pick(high, op.HighNeg, op.Neg)
		}
	}
	half.Dst = element(in.Dst, pick(high, isa.High, isa.Low))
	half.Dst.Fill = isa.FillKeep
	half.notePlainSources()
	return half
}

// element returns one element of a packed operand as an operand.
func element(op isa.Operand, part isa.Part) isa.Operand {
	op.Packed, op.Part = false, part
	if typeBits[op.Type] == 32 {
		op.Part, op.Dwords = isa.Whole, 1
		if part == isa.High {
			op.Reg++
			op.Value >>= 32
		}
	}
	return op
}

func runALU(in *Inst, w *Wave) error {
	x := &w.Group.Workspace.frame
	x.compute(in, w, &x.results[0], true)
	x.results[0].commit(in, w)
	return nil
}

// runParts computes both parts before it writes either.
func runParts(in *Inst, w *Wave) error {
	x := &w.Group.Workspace.frame
	for i := range in.parts {
		x.compute(&in.parts[i], w, &x.results[i], false)
	}
	for i := range in.parts {
		x.results[i].commit(&in.parts[i], w)
	}
	return nil
}

func init() { executors[isa.VDual] = runParts }

// compute runs in's kernel into r. If inPlace, it may write the destination register instead.
func (x *frame) compute(in *Inst, w *Wave, r *result, inPlace bool) {
	a := in.alu
	if quick := usual[in.Op]; quick != nil && w.Mode&isa.ModeRounding == 0 && !in.Clamp {
		a = quick
	}
	x.inst, x.n, x.mode, x.maskIn, x.maskOut = in, in.lanes(), in.program.Target.ArithmeticMode(w.Mode)&^a.modeClear|a.modeSet, 0, 0
	r.active = in.exec(w)
	if a.result != absent && in.Dst.Kind != isa.Vector { // a scalar operation that shares the meaning
		x.n, r.active = 1, 1
	} else if in.dpp != nil {
		r.active = in.dppActive(r.active)
	}
	r.hasMask, r.mask, r.pending = a.mask, 0, false
	if r.active == 0 {
		return
	}

	for i, v := range a.sources {
		if v != absent {
			x.src[i] = x.fetch(w, i, v)
		}
	}
	for i := 2; i <= 3; i++ {
		if in.Src[i].Type == isa.LaneMask {
			x.maskIn = in.source(w, i)
		}
	}
	if a.result == realView || a.sources[0] == realView {
		t := pick(a.result == realView, in.Dst.Type, in.Src[0].Type)
		x.Env = fp.Env{Format: formats[t], Rounding: rounding(x.mode, t), IEEE: x.mode&isa.ModeIEEE != 0}
	}
	inPlace = inPlace && (a.result == bitsView || a.result == singleView) &&
		r.active == in.allLanes() && in.Dst.Kind == isa.Vector && in.Dst.Part == isa.Whole
	if x.dst = unsafe.Pointer(&r.values); inPlace {
		x.dst = unsafe.Pointer(&w.VGPR[in.Dst.Reg])
	}

	a.kernel(x)

	r.mask, r.pending = x.maskOut&r.active, a.result != absent && !inPlace
	r.wide = a.result == wideView || a.result == realView && in.Dst.Type == isa.F64
	if a.result == singleView || a.result == realView {
		x.finishFloats(a.result)
	}
}

func (r *result) commit(in *Inst, w *Wave) {
	switch {
	case !r.pending:
	case in.Dst.Kind == isa.Scalar:
		w.SGPR[in.Dst.Reg] = r.values.row()[0] & uint32(1<<typeBits[in.Dst.Type]-1)
	case r.wide:
		w.writeWide(&in.Dst, &r.values, r.active)
	default:
		w.writeRow(&in.Dst, r.values.row(), r.active)
	}
	switch {
	case !r.hasMask:
	case in.alu.result != absent:
		w.setScalar(&in.Carry, r.mask)
	default:
		w.setScalar(&in.Dst, r.mask)
		if in.SetsExec {
			in.setExec(w, r.mask)
		}
	}
}
