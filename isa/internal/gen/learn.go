package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/llvmmc"
	"github.com/wavejit/wavejit/isa/internal/table"
)

// prober gathers questions for the disassembler, since a batch costs little more than one.
type prober struct {
	tool    llvmmc.Tool
	codes   [][]byte
	answers []func(llvmmc.Result)
	lists   map[string][][]string // by item name, the lists of texts learnt so far
}

func (p *prober) flush(ctx context.Context) error {
	results, err := p.tool.Disassemble(ctx, p.codes)
	answers := p.answers
	p.codes, p.answers = nil, nil
	for i, r := range results {
		answers[i](r)
	}
	return err
}

// learner works out one form, by changing a valid instruction and watching its text change.
type learner struct {
	*prober
	format  *format
	variant *variant
	opcode  int

	form   table.Form
	base   table.Words // a valid instruction
	text   line        // of base
	taken  table.Words // the bits that are accounted for
	slots  []placed
	regs   []*operand
	fields []*field
	err    error
}

// placed is a slot that the opcode uses, and the register that marks it in the base.
type placed struct {
	slot
	code uint32
}

// learnFormat returns the forms of each opcode of a format.
func (p *prober) learnFormat(ctx context.Context, f *format, earlier []format) ([][]*table.Form, error) {
	var learners []*learner
	for opcode := range 1 << f.OpcodeBits.Len() {
		bits, _ := f.Encode(opcode)
		if slices.ContainsFunc(earlier, func(e format) bool { return e.Claims(bits.Word(0) >> 23) }) {
			continue
		}
		for i := range f.variants {
			learners = append(learners, &learner{prober: p, format: f, variant: &f.variants[i], opcode: opcode})
		}
	}
	for _, stage := range []func(*learner){
		(*learner).findSeed, (*learner).findSlots, (*learner).readBase, (*learner).probeWidths,
		(*learner).flipBits, (*learner).probeRegisters, (*learner).probeFields,
	} {
		for _, l := range learners {
			stage(l)
		}
		if err := p.flush(ctx); err != nil {
			return nil, err
		}
		learners = slices.DeleteFunc(learners, func(l *learner) bool { return l.text.name == "" })
	}
	forms := make([][]*table.Form, 1<<f.OpcodeBits.Len())
	var errs []error
	for _, l := range learners {
		if err := errors.Join(l.finish(ctx), l.err); err != nil {
			errs = append(errs, fmt.Errorf("%s %s %x: %w", p.tool.CPU, l.text.name, l.base.Bytes(l.form.Words), err))
			continue
		}
		if data := l.form.Find("data"); f.Name == "mimg" && data != nil {
			data.Accepts |= table.AnyVGPR // it was learnt from a pair, which gfx90a aligns, but one register may be odd
		}
		if known := forms[l.opcode]; f.Name == "mimg" && known != nil {
			// The disassembler sizes the data only if the list of addresses fits the base's dimension.
			data, first := l.form.Find("data"), known[0].Find("data")
			data.Widths, data.WidthBits = first.Widths, first.WidthBits
		}
		forms[l.opcode] = append(forms[l.opcode], &l.form)
	}
	return forms, errors.Join(errs...)
}

// ask disassembles w at the next flush.
func (l *learner) ask(w table.Words, answer func(line)) {
	words := l.form.Words
	if words < table.MaxWords && w.Word(words) != 0 {
		words++
	}
	l.codes = append(l.codes, w.Bytes(words))
	l.answers = append(l.answers, func(r llvmmc.Result) { answer(parseLine(r, l.format.Name == "sopp")) })
}

// vary asks about the base with one field changed, if the form allows that value. The answer is
// empty unless the instruction keeps its name.
func (l *learner) vary(bits table.Bits, value uint32, answer func(table.Words, line)) {
	if w := l.base; bits.Set(&w, value) && l.inForm(w) {
		l.ask(w, func(got line) {
			if got.name != l.text.name {
				got = line{}
			}
			answer(w, got)
		})
	}
}

func (l *learner) inForm(w table.Words) bool {
	for i := range w {
		if (w[i]^l.base[i])&l.form.Mask[i] != 0 {
			return false
		}
	}
	return true
}

