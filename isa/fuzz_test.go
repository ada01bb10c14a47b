package isa

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzDecode checks what Decode promises of any bytes: an error, or an instruction that prints, that
// depends on no byte past its size, and whose operands lie within the register files.
func FuzzDecode(f *testing.F) {
	var all []*Decoder
	for _, name := range []string{"gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1150", "gfx1201"} {
		target, err := LookupTarget(name)
		require.NoError(f, err)
		for _, waveSize := range target.WaveSizes() {
			d, err := NewDecoder(target, waveSize)
			require.NoError(f, err)
			for i, sample := range slices.Collect(d.Samples(nil)) {
				if i%150 == 0 {
					f.Add(uint8(len(all)), sample)
				}
			}
			all = append(all, d)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, code []byte) {
		for d := all[int(which)%len(all)]; len(code) > 0; code = code[min(4, len(code)):] {
			checkDecoding(t, d, code)
		}
	})
}

func checkDecoding(t *testing.T, d *Decoder, code []byte) {
	in, err := d.Decode(code)
	if err != nil {
		require.True(t, errors.Is(err, ErrInvalid) || errors.Is(err, ErrTruncated), err)
		return
	}
	text := in.String()
	require.NotEmpty(t, text)
	require.LessOrEqual(t, int(in.Size), len(code), text)
	require.Less(t, in.Class(), NumClasses, text)
	if alone, err := d.Decode(code[:in.Size]); err != nil || alone != in {
		t.Fatalf("%s depends on the bytes after it: %v", text, err)
	}
	parts := []Inst{in}
	if in.Op == VDual {
		x, y := in.Dual()
		parts = []Inst{x, y}
	}
	for _, part := range parts {
		for p := range placeSOffset + 1 {
			op := part.at(p)
			if end := int(op.Reg) + int(op.Dwords); op.Kind == Scalar && end > ScalarRegs || op.Kind == Vector && end > VectorRegs {
				t.Fatalf("%s has an operand that ends at register %d", text, end)
			}
		}
	}
}
