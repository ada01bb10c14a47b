package table

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// Sample returns an instruction whose registers do not overlap and whose modifiers have no effect.
func (f *Form) Sample() Words {
	w := f.Bits
	for _, it := range f.Items {
		if it.Kind != Register {
			f.set(&w, it.Bits, it.neutral())
		}
	}
	vector, scalar := uint32(CodeVGPR), uint32(0)
	for _, it := range f.Items {
		if it.Kind != Register {
			continue
		}
		width := uint32(slices.Max(it.Widths)+3) &^ 3
		switch {
		case it.Accepts&CodeClass(vector) != 0:
			f.set(&w, it.Bits, vector|it.Bits.Get(&w)&1)
			vector += width
		case it.Accepts&CodeClass(scalar) != 0:
			f.set(&w, it.Bits, scalar)
			scalar += width
		default:
			at := slices.IndexFunc(ClassCodes[:], func(code uint32) bool { return it.Accepts&CodeClass(code) != 0 })
			f.set(&w, it.Bits, ClassCodes[max(at, 0)])
		}
	}
	if f.Words < MaxWords {
		w.SetWord(f.Words, 0x40490fdb)
	}
	return w
}

// set writes those bits of a field that the form leaves free.
func (f *Form) set(w *Words, bits Bits, value uint32) {
	bits.Set(w, value)
	for i := range w {
		w[i] = w[i]&^f.Mask[i] | f.Bits[i]
	}
}

func (it *Item) neutral() uint32 {
	const identityQuads, identityLanes, wholeRegister = 0b11_10_01_00, 0o76543210, 6
	switch {
	case it.Style == "bits1", strings.HasSuffix(it.Name, "_mask"):
		return 1<<it.Bits.Len() - 1
	case it.Name == "dpp8":
		return identityLanes
	case it.Style != StyleList:
		return 0
	case it.Name == "dpp" && it.Names[identityQuads] != Invalid:
		return identityQuads
	case strings.HasSuffix(it.Name, "_sel") && it.Bits.Len() == 3:
		return wholeRegister
	default:
		return uint32(slices.IndexFunc(it.Names, func(name string) bool { return name != Invalid }))
	}
}

var edgeLiterals = []uint32{0, 1, 64, 65, 0x3800, 0x3c00, 0x3f80, 0x8000, 0xffff, 0x3f800000, 0x3ff00000, 0x80000000, 0xfffffff0}

// Random returns a valid instruction with random operands and modifiers, in which no register's
// number reaches the limit.
func (f *Form) Random(random *rand.Rand, limit uint32) Words {
	w := f.Sample()
	for _, it := range f.Items {
		for range 8 {
			changed := w
			f.randomize(&changed, it, random, limit)
			if _, ok := f.Match(&changed); ok {
				w = changed
				break
			}
		}
	}
	if f.Words < MaxWords {
		w.SetWord(f.Words, random.Uint32())
		if random.IntN(3) == 0 {
			w.SetWord(f.Words, edgeLiterals[random.IntN(len(edgeLiterals))])
		}
	}
	return w
}

func (f *Form) randomize(w *Words, it *Item, random *rand.Rand, limit uint32) {
	if it.Kind != Register {
		switch random.IntN(4) {
		case 0:
			f.set(w, it.Bits, random.Uint32()>>random.IntN(32))
		case 1:
			f.set(w, it.Bits, random.Uint32())
		}
		return
	}
	code := CodeVGPR + random.Uint32N(limit)
	switch random.IntN(10) {
	case 0, 1:
		code = random.Uint32N(min(limit, CodeVCC))
	case 2:
		code = CodeZero + random.Uint32N(CodeLastInt-CodeZero+1)
	case 3:
		code = [...]uint32{CodeHalf + random.Uint32N(9), CodeLiteral}[random.IntN(2)]
	case 4:
		code = ClassCodes[random.IntN(len(ClassCodes))]
	}
	if it.Accepts&CodeClass(code) == 0 && it.Accepts&CodeClass(CodeVGPR) == 0 {
		code = random.Uint32N(min(limit, CodeVCC))
	}
	if code >= CodeVGPR && it.Halves == HalfByCode {
		code ^= random.Uint32N(2) << 7
	}
	if scratch := *w; it.Bits.Set(&scratch, code) {
		f.set(w, it.Bits, code)
	}
	for _, flag := range []Bits{it.Neg, it.Abs, it.Sext, it.High, it.Acc} {
		f.set(w, flag, random.Uint32N(4)/3)
	}
}
