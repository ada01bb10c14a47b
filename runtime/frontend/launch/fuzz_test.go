package launch_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/frontend/launch"
)

const fuzzedKernel = `
	typedef struct { char tag; global float *data; } Span;
	kernel void k(global float *y, Span s, float4 v, local float *tile, ulong n) { *tile = v.y + s.tag + n; *y = *tile; }`

const fuzzedFile = `code = "k.hsaco"
[buffers]
x = { type = "bf16", shape = [2, 3], fill = "random", save = "x.npy" }
z = { file = "raw", type = "i16", expect = [1, -1] }
[buffers.y]
type = "f32"
values = [[1.5], [nan]]
expect = [9, nan]
tolerance = 1e-6
[[launch]]
kernel = "k"
grid = [1, 1]
group = 1
repeat = 2
args = ["y", [{ i8 = 3 }, { buffer = "x", offset = 1 }], [1, 2, 3, 4], { local = 4 }, 4]
`

func run(ctx context.Context, path string, gpu *runtime.GPU) error {
	file, err := launch.Read(path)
	if err != nil {
		return err
	}
	job, err := file.Prepare(ctx, gpu, io.Discard)
	if err != nil {
		return err
	}
	if err := job.Run(ctx, func(runtime.Dispatch) {}); err != nil {
		return err
	}
	_, err = job.Check()
	return err
}

// FuzzLaunchFile runs whatever it can read, on a GPU whose memory is quick to fill.
func FuzzLaunchFile(f *testing.F) {
	folder := f.TempDir()
	testenv.WriteFile(f, folder, "k.hsaco", testenv.OpenCL(f, "gfx942", fuzzedKernel))
	testenv.WriteFile(f, folder, "raw", "\x01\x00\xff\xff")
	f.Add(fuzzedFile)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\`) {
			t.Skip("it may name a file outside the folder")
		}
		gpu, err := runtime.Open(runtime.Options{Timing: "off", Engine: "interp", Threads: 1, Set: []string{"dram.size=1MiB"}})
		require.NoError(t, err)
		defer gpu.Close()
		limit := 100 * time.Millisecond // The grid may be huge.
		if text == fuzzedFile {
			limit = time.Minute
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		if err := run(ctx, testenv.WriteFile(t, folder, "launch.toml", text), gpu); err != nil {
			assert.NotEqual(t, fuzzedFile, text, err)
		}
	})
}
