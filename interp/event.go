package interp

import (
	"math/bits"

	"github.com/wavejit/wavejit/isa"
)

// Event says that a wave ran consecutive instructions under one EXEC mask. Only the last of them can
// be a branch, an access, a barrier, a fence or a wait. Engines may cut other code anywhere.
type Event struct {
	*Passage
	Wave *Wave // which may have run on since: only its Index, Scratch and Group still hold
	Exec uint64

	// Payload is where generated code left the values that the Passage lists. It is zero if the
	// interpreter ran the instructions.
	Payload uint64
}

// Passage is what all the events from one place in the code have in common.
type Passage struct {
	Insts []Inst

	// Mask gives EXEC, and Operands the registers from which the last instruction made its addresses.
	Mask     Word
	Operands []Saved
	// Data has each dword of a Store, as a vector, if the program is Checked.
	Data []Saved
}

// Word is a scalar that generated code either knew when it was made, or writes in a payload.
type Word struct {
	Const uint64
	At    int32 // in the payload; zero for a constant
	Wide  bool
}

// Value returns the word of a payload.
func (w *Word) Value(payload uint64) uint64 {
	switch {
	case w.At == 0:
		return w.Const
	case w.Wide:
		return *pointer[uint64](payload + uint64(w.At))
	default:
		return uint64(*pointer[uint32](payload + uint64(w.At)))
	}
}

// Saved says what a register held, or a pair of them if Base is wide.
type Saved struct {
	Vector bool
	Reg    uint16
	Dword  uint8 // its place in its operand

	// A vector that has no shape is the whole row at Row in the payload. Any other register is Base,
	// plus for each lane its entry in Offsets, if that is not nil.
	Row     int32
	Base    Word
	Offsets *[MaxLanes]uint64
}

// Last returns the instruction that ends the event.
func (e *Event) Last() *Inst { return &e.Insts[len(e.Insts)-1] }

// Access returns the memory that the last instruction touched, which has no lanes if it touched none.
// It is valid until the next call.
func (e *Event) Access() *Access {
	in, workspace := e.Last(), e.Wave.Group.workspace()
	switch {
	case !in.Accesses():
		workspace.Access.reset(0)
	case e.Payload != 0:
		_ = locators[in.Op](in, e.standIn(workspace)) // had it faulted, there would be no event
	}
	return &workspace.Access
}

// Origin is a cheap stand-in for Access. If the access has a shape, it returns the address of the lowest
// active lane, in the instruction's space. Events with the same Passage and EXEC then have the same
// addresses relative to their origins, but for lanes that are out of bounds.
func (e *Event) Origin() (addr uint64, shaped bool) {
	m := &e.Last().Mem
	if e.Payload == 0 || m.Space == isa.Buffer || m.Space == isa.ConstantDesc || m.Space == isa.Private {
		return 0, false
	}
	lane := bits.TrailingZeros64(e.Exec) % MaxLanes
	addr = uint64(m.Offset)
	for i := range e.Operands {
		s := &e.Operands[i]
		if s.Row != 0 {
			return 0, false
		}
		term := s.Base.Value(e.Payload)
		if s.Offsets != nil {
			term += s.Offsets[lane]
		}
		if !s.Base.Wide {
			term = uint64(uint32(term)) << (32 * (s.Dword & 1))
		}
		addr += term
	}
	switch m.Space {
	case isa.LDS:
		addr = uint64(uint32(addr))
	case isa.Constant:
		addr &^= uint64(min(m.Bytes, 4)) - 1
	}
	return addr, true
}

// LDSRow is a cheap stand-in for Access, if generated code made an LDS access that has no shape. It
// returns the addresses, without the instruction's offset, or else nil.
func (e *Event) LDSRow() *Row {
	if e.Payload == 0 || e.Last().Mem.Space != isa.LDS || len(e.Operands) != 1 || e.Operands[0].Row == 0 {
		return nil
	}
	return pointer[Row](e.Payload + uint64(e.Operands[0].Row))
}

// Stored returns a dword of the data of a vector Store in a Checked program. Those of a Pair's second
// access follow the first's. Narrow data is in the low bits. The result may be spare.
func (e *Event) Stored(dword int, spare *Row) *Row {
	in := e.Last()
	if e.Payload != 0 {
		s := &e.Data[dword]
		if s.Row != 0 {
			return pointer[Row](e.Payload + uint64(s.Row))
		}
		value := uint32(s.Base.Value(e.Payload))
		for lane := range spare {
			spare[lane] = value
		}
		return spare
	}
	each := dwords(int(in.Mem.Bytes))
	op := &in.Src[dword/each]
	row := e.Wave.vectorOrZero(op, uint8(dword%each))
	if op.Part == isa.Whole {
		return row
	}
	modify(spare, row[:], op)
	return spare
}

