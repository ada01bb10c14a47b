// Package printf turns what a kernel's printf leaves behind into text, as C's would on the host.
package printf

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// StringByAddress is the conversion that stands for s in the printf formats of compiled OpenCL C. Its
// argument is the string's address.
//
// LLVM's own lowering of %s copies the string into the buffer. It cannot do so for one chosen at run
// time, and misplaces the arguments that follow one whose length is a multiple of four. It takes
// this conversion for %p.
const StringByAddress = "Sp"

// conversion is one % of a format, with the text that comes before it.
type conversion struct {
	before           string
	source           string // as the format has it
	flags            string
	width, precision int // each may be absent or starred
	elements         int // of a vector, or 1
	length           string
	verb             string
}

const (
	absent  = -1
	starred = -2 // an argument gives it

	widest = 999_999
)

var syntax = regexp.MustCompile(`%%|%([-+ #0]*)(\*|\d{0,6})(\.\*|\.\d{0,6})?(?:v(2|3|4|8|16))?(hh|hl|h|ll|l|L|z|t|j|)([diouxXfFeEgGaAcsp]|` +
	StringByAddress + `)`)

// parse returns the conversions of a format, and the text after the last. What is not a conversion is text.
func parse(format string) (conversions []conversion, tail string) {
	number := func(digits string) int {
		if digits == "*" {
			return starred
		}
		n, _ := strconv.Atoi(digits) // there may be none
		return n
	}
	for {
		at := syntax.FindStringIndex(format)
		if at == nil {
			return conversions, tail + format
		}
		parts := syntax.FindStringSubmatch(format[at[0]:])
		tail, format = tail+format[:at[0]], format[at[1]:]
		if parts[0] == "%%" {
			tail += "%"
			continue
		}
		c := conversion{
			before: tail, source: parts[0], flags: parts[1], width: number(parts[2]), precision: absent,
			elements: number(cmp.Or(parts[4], "1")), length: parts[5], verb: parts[6],
		}
		if digits, given := strings.CutPrefix(parts[3], "."); given {
			c.precision = number(digits)
		}
		conversions, tail = append(conversions, c), ""
	}
}

func (c *conversion) has(flag string) bool { return strings.Contains(c.flags, flag) }

func (c *conversion) takesReal() bool { return strings.ContainsAny(c.verb, "fFeEgGaA") }

// pad brings a value to the field's width. Zeros go between its prefix and its digits.
func (c *conversion) pad(prefix, body string, zeros bool) string {
	missing := max(c.width-len(prefix)-len(body), 0)
	switch {
	case c.has("-"):
		return prefix + body + strings.Repeat(" ", missing)
	case zeros && c.has("0"):
		return prefix + strings.Repeat("0", missing) + body
	}
	return strings.Repeat(" ", missing) + prefix + body
}

func (c *conversion) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case c.has("+"):
		return "+"
	case c.has(" "):
		return " "
	}
	return ""
}

// text converts a string, which ends at any NUL.
func (c *conversion) text(value []byte) string {
	if c.precision >= 0 {
		value = value[:min(len(value), c.precision)]
	}
	return c.pad("", beforeNUL(value), false)
}

// integer converts a character, a pointer, or an integer that has size bytes unless the length says fewer.
func (c *conversion) integer(bits uint64, size int) string {
	switch {
	case c.verb == "c":
		return c.pad("", string([]byte{byte(bits)}), false)
	case c.verb == "p" && bits == 0:
		return c.pad("", "(nil)", false)
	case c.verb == "p":
		return c.pad("0x", strconv.FormatUint(bits, 16), true)
	}
	spare := 64 - 8*min(size, c.integerSize())
	signed, magnitude := int64(bits)<<spare>>spare, bits<<spare>>spare
	prefix, base := "", 10
	switch c.verb {
	case "d", "i":
		prefix, magnitude = c.sign(signed < 0), uint64(max(signed, -signed))
	case "o":
		base = 8
	case "x", "X":
		if base = 16; c.has("#") && magnitude != 0 {
			prefix = "0x"
		}
	}
	digits := strconv.FormatUint(magnitude, base)
	if c.precision == 0 && magnitude == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(c.precision-len(digits), 0)) + digits
	if base == 8 && c.has("#") && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return c.cased(c.pad(prefix, digits, c.precision == absent))
}

func (c *conversion) integerSize() int {
	switch {
	case c.length == "hh":
		return 1
	case c.length == "h":
		return 2
	case c.length == "hl", c.length == "" && c.elements == 1:
		return 4
	}
	return 8
}

func (c *conversion) cased(text string) string {
	if strings.ContainsAny(c.verb, "XFEGA") {
		return strings.ToUpper(text)
	}
	return text
}

func (c *conversion) real(value float64) string {
	prefix, magnitude := c.sign(math.Signbit(value)), math.Abs(value)
	precision := c.precision
	if precision == absent {
		precision = 6
	}
	var mantissa, exponent string
	switch verb := strings.ToLower(c.verb); {
	case math.IsNaN(value):
		return c.cased(c.pad(prefix, "nan", false))
	case math.IsInf(value, 0):
		return c.cased(c.pad(prefix, "inf", false))
	case verb == "a":
		prefix += "0x"
		mantissa, exponent = hexadecimal(magnitude, c.precision)
	case verb == "g":
		mantissa, exponent = general(magnitude, max(precision, 1), c.has("#"))
	default:
		mantissa, exponent = decimal(magnitude, verb[0], precision)
	}
	if c.has("#") && !strings.Contains(mantissa, ".") {
		mantissa += "."
	}
	return c.cased(c.pad(prefix, mantissa+exponent, true))
}

func decimal(value float64, style byte, precision int) (mantissa, exponent string) {
	text := strconv.FormatFloat(value, style, precision, 64)
	mantissa, _, _ = strings.Cut(text, "e")
	return mantissa, text[len(mantissa):]
}

// general is %g, with that many significant digits.
func general(value float64, digits int, keepZeros bool) (mantissa, exponent string) {
	mantissa, exponent = decimal(value, 'e', digits-1)
	if power, _ := strconv.Atoi(exponent[1:]); power >= -4 && power < digits {
		mantissa, exponent = decimal(value, 'f', digits-1-power)
	}
	if !keepZeros && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	return mantissa, exponent
}

// hexadecimal is %a as glibc has it, which normalises neither a subnormal nor what rounds up to 2.
func hexadecimal(value float64, precision int) (mantissa, exponent string) {
	const fractionDigits, leastPower = 13, -1022
	power := 0
	if value != 0 {
		power = max(math.Ilogb(value), leastPower)
	}
	kept := fractionDigits
	if precision != absent {
		kept = min(precision, fractionDigits)
	}
	digits := strconv.FormatUint(uint64(math.RoundToEven(math.Ldexp(value, 4*kept-power))), 16)
	digits = strings.Repeat("0", kept+1-len(digits)) + digits
	fraction := digits[1:] + strings.Repeat("0", max(precision-kept, 0))
	if precision == absent {
		fraction = strings.TrimRight(fraction, "0")
	}
	if exponent = "p"; power >= 0 {
		exponent = "p+"
	}
	return strings.TrimSuffix(digits[:1]+"."+fraction, "."), exponent + strconv.Itoa(power)
}
