package table

import (
	"fmt"
	"slices"
	"strconv"
)

// The bits of the nine float constants, from CodeHalf on, in each format.
var (
	InlineF16  = [9]uint64{0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118}
	InlineBF16 = [9]uint64{0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22}
	InlineF32  = [9]uint64{
		0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000, 0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983,
	}
	InlineF64 = [9]uint64{
		0x3fe0 << 48, 0xbfe0 << 48, 0x3ff0 << 48, 0xbff0 << 48, 0x4000 << 48, 0xc000 << 48, 0x4010 << 48, 0xc010 << 48,
		0x3fc45f306dc9c882,
	}
)

var floatTexts = [9]string{"0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"}

// StyleSplat marks a pair of halves that an inline constant fills both of: v_pk_fmac_f16's from gfx11 on.
const StyleSplat = "f16splat"

// ConstantStyles lists the ways in which a register operand prints its constants.
var ConstantStyles = []string{
	"b32", "i16", "f16", "bf16", "f16x2", "bf16x2", "i64", "f64", "hex", "plain", "code", "f16wide", "bf16wide", StyleSplat,
}

// InlineInt returns the integer that a code from CodeZero to CodeLastInt stands for.
func InlineInt(code uint32) int64 {
	if code <= CodeZero+64 {
		return int64(code - CodeZero)
	}
	return CodeZero + 64 - int64(code)
}

func constantText(style string, code, literal uint32) (text string, isConstant bool) {
	switch {
	case code == CodeLiteral:
		return literalText(style, literal), true
	case code >= CodeZero && code <= CodeLastInt:
		return strconv.FormatInt(InlineInt(code), 10), true
	case code < CodeHalf || code > CodeInv2Pi:
		return "", false
	case style == "code":
		return hex(code), true
	case style == "i16":
		return hex(uint32(InlineF16[code-CodeHalf])), true
	case code == CodeInv2Pi && (style == "i64" || style == "f64"):
		return "0.15915494309189532", true
	default:
		return floatTexts[code-CodeHalf], true
	}
}

// literalText marks with lit() a literal that an assembler would otherwise turn into an inline constant.
func literalText(style string, literal uint32) string {
	asInt, shown, floats := int64(int32(literal)), literal, InlineF32[:]
	switch style {
	case "hex":
		return hex(literal)
	case "plain":
		return plainText(asInt, uint64(literal), floats, literal)
	case "f64":
		return plainText(asInt<<32, uint64(literal)<<32, InlineF64[:], literal)
	case "i64":
		asInt, floats = int64(literal), nil
	case "f16", "f16x2", "f16wide", StyleSplat:
		floats = InlineF16[:]
	case "bf16", "bf16x2", "bf16wide":
		floats = InlineBF16[:]
	}
	asFloat := literal
	switch style {
	case "i16":
		shown &= 0xffff
	case "f16", "bf16":
		shown &= 0xffff
		asInt, asFloat = int64(int16(literal)), shown
	case "f16wide", "bf16wide":
		asInt, asFloat = int64(int16(literal)), literal&0xffff
	case StyleSplat:
		asFloat = literal >> 16
		if asFloat != literal&0xffff {
			floats = nil
		}
	}
	if isInlineInt(asInt) || slices.Contains(floats, uint64(asFloat)) {
		return "lit(" + hex(literal) + ")"
	}
	return hex(shown)
}

func plainText(asInt int64, asFloat uint64, floats []uint64, literal uint32) string {
	if isInlineInt(asInt) {
		return strconv.FormatInt(asInt, 10)
	}
	if i := slices.Index(floats, asFloat); i >= 0 {
		return floatTexts[i]
	}
	return hex(literal)
}

func isInlineInt(n int64) bool { return n >= -16 && n <= 64 }

func hex(n uint32) string { return fmt.Sprintf("%#x", n) }