// findSeed looks for any instruction of this opcode and variant.
func (l *learner) findSeed() {
	l.form.Words, l.form.Generation = l.variant.words, l.tool.Generation
	l.base, l.form.Mask = l.format.Encode(l.opcode)
	for _, s := range l.variant.fixed {
		s.bits.Set(&l.base, s.value)
		s.bits.Mark(&l.form.Mask)
	}
	if int(l.format.OpcodeBits.Get(&l.base)) != l.opcode {
		return
	}
	for _, seed := range l.variant.allSeeds() {
		w := l.base
		for _, s := range seed {
			s.bits.Set(&w, s.value)
		}
		if !l.inForm(w) {
			continue
		}
		l.ask(w, func(got line) {
			fits := got.words == l.form.Words || got.words == l.form.Words+1 && slices.ContainsFunc(got.operands, isPad)
			if l.text.name == "" && fits && got.modifier("dpp") != table.Invalid {
				l.base, l.text = w, got
			}
		})
	}
}

func isPad(operand string) bool {
	return operand == fmt.Sprintf("%#x", llvmmc.Pad) || operand == fmt.Sprintf("%#x", llvmmc.Pad&0xffff)
}

// findSlots gives each slot a register of its own, and keeps those whose register shows.
func (l *learner) findSlots() {
	nextVector, nextScalar := uint32(table.CodeVGPR+4), uint32(0) // a16 would read as a modifier
	for i, s := range l.variant.slots {
		var scratch table.Words
		var codes []uint32
		if s.bits.Set(&scratch, table.CodeVGPR) {
			if i == 0 || !slices.Equal(s.bits, l.variant.slots[i-1].bits) {
				nextVector += 16
			}
			codes = append(codes, nextVector)
		}
		if s.bits.Set(&scratch, 16) {
			nextScalar += 16
			codes = append(codes, nextScalar)
		}
		if s.bits[0].Inverted { // the second result of a dual instruction is odd, as the first is even
			codes[0]++
		}
		if s.role == table.RoleList { // shows only for some shapes of image
			l.slots = append(l.slots, placed{s, codes[0]})
			continue
		}
		found := false
		for _, code := range codes {
			l.vary(s.bits, code, func(_ table.Words, got line) {
				if r, ok := got.find(code); ok && !r.refused && !found {
					l.slots, found = append(l.slots, placed{s, code}), true
				}
			})
		}
	}
}

// readBase makes the base an instruction in which each operand can be told from the others.
func (l *learner) readBase() {
	l.text = line{}
	for slots := l.slots; ; {
		base, kept := l.base, slots
		for _, s := range kept {
			s.bits.Set(&base, s.code)
		}
		l.ask(base, func(got line) {
			if l.text.name == "" && got.name != "" {
				l.base, l.slots, l.text = base, kept, got
				l.findRegisters()
			}
		})
		// The fields of addresses that an opcode never has must be zero.
		last := -1
		for i, s := range slots {
			if s.role == table.RoleList {
				last = i
			}
		}
		if last < 0 || l.tool.Generation < 12 {
			return
		}
		slots = slices.Delete(slices.Clone(slots), last, last+1)
	}
}

func (l *learner) fail(format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf(format, args...)
	}
}

// finish puts the items in the order in which they are written.
func (l *learner) finish(ctx context.Context) error {
	l.form.Suffix = suffixPattern.FindString(l.text.name)
	l.form.Mnemonic = strings.TrimSuffix(l.text.name, l.form.Suffix)
	for i := range l.base {
		l.form.Bits[i] = l.base[i] & l.form.Mask[i]
	}
	for _, r := range l.regs {
		r.finish(l)
	}
	for _, f := range l.fields {
		if err := f.chooseStyle(ctx, l); err != nil {
			return err
		}
	}
	for i, text := range l.text.operands {
		if i > 0 && i == l.text.second {
			l.form.Items = append(l.form.Items, &table.Item{Kind: table.Second, Name: "second"})
		}
		l.form.Items = append(l.form.Items, l.operandItems(i, text)...)
	}
	for _, f := range l.fields {
		if f.Kind == table.Modifier {
			l.form.Items = append(l.form.Items, &f.Item)
		}
	}
	return nil
}

func (l *learner) operandItems(index int, text string) (items []*table.Item) {
	for _, r := range l.regs {
		if r.index == index {
			items = append(items, &r.Item)
		}
	}
	for _, f := range l.fields {
		if f.Kind == table.Immediate && f.index == index {
			items = append(items, &f.Item)
		}
	}
	if items == nil && text != "" {
		if strings.Contains(text, table.Invalid) {
			l.fail("operand %s is refused", text)
		}
		items = append(items, &table.Item{Kind: table.Immediate, Name: text, Style: "text"})
	}
	return items
}
