package opencl

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/clang"
	"github.com/wavejit/wavejit/runtime/internal/device"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// printAll prints a kernel's printf calls, each of which has left its format's ID and its arguments.
func printAll(formats []loader.PrintfFormat, printed []byte) {
	if len(printed) == 0 {
		return
	}
	calls := map[uint32]*printfCall{}
	largest := 0
	for _, format := range formats {
		calls[format.ID] = parsePrintf(format)
		largest = max(largest, calls[format.ID].size)
	}
	var text []byte
	for data := printed; len(data) >= 4; {
		call := calls[binary.LittleEndian.Uint32(data)]
		if call == nil || call.size > len(data) {
			guest.Warn("a kernel's printf output is incomplete: it faulted, or overwrote the buffer")
			break
		}
		text, data = call.format(text, data[4:]), data[call.size:]
	}
	host.Print(text)
	const slack = 8 // the device libraries leave that much unused
	if len(printed)+largest+slack > device.PrintfSize {
		guest.Warn("a kernel filled the printf buffer of %d MiB, and any further output was dropped", device.PrintfSize>>20)
	}
}

// printfCall is a parsed format.
type printfCall struct {
	conversions []conversion
	tail        string
	size        int // of an entry in the buffer
}

type conversion struct {
	before   string // the literal text
	flags    string // with the width and precision
	elements int    // of a vector, or 1
	length   string
	verb     string
	size     int // of the argument in the buffer
}

var conversionSyntax = regexp.MustCompile(`%%|%([-+ #0]*\d{0,6}(?:\.\d{0,6})?)(?:v(2|3|4|8|16))?(hh|hl|h|ll|l|z|t|j|)([diouxXfFeEgGaAcsp]|` +
	clang.StringByAddress + `)`)

// parsePrintf leaves as text what is not a conversion, or has no argument.
func parsePrintf(f loader.PrintfFormat) *printfCall {
	call := &printfCall{size: 4}
	for _, size := range f.ArgSizes {
		call.size += size
	}
	rest := f.Format
	for {
		at := conversionSyntax.FindStringIndex(rest)
		if at == nil {
			call.tail += rest
			return call
		}
		parts := conversionSyntax.FindStringSubmatch(rest)
		call.tail, rest = call.tail+rest[:at[0]], rest[at[1]:]
		switch n := len(call.conversions); {
		case parts[0] == "%%":
			call.tail += "%"
		case n == len(f.ArgSizes):
			call.tail += parts[0]
		default:
			elements, _ := strconv.Atoi(cmp.Or(parts[2], "1"))
			call.conversions = append(call.conversions, conversion{call.tail, parts[1], elements, parts[3], parts[4], f.ArgSizes[n]})
			call.tail = ""
		}
	}
}

func (call *printfCall) format(text, args []byte) []byte {
	for i := range call.conversions {
		c := &call.conversions[i]
		text = append(text, c.before...)
		stride := c.size / (c.elements + int(truth(c.elements == 3))) // three elements take the room of four
		for element := range c.elements {
			if element > 0 {
				text = append(text, ',')
			}
			text = append(text, c.format(args[element*stride:][:stride])...)
		}
		args = args[c.size:]
	}
	return append(text, call.tail...)
}

// format converts one value. clang stores a float in its own width, and widens small integers to 32 bits.
func (c *conversion) format(value []byte) string {
	var word [8]byte
	copy(word[:], value)
	bits, verb := binary.LittleEndian.Uint64(word[:]), c.verb
	if verb == clang.StringByAddress {
		value, verb = bytesFrom(bits), "s"
	}
	switch {
	case verb == "s":
		text, _, _ := bytes.Cut(value, []byte{0})
		return host.Format("%"+c.flags+verb, string(text))
	case verb == "c" || verb == "p":
		return host.Format("%"+c.flags+verb, bits)
	case strings.ContainsAny(verb, "diouxX"):
		size := min(len(value), cmp.Or(map[string]int{"hh": 1, "h": 2, "hl": 4}[c.length], 8))
		if c.length == "" && c.elements == 1 {
			size = min(size, 4)
		}
		return host.Format("%"+c.flags+map[int]string{1: "hh", 2: "h", 8: "ll"}[size]+verb, bits)
	case len(value) == 2:
		return host.Format("%"+c.flags+verb, widenHalf(uint16(bits)))
	case len(value) == 4:
		return host.Format("%"+c.flags+verb, float64(math.Float32frombits(uint32(bits))))
	}
	return host.Format("%"+c.flags+verb, math.Float64frombits(bits))
}

// bytesFrom returns what kernels may read from addr on.
func bytesFrom(addr address) []byte {
	if r, ok := thePlatform.system.Space.Table.Find(addr); ok {
		return interp.HostBytes(addr, r.End-addr)
	}
	return []byte("(null)")
}

func widenHalf(bits uint16) float64 { return float64(float16.Frombits(bits).Float32()) }
