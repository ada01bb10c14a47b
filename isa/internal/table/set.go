package table

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

//go:generate go run ../gen data

//go:embed data/*.txt
var data embed.FS

// Format is a family of encodings that the top nine bits of the first word identify.
type Format struct {
	Name       string
	Prefix     uint32 // the value of the top PrefixLen bits
	PrefixLen  int
	OpcodeBits Bits

	firstKey int
}

// Claims reports whether the top nine bits of an instruction carry the format's prefix.
func (f *Format) Claims(top uint32) bool { return top>>(9-f.PrefixLen) == f.Prefix }

// Encode returns the bits that select an opcode, and their mask.
func (f *Format) Encode(opcode int) (bits, mask Words) {
	prefix := Span(32-f.PrefixLen, f.PrefixLen)
	prefix.Set(&bits, f.Prefix)
	f.OpcodeBits.Set(&bits, uint32(opcode))
	prefix.Then(f.OpcodeBits).Mark(&mask)
	return bits, mask
}

// Set holds the encodings of one target and wave size. Each opcode of each format has a key, and is
// parsed only when its forms are asked for.
type Set struct {
	generation int
	formats    []*Format
	byTop      [512]*Format
	rows       [][]string // for each key, "MNEMONIC LAYOUT..."

	lists, items, layouts []string

	mu     sync.Mutex
	parsed []*Item
}

// Column returns the name under which the data files know a target and wave size. Gfx12 has a second
// column, true16, with the 16-bit register halves that LLVM's default syntax leaves out.
func Column(target string, waveSize int, true16 bool) string {
	if true16 {
		target += "+true16"
	}
	return fmt.Sprintf("%s/%d", target, waveSize)
}

// Open indexes the encodings of a column.
func Open(generation int, column string) *Set {
	text, err := data.ReadFile(fmt.Sprintf("data/gfx%d.txt", generation))
	if err != nil {
		panic(err)
	}
	s := &Set{generation: generation}
	var columnBit uint64
	var format *Format
	for line := range strings.SplitSeq(string(text), "\n") {
		kind, rest, _ := strings.Cut(line, " ")
		id, body, _ := strings.Cut(rest, " ")
		switch kind {
		case "columns":
			columnBit = 1 << slices.Index(strings.Fields(rest), column)
		case "list":
			s.lists = append(s.lists, body)
		case "item":
			s.items = append(s.items, body)
		case "layout":
			s.layouts = append(s.layouts, body)
		case "format":
			format = s.addFormat(id, body)
		case "op":
			if columns, row, _ := strings.Cut(body, " "); number(columns, 16)&columnBit != 0 {
				key := format.firstKey + int(number(id, 10))
				s.rows[key] = append(s.rows[key], row)
			}
		}
	}
	s.parsed = make([]*Item, len(s.items))
	return s
}

func (s *Set) addFormat(name, body string) *Format {
	prefix, opcode, _ := strings.Cut(body, " ")
	f := &Format{name, uint32(number(prefix, 2)), len(prefix), ParseBits(opcode), len(s.rows)}
	s.formats = append(s.formats, f)
	s.rows = append(s.rows, make([][]string, 1<<f.OpcodeBits.Len())...)
	for top := range s.byTop {
		if s.byTop[top] == nil && f.Claims(uint32(top)) {
			s.byTop[top] = f
		}
	}
	return f
}

// Keys returns the number of keys.
func (s *Set) Keys() int { return len(s.rows) }

// Key returns the key of an instruction's opcode, or false if it is of no format.
func (s *Set) Key(w *Words) (int, bool) {
	f := s.byTop[w.Word(0)>>23]
	if f == nil {
		return 0, false
	}
	return f.firstKey + int(f.OpcodeBits.Get(w)), true
}

// Opcode returns the format and opcode number that a key stands for.
func (s *Set) Opcode(key int) (*Format, int) {
	f := s.formats[0]
	for _, next := range s.formats {
		if next.firstKey <= key {
			f = next
		}
	}
	return f, key - f.firstKey
}

// Forms returns the forms of an opcode. The first that matches an instruction is its form.
func (s *Set) Forms(key int) []*Form {
	s.mu.Lock()
	defer s.mu.Unlock()
	format, opcode := s.Opcode(key)
	bits, mask := format.Encode(opcode)
	var forms []*Form
	for _, row := range s.rows[key] {
		fields := strings.Fields(row)
		for _, id := range fields[1:] {
			f := s.layout(s.layouts[number(id, 10)])
			f.Mnemonic = fields[0]
			f.Bits[0] |= bits[0]
			f.Mask[0] |= mask[0]
			forms = append(forms, f)
		}
	}
	return forms
}

// layout parses "SUFFIX WORDS MASK/BITS ITEM...". In the suffix, "-" stands for nothing and "+" for a space.
func (s *Set) layout(text string) *Form {
	fields := strings.Fields(text)
	mask, bits, _ := strings.Cut(fields[2], "/")
	f := &Form{
		Suffix: strings.ReplaceAll(strings.TrimPrefix(fields[0], "-"), "+", " "), Generation: s.generation,
		Words: int(number(fields[1], 10)), Mask: parseWords(mask), Bits: parseWords(bits),
	}
	for _, field := range fields[3:] {
		id := number(field, 10)
		if s.parsed[id] == nil {
			s.parsed[id] = s.item(s.items[id])
		}
		f.Items = append(f.Items, s.parsed[id])
	}
	return f
}

func parseWords(text string) (w Words) {
	for i, word := range strings.Split(text, ",") {
		w.SetWord(i, uint32(number(word, 16)))
	}
	return w
}

// KindNames holds the name of each Kind in the data files.
var KindNames = []string{Register: "register", Immediate: "immediate", Modifier: "modifier", Second: "second"}

// BitFields returns the item's fields of bits, each under its name in the data files.
func (it *Item) BitFields() map[string]*Bits {
	return map[string]*Bits{
		"bits": &it.Bits, "by": &it.WidthBits, "neg": &it.Neg, "abs": &it.Abs, "sext": &it.Sext, "high": &it.High, "acc": &it.Acc,
	}
}

// item parses "KIND NAME KEY=VALUE...".
func (s *Set) item(text string) *Item {
	fields := strings.Fields(text)
	it := &Item{Kind: Kind(slices.Index(KindNames, fields[0])), Name: fields[1]}
	bitFields := it.BitFields()
	for _, field := range fields[2:] {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "style":
			it.Style = value
		case "list":
			it.Names = strings.Split(s.lists[number(value, 10)], "|")
		case "accepts":
			it.Accepts = uint32(number(value, 16))
		case "halves":
			it.Halves = Halves(number(value, 10))
		case "width":
			for width := range strings.SplitSeq(value, ",") {
				it.Widths = append(it.Widths, uint8(number(width, 10)))
			}
		default:
			*bitFields[key] = ParseBits(value)
		}
	}
	return it
}
