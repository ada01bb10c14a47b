package isa

import "github.com/wavejit/wavejit/isa/internal/table"

// registerFields returns the places where a format has registers that only some of its opcodes use.
func registerFields(format string, g Generation) []table.Bits {
	span := table.Span
	switch format {
	case "sop1":
		return []table.Bits{span(0, 8), span(16, 7)}
	case "sopk", "sop2":
		return []table.Bits{span(16, 7)}
	case "smem":
		return []table.Bits{span(0, 6), span(6, 7)}
	case "vop1":
		return []table.Bits{span(17, 8)}
	case "vop3", "vop3p":
		return []table.Bits{span(0, 8), span(41, 9), span(50, 9)}
	case "vopd":
		return []table.Bits{span(9, 8), span(41, 8)}
	case "ds":
		return []table.Bits{span(32, 8), span(40, 8), span(48, 8), span(56, 8)}
	case "mubuf", "mtbuf":
		return []table.Bits{span(32, 8), span(40, 8)}
	case "vbuffer":
		return []table.Bits{span(32, 8), span(64, 8)}
	case "flat":
		if g >= GFX12 {
			return []table.Bits{span(32, 8), span(55, 8), span(64, 8)}
		}
		return []table.Bits{span(32, 8), span(40, 8), span(56, 8)}
	}
	return nil
}

// DecodeToRun is Decode for code that is to be executed. Like hardware, and unlike LLVM, it passes
// over whatever lies in a register field that the instruction does not use.
func (d *Decoder) DecodeToRun(code []byte) (Inst, error) {
	in, err := d.Decode(code)
	if err == nil || len(code) < 4 {
		return in, err
	}
	w := table.Load(code)
	key, known := d.set.Key(&w)
	if !known {
		return in, err
	}
	format, _ := d.set.Opcode(key)
	for _, f := range d.forms(key) {
		cleaned := w
		for _, field := range registerFields(format.Name, d.target.Generation) {
			if unused := field.Get(&f.Mask) == 1<<field.Len()-1; unused {
				field.Set(&cleaned, field.Get(&f.Bits))
			}
		}
		if words, ok := f.Match(&cleaned); ok && 4*words <= len(code) {
			f.decode(&in, &cleaned, words)
			return in, nil
		}
	}
	return in, err
}
