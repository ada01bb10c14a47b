package main

import (
	"slices"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// operand is a register operand that is being learnt.
type operand struct {
	table.Item
	index     int // among the operands of the base; unlisted addresses share that of the last listed one
	code      uint32
	constants []sample
}

// sample is an instruction, and the text of one of its items.
type sample struct {
	words table.Words
	text  string
}

// findRegisters matches the operands of the base with the slots, VCC and the literal.
func (l *learner) findRegisters() {
	unused := slices.Clone(l.slots)
	for i, text := range l.text.operands {
		r, isRegister := parseRegister(text)
		at := slices.IndexFunc(unused, func(s placed) bool { return isRegister && s.code == r.code })
		switch {
		case at >= 0:
			l.addRegister(unused[at], i, r)
			unused = slices.Delete(unused, at, at+1)
		case text == "vcc":
			l.addImplicit(i, table.CodeVCC, 2)
		case text == "vcc_lo":
			l.addImplicit(i, table.CodeVCC, 1)
		case isPad(text):
			l.addImplicit(i, table.CodeLiteral, 1)
		}
	}
	for _, s := range unused {
		last := -1
		for _, r := range l.regs {
			if r.Name == table.RoleList {
				last = r.index
			}
		}
		if s.role == table.RoleList && last >= 0 {
			l.addRegister(s, last, register{})
		}
	}
}

func (l *learner) addRegister(s placed, index int, r register) {
	op := &operand{index: index, code: s.code}
	op.Item = table.Item{Name: s.role, Bits: s.bits, Widths: []uint8{uint8(r.width)}, WidthBits: s.sizedBy}
	if r.accumulator {
		op.Acc = table.Constant(1, 1)
	}
	if r.half != "" {
		op.Halves = table.HalfByHigh
	}
	s.bits.Mark(&l.taken)
	l.regs = append(l.regs, op)
}

func (l *learner) addImplicit(index int, code, width uint32) {
	role := "src"
	if code == table.CodeVCC && index < 2 {
		role = [...]string{"dst", "carry"}[index]
	}
	l.addRegister(placed{slot{role: role, bits: table.Constant(code, 8)}, code}, index, register{width: width})
}

// probeWidths tries every value of the bits on which a width may depend.
func (l *learner) probeWidths() {
	for _, r := range l.regs {
		if r.Halves != table.NoHalves {
			l.vary(r.Bits, r.code|0x80, func(_ table.Words, got line) {
				if _, wrapped := got.find(r.code); wrapped {
					r.Halves = table.HalfByCode
				}
			})
		}
		if r.WidthBits == nil {
			continue
		}
		r.Widths = slices.Repeat(r.Widths, 1<<r.WidthBits.Len())
		for value := range uint32(len(r.Widths)) {
			l.vary(r.WidthBits, value, func(_ table.Words, got line) {
				switch found, ok := got.find(r.code); {
				case got.name == "":
				case l.format.Name == "exp" && got.operands[r.index] == "off":
					r.Widths[value] = 0
				case ok || r.Name == table.RoleList:
					r.Widths[value] = uint8(found.width)
				}
			})
		}
	}
}

// explain takes a changed operand for an effect of the flipped bit, if it is one that a register can have.
func (r *operand) explain(before, after string, bit table.Bits) bool {
	switch after {
	case "-" + before:
		r.Neg = bit
	case "|" + before + "|":
		r.Abs = bit
	case "sext(" + before + ")":
		r.Sext = bit
	case "a" + before[1:]:
		r.Acc = bit
	case strings.TrimSuffix(before, ".l") + ".h":
		r.High = bit
	default:
		return false
	}
	return true
}

// literals tell the styles of constants apart.
var literals = []uint32{0x12345678, 1, 0xffffffff, 0xffff, 0x3800, 0x3f00, 0x3f000000, 0x3fe00000}

// probeRegisters tries a code of each class, and a few constants.
func (l *learner) probeRegisters() {
	for _, r := range l.regs {
		if slices.Max(r.Widths) == slices.Min(r.Widths) {
			r.Widths, r.WidthBits = r.Widths[:1], nil
		}
		if r.Widths[r.WidthBits.Get(&l.base)] == 0 {
			r.Accepts = table.AnyVGPR
			continue
		}
		for _, code := range append(table.ClassCodes[:], table.CodeInv2Pi) {
			if code != table.CodeLiteral {
				l.probeCode(r, code, 0)
			}
		}
		if r.Name == "src" && !strings.HasSuffix(l.text.name, "_dpp") {
			for _, literal := range literals {
				l.probeCode(r, table.CodeLiteral, literal)
			}
		}
	}
	l.regs = slices.DeleteFunc(l.regs, func(r *operand) bool { return slices.Max(r.Widths) == 0 })
}

func (l *learner) probeCode(r *operand, code, literal uint32) {
	w, words := l.base, l.text.words
	if r.Name == "dst" && l.format.Name == "vopd" { // the two results share their lowest bit
		r.Accepts = table.AnyVGPR
		return
	}
	if !r.Bits.Set(&w, code) || !l.inForm(w) {
		return
	}
	if code == table.CodeLiteral {
		words = l.form.Words + 1
		w.SetWord(l.form.Words, literal)
	}
	l.ask(w, func(got line) {
		if got.name != l.text.name || got.words != words || len(got.operands) != len(l.text.operands) {
			return
		}
		text := got.operands[r.index]
		switch {
		case strings.Contains(text, table.Invalid), code < table.CodeVGPR && text[0] == 'v' && text[1] != 'c':
		case code == table.CodeLiteral || code == table.CodeHalf || code == table.CodeInv2Pi:
			r.Accepts |= table.CodeClass(code)
			r.constants = append(r.constants, sample{w, text})
		case text == l.form.Text(&r.Item, &w):
			r.Accepts |= table.CodeClass(code)
		}
	})
}

// finish chooses the style that prints the operand's constants.
func (r *operand) finish(l *learner) {
	if r.constants == nil {
		return
	}
	for _, r.Style = range table.ConstantStyles {
		if l.prints(&r.Item, r.constants) {
			return
		}
	}
	l.fail("no style prints the constants of operand %d: %v", r.index, r.constants)
}

func (l *learner) prints(it *table.Item, samples []sample) bool {
	return !slices.ContainsFunc(samples, func(s sample) bool { return l.form.Text(it, &s.words) != s.text })
}
