package printf

import (
	"bytes"
	"encoding/binary"
	"math"
)

// words is the arguments of HIP's printf. Each takes 64 bits, but for a string, which is given whole
// and padded to a multiple of that.
type words []byte

func (w *words) take(size int) []byte {
	taken := (*w)[:min(size, len(*w))]
	*w = (*w)[len(taken):]
	return taken
}

func (w *words) number() uint64 { return littleEndian(w.take(8)) }

func (w *words) string() string {
	text := beforeNUL(*w)
	w.take(len(text)/8*8 + 8)
	return text
}

func beforeNUL(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

func littleEndian(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// Message formats what HIP's printf sends to the host: a word whose lowest bit chooses standard
// error, the format, and its arguments.
func Message(message []byte) (text []byte, toStderr bool) {
	w := words(message)
	toStderr = w.number()&1 != 0
	format := w.string()
	return w.format(format), toStderr
}

// format leaves as text the conversions that have no argument.
func (w *words) format(format string) (text []byte) {
	conversions, tail := parse(format)
	for _, c := range conversions {
		w.fillStars(&c)
		var value string
		switch {
		case len(*w) == 0:
			value = c.source
		case c.verb == "s":
			value = c.text([]byte(w.string()))
		case c.takesReal():
			value = c.real(math.Float64frombits(w.number()))
		default:
			value = c.integer(w.number(), 8)
		}
		text = append(append(text, c.before...), value...)
	}
	return append(text, tail...)
}

func (w *words) fillStars(c *conversion) {
	if c.width == starred {
		width := int(int32(w.number()))
		if width < 0 {
			c.flags += "-"
		}
		c.width = min(max(width, -width), widest)
	}
	if c.precision == starred {
		c.precision = min(max(int(int32(w.number())), absent), widest)
	}
}
