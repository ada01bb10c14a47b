package printf

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func printed(format string, args ...uint64) string {
	data := append(make([]byte, 8), format...)
	data = append(data, make([]byte, 8-len(format)%8)...)
	for _, arg := range args {
		data = binary.LittleEndian.AppendUint64(data, arg)
	}
	text, _ := Message(data)
	return string(text)
}

func TestConversionsAreThoseOfC(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	reals := []float64{0, 0.5, 1.5, 2.5, 1e-5, 1e-4, 123456, 1e6, 0.1, 1.999, 5e-324, 1e300, math.Inf(1), math.NaN()}
	var (
		calls        strings.Builder
		formats, got []string
	)
	for i := range 3000 {
		format := "%" + one("", "-") + one("", "+", " ") + one("", "#") + one("", "0") + one("", "1", "12") + one("", ".", ".1", ".9", ".20")
		bits, cast := random.Uint64()>>random.IntN(65), ""
		if i%2 == 0 {
			format += one("", "hh", "h", "l", "ll", "z") + one("d", "i", "o", "u", "x", "X")
		} else {
			format, cast = format+one("f", "F", "e", "E", "g", "G", "a", "A"), "real"
			value := []float64{reals[random.IntN(len(reals))], random.NormFloat64() * 1e3}[random.IntN(2)]
			bits = math.Float64bits(value) ^ bits<<63
		}
		fmt.Fprintf(&calls, "printf(%q, %s(%#xull));\n", format+"\n", cast, bits)
		formats, got = append(formats, format), append(got, printed(format, bits))
	}
	folder := t.TempDir()
	program := filepath.Join(folder, "printer")
	testenv.Run(t, "", "gcc", "-w", "-o", program, testenv.WriteFile(t, folder, "printer.c", `#include <stdio.h>
		static double real(unsigned long long bits) { return *(double *)&bits; }
		int main(void) {`+calls.String()+"}"))
	want := strings.Split(string(testenv.Run(t, "", program)), "\n")
	for i := range got {
		require.Equal(t, want[i], got[i], formats[i])
	}
}

func TestStarsStringsAndMissingArguments(t *testing.T) {
	const hello = 'h' | 'e'<<8 | 'l'<<16 | 'l'<<24 | 'o'<<32
	assert.Equal(t, "[  hel] [7   ] 100% x (nil) 0x10 %d %y", printed("[%*.*s] [%*d] 100%% %c %p %p %d %y", 5, 3, hello, 1<<32-4, 7, 'x', 0, 16))
}