// LDSSide returns what a LoadToLDS or a StoreFromLDS touched in LDS, if the program is Checked. Access has the
// other side.
func (e *Event) LDSSide() Access {
	in := e.Last() // only the interpreter runs it, so the wave has not run on
	return in.locateLDSSide(e.Wave, pick(in.Op == isa.LoadToLDS, max(dwords(int(in.Mem.Bytes)), 1), 1))
}

// Size returns how many bytes a lane of the access moves.
func (a *Access) Size(lane int) uint64 { return a.size(lane) }

// IsWhole reports whether every lane moves all its Bytes.
func (a *Access) IsWhole() bool { return a.partial == 0 }

// standIn returns a wave that has as much of the real one's past state as addresses depend on.
func (e *Event) standIn(workspace *Workspace) *Wave {
	if workspace.standIn == nil {
		workspace.standIn = new(Wave)
	}
	w := workspace.standIn
	w.Group, w.Index, w.Scratch = e.Wave.Group, e.Wave.Index, e.Wave.Scratch
	w.SetPair(isa.EXEC, e.Exec)
	for i := range e.Operands {
		e.Operands[i].restore(w, e.Payload)
	}
	return w
}

var noOffsets [MaxLanes]uint64

func (s *Saved) restore(w *Wave, payload uint64) {
	if s.Row != 0 {
		w.VGPR[s.Reg] = *pointer[Row](payload + uint64(s.Row))
		return
	}
	base := s.Base.Value(payload)
	if !s.Vector {
		w.SGPR[s.Reg] = uint32(base)
		return
	}
	offsets := pick(s.Offsets != nil, s.Offsets, &noOffsets)
	low := &w.VGPR[s.Reg]
	for lane, offset := range offsets {
		low[lane] = uint32(base + offset)
	}
	if s.Base.Wide {
		high := &w.VGPR[s.Reg+1]
		for lane, offset := range offsets {
			high[lane] = uint32((base + offset) >> 32)
		}
	}
}

// locators work out the Access of an operation without performing it. They read only EXEC and the
// operands in Inst.Mem.
var locators = [isa.NumOps]func(*Inst, *Wave) error{
	isa.Load: locatePlain, isa.Store: locatePlain, isa.Atomic: locatePlain,
	isa.LoadToLDS: locatePlain, isa.DsReadTr: locateTransposed,
}

func locatePlain(in *Inst, w *Wave) (err error) {
	var a *Access
	if in.Class() == isa.ClassScalarMemory {
		a, err = in.locateScalar(w)
	} else {
		a, err = in.locate(w, int(in.Mem.Bytes))
	}
	if err == nil && in.Op == isa.Atomic {
		err = in.checkAlignment(w, a)
	}
	return err
}

// Accesses reports whether the instruction reads or writes memory or LDS.
func (in *Inst) Accesses() bool { return in.accesses }

// Locatable reports whether Event.Access can work out an access from its saved operands. If not,
// only the interpreter can run it at the level Everything.
func (in *Inst) Locatable() bool {
	if in.Op == isa.LoadToLDS && (in.formatted() || in.program.Checked) { // see LDSSide
		return false
	}
	return locators[in.Op] != nil && in.Mem.Space != isa.Image
}

// Offset is Program.Offset of its PC.
func (in *Inst) Offset() uint64 { return in.program.Offset(in.PC) }

// Stops reports whether the instruction can take the wave out of Running, though it is no branch.
func (in *Inst) Stops() bool { return in.stops }

// EndsEvent reports whether the instruction must be the last of its Event.
func (in *Inst) EndsEvent() bool { return in.endsEvent }

// Ordered reports whether the clock or another workgroup can influence the instruction, or be
// influenced by it at once. It is the first of its block.
func (in *Inst) Ordered() bool { return in.ordered }

// classifyForEvents sets what the methods above report.
func (in *Inst) classifyForEvents() {
	class := in.Class()
	memory := class == isa.ClassScalarMemory || class == isa.ClassVectorMemory
	in.endsEvent = memory || class == isa.ClassLDS || class == isa.ClassWait || in.Op.Flow() != isa.FlowNone || in.stops
	switch in.Op {
	case isa.DsSwizzleB32, isa.DsPermuteB32, isa.DsBpermuteB32, isa.DsBpermuteFiB32, isa.CacheWriteback:
	case isa.CacheInvalidate:
		in.ordered = in.Mem.Space != isa.Constant
	case isa.SMemtime, isa.SMemrealtime, isa.SGetregB32, isa.SSleep, isa.SSendmsg, isa.SSendmsgRtn:
		in.ordered, in.endsEvent = true, true
	case isa.SBarrierSignal, isa.SBarrierSignalIsfirst:
		in.endsEvent = true
	default:
		in.accesses = memory || class == isa.ClassLDS
		in.ordered = memory && (in.Op == isa.Atomic || in.Mem.Coherent)
	}
}
