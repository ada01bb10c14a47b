package table

import "slices"

// Kind says how an item is written.
type Kind uint8

// The kinds of item.
const (
	Register  Kind = iota // an operand that is given by a nine-bit source code
	Immediate             // any other operand
	Modifier              // follows the operands, without a comma
	Second                // stands where the second half of a dual instruction begins
)

// The source codes that every generation shares.
const (
	CodeVCC     = 106
	CodeEXEC    = 126
	CodeZero    = 128 // then 1 to 64, then -1 to -16
	CodeLastInt = 208
	CodeShared  = 235 // base and limit of the LDS aperture, then of the private one
	CodeHalf    = 240 // the first of the nine float constants
	CodeInv2Pi  = 248
	CodeVCCZ    = 251
	CodeEXECZ   = 252
	CodeSCC     = 253
	CodeLiteral = 255
	CodeVGPR    = 256
)

// Invalid stands in Item.Names for a value that makes the instruction invalid.
const Invalid = "!"

// Item is an operand or a modifier.
type Item struct {
	Kind  Kind
	Name  string // a register's role, or a modifier's keyword
	Bits  Bits
	Style string   // how a value, or a register operand's constant, is printed
	Names []string // the text of each value, for the styles that use a list

	// The rest is for registers.
	Widths    []uint8 // in dwords, indexed by WidthBits. At zero the operand is absent
	WidthBits Bits
	Accepts   uint32 // a bit for each CodeClass
	Halves    Halves

	Neg, Abs, Sext, High, Acc Bits
}

// Halves says whether a VGPR is named by its 16-bit half.
type Halves uint8

// The ways to name a half.
const (
	NoHalves   Halves = iota
	HalfByHigh        // Item.High selects it
	HalfByCode        // bit 7 of the register number selects it
)

// ClassCodes holds one source code of each class. An operand accepts all of a class or none of it.
var ClassCodes = [...]uint32{
	8, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 124, 125, 126, 127,
	CodeZero + 1, 235, 236, 237, 238, 239, CodeHalf, 251, 252, 253, 254, CodeLiteral, CodeVGPR + 8, CodeVGPR + 9,
}

// AnyVGPR holds the classes of the even and the odd VGPRs.
const AnyVGPR = 3 << 28

// CodeClass returns the bit of Item.Accepts that stands for a source code, or zero for a reserved code.
func CodeClass(code uint32) uint32 {
	switch {
	case code >= CodeVGPR:
		return 1 << (28 + code&1)
	case code < 102:
		return 1
	case code < 112:
		return 1 << (code - 101)
	case code < 124:
		return 1 << 11
	case code < CodeZero:
		return 1 << (code - 112)
	case code <= CodeLastInt:
		return 1 << 16
	case code >= CodeVCCZ:
		return 1 << (code - 228)
	case code >= CodeHalf && code <= CodeInv2Pi:
		return 1 << 22
	case code >= CodeShared && code < CodeHalf:
		return 1 << (code - 218)
	default:
		return 0
	}
}

// Value is a register operand of one instruction.
type Value struct {
	Code  uint32 // aligned, for a tuple of scalar registers
	Width uint32
	High  bool
}

// FirstTTMP returns the source code of ttmp0.
func FirstTTMP(generation int) uint32 {
	if generation == 8 {
		return 112
	}
	return 108
}

// sgprLimit is the number of SGPRs that a tuple may span, in every generation.
const sgprLimit = 106

// SGPRs returns the number of source codes that name plain SGPRs.
func SGPRs(generation int) uint32 {
	if generation < 10 {
		return 102
	}
	return sgprLimit
}

// CodeNull returns the source code of the null register. M0 is the other one of 124 and 125.
func CodeNull(generation int) uint32 {
	if generation < 11 {
		return 125
	}
	return 124
}

// Register reads a register operand, and reports whether the instruction may have it.
func (it *Item) Register(w *Words, generation int) (Value, bool) {
	v := Value{Code: it.Bits.Get(w), Width: uint32(it.Widths[it.WidthBits.Get(w)])}
	if v.Width == 0 {
		return v, true
	}
	accepted := it.Accepts&CodeClass(v.Code) != 0
	alignment := v.Width
	if alignment > 2 {
		alignment = 4
	}
	switch ttmp := FirstTTMP(generation); {
	case v.Code >= CodeVGPR:
		v.High = it.High.Get(w) != 0
		if it.Halves == HalfByCode {
			v.Code, v.High = v.Code&^0x80, v.Code&0x80 != 0
		}
		return v, accepted && v.Code+v.Width <= 2*CodeVGPR
	case v.Code < SGPRs(generation):
		v.Code &^= alignment - 1
		return v, accepted && v.Code+v.Width <= sgprLimit
	case v.Code >= ttmp && v.Code < 124:
		v.Code &^= alignment - 1
		return v, accepted && v.Code+v.Width <= ttmp+16
	default:
		return v, accepted
	}
}

// Form is one way to encode one opcode.
type Form struct {
	Mnemonic   string // of a dual instruction, both, joined by "::"
	Suffix     string // such as _e32
	Generation int
	Words      int // without a literal
	Mask, Bits Words
	Items      []*Item
}

// Match reports whether w is a valid instruction of this form, and its length in words.
func (f *Form) Match(w *Words) (words int, ok bool) {
	if w[0]&f.Mask[0] != f.Bits[0] || w[1]&f.Mask[1] != f.Bits[1] || w[2]&f.Mask[2] != f.Bits[2] {
		return 0, false
	}
	words = f.Words
	for _, it := range f.Items {
		switch {
		case it.Kind == Register:
			v, ok := it.Register(w, f.Generation)
			if !ok {
				return 0, false
			}
			if v.Code == CodeLiteral {
				words = f.Words + 1
			}
		case it.Style == StyleList && it.Names[it.Bits.Get(w)] == Invalid:
			return 0, false
		}
	}
	return words, true
}

// NumbersHighHalf reports whether an operand of w selects a high half through its register's number.
func (f *Form) NumbersHighHalf(w *Words) bool {
	return slices.ContainsFunc(f.Items, func(it *Item) bool { return it.Halves == HalfByCode && it.Bits.Get(w) >= CodeVGPR+0x80 })
}

// Find returns the first item of that name, or nil.
func (f *Form) Find(name string) *Item {
	for _, it := range f.Items {
		if it.Name == name {
			return it
		}
	}
	return nil
}

// MatchesFirstWord reports whether an instruction of this form can start as w does.
func (f *Form) MatchesFirstWord(w *Words) bool { return uint32(w[0]&f.Mask[0]^f.Bits[0]) == 0 }
