package array

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

func typeNamed(t *testing.T, name string) Type {
	t.Helper()
	parsed, err := ParseType(name)
	require.NoError(t, err)
	return parsed
}

func TestEncode(t *testing.T) {
	for _, c := range []struct {
		name string
		n    Number
		want uint64
	}{
		{"f16", 65504.0, 0x7BFF}, {"f16", 65520.0, 0x7C00}, {"f16", 0x1p-24, 1}, {"f16", int64(-2), 0xC000},
		{"f16", 1 + 0x1p-11, 0x3C00}, {"f16", 1 + 0x1p-11 + 0x1p-40, 0x3C01}, {"f16", 1e300, 0x7C00},
		{"bf16", 1 + 0x1p-8, 0x3F80}, {"bf16", 1 + 0x1p-8 + 0x1p-40, 0x3F81}, {"bf16", math.Inf(-1), 0xFF80},
		{"u64", uint64(math.MaxUint64), math.MaxUint64}, {"u8", 255.0, 255}, {"i8", int64(-128), 1<<64 - 128},
	} {
		bits, err := typeNamed(t, c.name).Encode(c.n)
		require.NoError(t, err)
		assert.Equal(t, c.want, bits, "%v as %s", c.n, c.name)
	}
	for name, n := range map[string]Number{
		"u8": int64(256), "i8": int64(128), "u64": int64(-1), "i64": uint64(1 << 63), "i32": 1.5, "u32": math.NaN(),
	} {
		_, err := typeNamed(t, name).Encode(n)
		assert.Error(t, err, name)
	}
}

func TestEveryFormThatNumPyWrites(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, `
import itertools, sys, numpy as np
types = "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
for i, (t, end, order, version) in enumerate(itertools.product(types, "<>", "CF", (1, 2, 3))):
    with open(f"{sys.argv[1]}/{i}.npy", "wb") as f:
        np.lib.format.write_array(f, np.arange(24).reshape(2, 3, 4).astype(end + t, order=order), (version, 0))
`, "/usr/bin/python3", "-", folder)
	paths, err := filepath.Glob(folder + "/*.npy")
	require.NoError(t, err)
	require.Len(t, paths, 132)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		a, err := ParseNPY(data)
		require.NoError(t, err, path)
		require.Equal(t, []int{2, 3, 4}, a.Shape)
		for i := range 24 {
			require.EqualValues(t, i, ToFloat(a.At(i)), path)
		}
		var saved bytes.Buffer
		require.NoError(t, a.WriteNPY(&saved))
		require.NoError(t, os.WriteFile(path, saved.Bytes(), 0o600))
	}
	output := testenv.Run(t, `
import glob, sys, numpy as np
print(sum(np.array_equal(np.load(p), np.arange(24).reshape(2, 3, 4)) for p in glob.glob(sys.argv[1] + "/*.npy")))
`, "/usr/bin/python3", "-", folder)
	assert.Equal(t, "132\n", string(output))
}

func FuzzParseNPY(f *testing.F) {
	var file bytes.Buffer
	require.NoError(f, Array{Type: Type{Float, 4}, Shape: []int{2, 3}, Data: make([]byte, 24)}.WriteNPY(&file))
	for i := range file.Len() {
		f.Add(file.Bytes()[:i])
		f.Add(slices.Concat(file.Bytes()[:i], []byte("9"), file.Bytes()[i+1:]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := ParseNPY(slices.Clone(data)); err == nil {
			count, _ := Count(a.Shape, len(data))
			assert.Equal(t, count, a.Len())
		}
	})
}
