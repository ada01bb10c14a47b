package printf

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
)

// ErrDamaged is the error for a buffer of which only the start could be read.
var ErrDamaged = errors.New("a kernel's printf output is incomplete: it faulted, or overwrote the buffer")

// Printed is the text for each stream.
type Printed struct{ Stdout, Stderr []byte }

// Buffer formats the calls that a kernel has left in its printf buffer, given its code object's
// formats. Strings that were passed by address are read from memory.
func Buffer(data []byte, formats []loader.PrintfFormat, memory *interp.Memory) (Printed, error) {
	if len(formats) > 0 && formats[0].ID == 0 { // OpenCL's are numbered from 1
		return hipBuffer(data, formats)
	}
	calls := map[uint32]*call{}
	for _, format := range formats {
		calls[format.ID] = newCall(format)
	}
	var p Printed
	for len(data) >= 4 {
		c := calls[binary.LittleEndian.Uint32(data)]
		if c == nil || c.size > len(data) {
			return p, ErrDamaged
		}
		p.Stdout, data = c.format(p.Stdout, data[4:], memory), data[c.size:]
	}
	return p, nil
}

// call is a call of OpenCL's printf, whose entry in the buffer is its ID and then its arguments.
type call struct {
	conversions []conversion
	tail        string
	argSizes    []int
	size        int
}

func newCall(f loader.PrintfFormat) *call {
	c := &call{argSizes: f.ArgSizes, size: 4}
	c.conversions, c.tail = parse(f.Format)
	for _, size := range f.ArgSizes {
		c.size += size
	}
	return c
}

// format leaves as text the conversions that have no argument, and those with a star, which OpenCL lacks.
func (c *call) format(text, args []byte, memory *interp.Memory) []byte {
	sizes := c.argSizes
	for i := range c.conversions {
		conv := &c.conversions[i]
		text = append(text, conv.before...)
		if len(sizes) == 0 || conv.width == starred || conv.precision == starred {
			text = append(text, conv.source...)
			continue
		}
		stride := sizes[0] / conv.elements
		if conv.elements == 3 { // they take the room of four
			stride = sizes[0] / 4
		}
		for element := range conv.elements {
			if element > 0 {
				text = append(text, ',')
			}
			text = append(text, conv.stored(args[element*stride:][:stride], memory)...)
		}
		args, sizes = args[sizes[0]:], sizes[1:]
	}
	return append(text, c.tail...)
}

// stored converts one value. clang stores a float in its own width, and widens small integers to 32 bits.
func (c *conversion) stored(value []byte, memory *interp.Memory) string {
	switch bits := littleEndian(value); {
	case c.verb == StringByAddress:
		if r, ok := memory.Find(bits); ok {
			return c.text(interp.HostBytes(bits, r.End-bits))
		}
		return c.text([]byte("(null)"))
	case c.verb == "s":
		return c.text(value)
	case !c.takesReal():
		return c.integer(bits, len(value))
	case len(value) == 2:
		return c.real(float64(float16.Frombits(uint16(bits)).Float32()))
	case len(value) == 4:
		return c.real(float64(math.Float32frombits(uint32(bits))))
	default:
		return c.real(math.Float64frombits(bits))
	}
}

// hipBuffer reads the buffer of HIP code that was built with -mprintf-kind=buffered. An entry has its
// size and flags, a format or the hash of one, and its arguments. The formats are "HASH,FORMAT".
func hipBuffer(data []byte, formats []loader.PrintfFormat) (p Printed, err error) {
	const toStderr, hashed, sizeShift = 1, 2, 2
	byHash := map[uint64]string{}
	for _, f := range formats {
		digits, format, _ := strings.Cut(f.Format, ",")
		if hash, err := strconv.ParseUint(digits, 16, 64); err == nil {
			byHash[hash] = format
		}
	}
	for len(data) >= 4 {
		control := binary.LittleEndian.Uint32(data)
		size := int(control >> sizeShift)
		if size < 4 || size > len(data) {
			return p, ErrDamaged
		}
		w, stream := words(data[4:size]), &p.Stdout
		if control&toStderr != 0 {
			stream = &p.Stderr
		}
		var format string
		if control&hashed != 0 {
			format = byHash[w.number()]
		} else {
			format = w.string()
		}
		*stream, data = append(*stream, w.format(format)...), data[size:]
	}
	return p, nil
}
