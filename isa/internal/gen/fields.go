package main

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// field is a modifier or an immediate operand that is being learnt.
type field struct {
	table.Item
	index   int // of an immediate, among the operands
	flips   []flip
	samples []sample
}

// flip is the text of a field with one bit of the base flipped.
type flip struct {
	bit  int
	text string
}

// maxListBits bounds the fields whose texts may be listed value by value.
const maxListBits = 9

func (f *field) textIn(l line) string {
	switch {
	case l.name == "":
		return table.Invalid
	case f.Kind == table.Modifier:
		return l.modifier(f.Name)
	case f.index >= len(l.operands) || strings.HasSuffix(l.operands[f.index], table.Invalid):
		return table.Invalid
	default:
		return l.operands[f.index]
	}
}

func (l *learner) field(kind table.Kind, name string, index int) *field {
	for _, f := range l.fields {
		if f.Kind == kind && f.Name == name && f.index == index {
			return f
		}
	}
	f := &field{Item: table.Item{Kind: kind, Name: name}, index: index}
	l.fields = append(l.fields, f)
	return f
}

// flipBits flips each bit that is not yet accounted for. It proves fixed, ignored, or part of an item.
func (l *learner) flipBits() {
	for _, m := range l.text.modifiers {
		l.field(table.Modifier, m.key, 0)
	}
	for i := range 32 * l.form.Words {
		bit := table.Span(i, 1)
		if bit.Get(&l.taken) != 0 {
			continue
		}
		l.vary(bit, bit.Get(&l.base)^1, func(_ table.Words, got line) {
			if got.name == "" || got.words != l.text.words || !l.explainOperands(i, got) {
				bit.Mark(&l.form.Mask)
				return
			}
			var seen []string
			for _, m := range slices.Concat(got.modifiers, l.text.modifiers) {
				if text := got.modifier(m.key); text != l.text.modifier(m.key) && !slices.Contains(seen, m.key) {
					f := l.field(table.Modifier, m.key, 0)
					f.flips, seen = append(f.flips, flip{i, text}), append(seen, m.key)
				}
			}
		})
	}
}

// explainOperands attributes the changes among the operands to a bit, and reports whether it could.
func (l *learner) explainOperands(bit int, got line) bool {
	resizes := slices.ContainsFunc(l.regs, func(r *operand) bool {
		var mask table.Words
		r.WidthBits.Mark(&mask)
		return table.Span(bit, 1).Get(&mask) != 0 && slices.Max(r.Widths) != slices.Min(r.Widths)
	})
	if len(got.operands) != len(l.text.operands) {
		return resizes
	}
	for i, after := range got.operands {
		before := l.text.operands[i]
		at := slices.IndexFunc(l.regs, func(r *operand) bool { return r.index == i })
		switch {
		case after == before:
		case at < 0:
			name := "imm"
			if l.format.Name == "exp" {
				name = "target"
			}
			f := l.field(table.Immediate, name, i)
			f.flips = append(f.flips, flip{bit, after})
		case !l.regs[at].explain(before, after, table.Span(bit, 1)) && !resizes:
			return false
		}
	}
	return true
}

// placeBits orders the bits of a field: by the element or the weight that each one changes where
// the text shows that, and otherwise as they lie.
func (f *field) placeBits(l *learner) {
	base := f.textIn(l.text)
	if f.flips == nil {
		f.Bits = table.Constant(1, 1)
		return
	}
	if l.format.Name == "sopp" || l.format.Name == "sopk" { // the styles count in all sixteen bits
		f.Bits = table.Span(0, 16)
		return
	}
	places, size := make([]int, len(f.flips)), 0
	for i, fl := range f.flips {
		var n int
		places[i], n = changedPlace(base, fl.text, table.Span(fl.bit, 1).Get(&l.base))
		size = max(size, n)
	}
	if slices.Contains(places, -1) || slices.Contains([]string{"dpp", "dpp8", "omod"}, f.Name) {
		size = len(places)
		for i := range places {
			places[i] = i
		}
	}
	for place := range size {
		if i := slices.Index(places, place); i >= 0 {
			f.Bits = f.Bits.Then(table.Span(f.flips[i].bit, 1))
		} else {
			f.Bits = f.Bits.Then(table.Constant(0, 1))
		}
	}
}

