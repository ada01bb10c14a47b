package interp

import (
	"github.com/wavejit/wavejit/isa"
)

// Inst is an instruction that is ready to run.
type Inst struct {
	isa.Inst
	PC uint64

	program *Program
	run     executor
	alu     *alu             // the meaning of an operation that treats each lane alike
	parts   *[2]Inst         // the two operations that a packed or dual one does at once
	dpp     *[MaxLanes]uint8 // the lane that each reads Src[0] from
	layout  *layout          // of a matrix product
	image   *isa.ImageAccess
	plain   [3]bool // the source is a vector register as it stands
	stops   bool    // it can take the wave out of Running, though it is no branch

	accesses, endsEvent, ordered bool
}

// An executor performs an instruction on a wave whose PC already points at the next one.
type executor func(*Inst, *Wave) error

// The meanings of the operations. One that treats each lane alike is in alus, any other in
// executors. The files that define them fill the tables.
var (
	executors [isa.NumOps]executor
	alus      [isa.NumOps]*alu
)

func define[T any](table *[isa.NumOps]T, meanings map[isa.Op]T) {
	for op, meaning := range meanings {
		table[op] = meaning
	}
}

// Execute runs the instruction on w, whatever w's PC, and leaves the PC at the next one to run.
// It may change w's Status. The error is a *Fault.
func (in *Inst) Execute(w *Wave) error {
	w.Group.workspace()
	w.PC = in.PC + uint64(in.Size)
	run := in.run
	if w.Mode&(isa.ModeGPRIndexing|isa.ModeVectorSkip) != 0 && in.program.Target.Generation < isa.GFX10 {
		run = runInSpecialMode
	}
	err := run(in, w)
	if err != nil {
		w.PC = in.PC
	}
	return err
}

// Executes reports whether the interpreter runs an instruction, rather than fault on it by name.
func Executes(in *isa.Inst) bool {
	if in.Op == isa.Atomic {
		return in.Mem.Atomic != isa.AtomicOrderedAdd // it orders the output of geometry shaders
	}
	return executors[in.Op] != nil || alus[in.Op] != nil
}

func (in *Inst) prepare() {
	in.run, in.alu = executors[in.Op], alus[in.Op]
	in.stops = stopsWave(in.Op)
	in.classifyForEvents()
	if in.DPP.Enabled {
		in.dpp = dppSources(&in.DPP, in.lanes())
	}
	switch {
	case in.Op == isa.Illegal:
		in.run, in.stops = refuse(IllegalInstruction, ""), true
	case !Executes(&in.Inst):
		in.run, in.stops = refuse(Unsupported, "it is not for compute kernels"), true
	case in.hasSpecialOperand():
		in.run, in.stops = refuse(Unsupported, "an operand is not for compute kernels"), true
	case in.Op == isa.VDual:
		in.prepareDual()
	case in.Mem.Space == isa.Image:
		in.image = new(in.Image())
	case in.Matrix.M != 0:
		in.layout = in.matrixLayout()
	case in.alu != nil:
		in.prepareALU()
	}
}

func refuse(kind FaultKind, detail string) executor {
	return func(in *Inst, w *Wave) error { return in.fault(w, kind, detail) }
}

func (in *Inst) hasSpecialOperand() bool {
	for i := range in.Src {
		if in.Src[i].Kind == isa.Special {
			return true
		}
	}
	return in.Dst.Kind == isa.Special || in.Mem.Base.Kind == isa.Special || in.Mem.SOffset.Kind == isa.Special
}

// WaveSize returns the number of lanes in the waves that run the instruction.
func (in *Inst) WaveSize() int { return in.lanes() }

func (in *Inst) lanes() int { return in.program.Lanes }

// allLanes is the mask of every lane of the wave.
func (in *Inst) allLanes() uint64 { return ^uint64(0) >> (uint(-in.program.Lanes) & 63) }

func (in *Inst) exec(w *Wave) uint64 { return w.Exec() & in.allLanes() }

func (in *Inst) since(g isa.Generation) bool { return in.program.Target.Generation >= g }

// runInSpecialMode runs an instruction under s_setvskip or s_set_gpr_idx_on.
func runInSpecialMode(in *Inst, w *Wave) error {
	switch in.Class() {
	case isa.ClassLDS, isa.ClassVectorMemory:
		if w.Mode&isa.ModeVectorSkip != 0 {
			w.Group.Workspace.Access.reset(0)
			return nil
		}
	case isa.ClassVectorALU, isa.ClassTranscendental, isa.ClassF64, isa.ClassMatrix:
		if w.Mode&isa.ModeVectorSkip != 0 {
			return nil
		}
		m0 := w.SGPR[isa.M0]
		var offsets [4]uint32
		for i := range offsets {
			offsets[i] = m0 & 0xff * (m0 >> (12 + i) & 1)
		}
		if in = in.indexed(w, offsets); in == nil {
			return nil
		}
	}
	return in.run(in, w)
}

// indexed returns a passing copy of the instruction with offsets added to the VGPR numbers of its
// three sources and its destination. As on hardware, a source out of range reads v0, and a
// destination out of range cancels the instruction, for which the result is nil.
func (in *Inst) indexed(w *Wave, offsets [4]uint32) *Inst {
	moved := &w.Group.Workspace.indexed
	*moved = *in
	for i, op := range [...]*isa.Operand{&moved.Src[0], &moved.Src[1], &moved.Src[2], &moved.Dst} {
		switch {
		case op.Kind != isa.Vector:
		case uint64(op.Reg%isa.AGPR0)+uint64(op.Dwords)+uint64(offsets[i]) <= isa.AGPR0:
			op.Reg += uint16(offsets[i])
		case op == &moved.Dst:
			return nil
		default:
			op.Reg = 0
		}
	}
	if moved.parts != nil {
		moved.prepareALU()
	}
	return moved
}

// Workspace holds what instructions need only while they run.
type Workspace struct {
	// Access describes the last memory instruction that ran.
	Access Access

	frame    frame
	ranges   rangeCache
	rows     [4]Row // data on its way between memory and registers
	channels channels
	sampling *sampling
	indexed  Inst
	standIn  *Wave // see Event.Access
	matrices []float64
}
