package tape

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Window is how many lingering results a wave's scoreboard holds.
const Window = 8

// registers is consecutive ones. The vector registers follow the scalar ones.
type registers struct{ first, end uint16 }

func registersOf(o *isa.Operand) registers {
	switch o.Kind {
	case isa.Scalar:
		return registers{o.Reg, o.Reg + uint16(o.Dwords)}
	case isa.Vector:
		return registers{isa.ScalarRegs + o.Reg, isa.ScalarRegs + o.Reg + uint16(o.Dwords)}
	default:
		return registers{}
	}
}

// Results is the registers that an instruction writes.
type Results [2]registers

// Operands is the registers of an instruction.
type Operands struct {
	Results Results
	sources []registers
}

func operandsOf(in *interp.Inst) (o Operands) {
	o.Results = Results{registersOf(&in.Dst), registersOf(&in.Carry)}
	sources := append(in.Src[:len(in.Src):len(in.Src)], in.Mem.Addr)
	if in.Op == isa.VDual {
		x, y := in.Dual()
		o.Results, sources = Results{registersOf(&x.Dst), registersOf(&y.Dst)}, append(x.Src[:], y.Src[:]...)
	}
	for i := range sources {
		if r := registersOf(&sources[i]); r.end > 0 {
			o.sources = append(o.sources, r)
		}
	}
	return o
}

// Reads reports whether any of the results is a source.
func (o *Operands) Reads(results Results) bool {
	for _, source := range o.sources {
		for _, result := range results {
			if source.first < result.end && result.first < source.end {
				return true
			}
		}
	}
	return false
}