// changedPlace returns the bit of a field's value in which two texts differ, or -1, and the least
// size of the field. An absent text stands for bits that all equal the one that was flipped.
func changedPlace(before, after string, flipped uint32) (place, size int) {
	a, size, okA := bitsOf(before)
	b, sizeB, okB := bitsOf(after)
	size = max(size, sizeB)
	if before == "" {
		a, okA = uint64(flipped)*(1<<size-1), true
	}
	if after == "" {
		b, okB = uint64(flipped^1)*(1<<size-1), true
	}
	if !okA || !okB || bits.OnesCount64(a^b) != 1 {
		return -1, 0
	}
	return bits.TrailingZeros64(a ^ b), size
}

func bitsOf(text string) (value uint64, size int, ok bool) {
	text = text[strings.Index(text, ":")+1:]
	if elements, isArray := strings.CutPrefix(text, "["); isArray {
		digits := strings.Split(strings.TrimSuffix(elements, "]"), ",")
		slices.Reverse(digits)
		value, err := strconv.ParseUint(strings.Join(digits, ""), 2, 32)
		return value, len(digits), err == nil
	}
	value, err := strconv.ParseUint(text, 0, 32)
	return value, bits.Len64(value), err == nil
}

// probeFields gathers samples of each field, and learns the order of the modifiers from an
// instruction that has them all.
func (l *learner) probeFields() {
	all := l.base
	for _, f := range l.fields {
		f.placeBits(l)
		f.samples = []sample{{l.base, f.textIn(l.text)}}
		shown := f.samples[0].text != ""
		for _, fl := range f.flips {
			w, bit := l.base, table.Span(fl.bit, 1)
			bit.Set(&w, bit.Get(&w)^1)
			f.samples = append(f.samples, sample{w, fl.text})
			if !shown && fl.text != "" {
				shown = bit.Set(&all, bit.Get(&w))
			}
		}
		if n := f.Bits.Len(); n > 1 {
			values := []uint32{1<<n - 1, 0xfff3 & (1<<n - 1), 0x4e46 & (1<<n - 1)}
			if l.format.Name != "smem" { // there, an offset of zero is a variant of its own
				values = append(values, 0)
			}
			for _, value := range slices.Compact(values) {
				l.vary(f.Bits, value, func(w table.Words, got line) { f.samples = append(f.samples, sample{w, f.textIn(got)}) })
			}
		}
	}
	l.ask(all, func(got line) {
		place := func(f *field) int {
			at := slices.IndexFunc(got.modifiers, func(m modifier) bool { return m.key == f.Name })
			if at < 0 && f.Kind == table.Modifier {
				l.fail("%s does not go with the other modifiers", f.Name)
			}
			return at
		}
		slices.SortStableFunc(l.fields, func(a, b *field) int { return place(a) - place(b) })
	})
}

// chooseStyle finds a style that prints all the samples, or else lists the field's texts.
func (f *field) chooseStyle(ctx context.Context, l *learner) error {
	for _, f.Style = range table.Styles {
		if l.prints(&f.Item, f.samples) {
			return nil
		}
	}
	f.Style = table.StyleList
	size, high := 1<<f.Bits.Len(), uint32(0)
	switch first := f.samples[0].text; {
	case strings.HasPrefix(first, "hwreg("):
		f.Style, size, high = table.StyleHwreg, 64, 31<<11
	case strings.HasPrefix(first, "sendmsg("):
		f.Style, size = table.StyleSendmsg, min(size, 1024)
	case f.Bits.Len() > maxListBits:
		return fmt.Errorf("no style prints %s at %s: %v", f.Name, f.Bits, f.samples)
	}
	for _, f.Names = range l.lists[f.Name+f.Style] {
		if len(f.Names) == size && l.prints(&f.Item, f.samples) {
			return nil
		}
	}
	f.Names = slices.Repeat([]string{table.Invalid}, size)
	for value := range uint32(size) {
		l.vary(f.Bits, value|high, func(_ table.Words, got line) { f.Names[value] = listed(f.Style, f.textIn(got)) })
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	l.lists[f.Name+f.Style] = append(l.lists[f.Name+f.Style], f.Names)
	if !l.prints(&f.Item, f.samples) {
		return fmt.Errorf("the list for %s at %s contradicts %v", f.Name, f.Bits, f.samples)
	}
	return nil
}

// listed returns what a style's list holds for a text. Numbers are left to the style.
func listed(style, text string) string {
	switch {
	case style == table.StyleList:
		return text
	case !strings.Contains(text, "_"):
		return ""
	case style == table.StyleHwreg:
		return strings.TrimSuffix(strings.TrimPrefix(text, "hwreg("), ")")
	default:
		return text
	}
}
