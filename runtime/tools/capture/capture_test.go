package capture

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/machine"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

// chase adds up a list whose nodes are a pointer and a value, and counts its calls in a variable.
const chase = `
	global long calls;
	kernel void chase(global long *head) {
		long sum = ++calls;
		for (global long *node = (global long *)head[0]; node; node = (global long *)node[0]) sum += node[1];
		head[1] = sum;
	}`

// capturing has program use a GPU, and returns the path of the capture.
func capturing(t testing.TB, options runtime.Options, program func(s *device.System, launch func(head uint64))) string {
	path := filepath.Join(t.TempDir(), "capture")
	recorder, err := Record(path, &options)
	require.NoError(t, err)
	defer recorder.Close()
	s, err := machine.Open(options)
	require.NoError(t, err)
	object, err := loader.Parse(testenv.OpenCL(t, "gfx942", chase, "-cl-std=CL2.0"))
	require.NoError(t, err)
	module, err := s.Devices[0].Load(object)
	require.NoError(t, err)
	q, err := s.Devices[0].NewQueue()
	require.NoError(t, err)
	program(s, func(head uint64) {
		one := [3]uint32{1, 1, 1}
		_, err := q.Launch(t.Context(), &device.Launch{
			Kernel: module.Kernels[0], Dims: 1, Grid: one, Group: one, Args: []device.Arg{{Value: binary.LittleEndian.AppendUint64(nil, head)}},
		})
		require.NoError(t, err)
	})
	require.NoError(t, s.Close())
	_, err = recorder.Finish()
	require.NoError(t, err)
	return path
}

func replay(ctx context.Context, path string) (replayed []Replayed, err error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = file.Replay(ctx, runtime.Options{Timing: "off"}, func(r Replayed) { replayed = append(replayed, r) })
	return replayed, err
}

func onHost(s *device.System) func(uint64) (uint64, error) {
	return func(size uint64) (uint64, error) { return s.AllocBuffer(size, &device.Buffer{}) }
}

func node(t testing.TB, alloc func(uint64) (uint64, error), size, next, value uint64) uint64 {
	addr, err := alloc(size)
	require.NoError(t, err)
	binary.LittleEndian.PutUint64(interp.HostBytes(addr, 8), next)
	binary.LittleEndian.PutUint64(interp.HostBytes(addr+8, 8), value)
	return addr
}

func TestPointersThroughEveryKindOfMemory(t *testing.T) {
	const size = 1 << 16
	place := uint64(0x3000_0000_0000)
	own, err := unix.MmapPtr(-1, 0, *(*unsafe.Pointer)(unsafe.Pointer(&place)), size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	path := capturing(t, runtime.Options{Timing: "off"}, func(s *device.System, launch func(uint64)) {
		lend := func(size uint64) (uint64, error) {
			s.MapHost(uint64(uintptr(own))+24, size)
			return uint64(uintptr(own)) + 24, nil
		}
		last := node(t, onHost(s), 16, 0, 1000)
		head := node(t, s.Devices[0].Alloc, 3<<20, node(t, lend, 5000, last, 100), 0)
		launch(head)
		assert.EqualValues(t, 1101, binary.LittleEndian.Uint64(interp.HostBytes(head+8, 8)))

		require.NoError(t, s.Free(last))
		require.Equal(t, last, node(t, onHost(s), 32, 0, 2000), "another buffer takes the old one's place")
		launch(head)
	})
	_, err = replay(t.Context(), path)
	require.ErrorContains(t, err, "the addresses are in use")
	require.NoError(t, unix.MunmapPtr(own, size))

	for range 2 {
		replayed, err := replay(t.Context(), path)
		require.NoError(t, err)
		require.Len(t, replayed, 2)
		assert.Empty(t, slices.Concat(replayed[0].Differences, replayed[1].Differences))
	}
}

func TestOnlyDistinctReachablePagesAreStored(t *testing.T) {
	const megabyte = 1 << 20
	path := capturing(t, runtime.Options{Timing: "off", ROI: []string{"dispatch=20-29"}}, func(s *device.System, launch func(uint64)) {
		for i, alloc := range []func(uint64) (uint64, error){s.Devices[0].Alloc, s.Devices[0].Alloc, onHost(s)} {
			_, _ = rand.NewChaCha8([32]byte{byte(i / 2)}).Read(interp.HostBytes(node(t, alloc, megabyte, 0, 0), megabyte))
		}
		head := node(t, s.Devices[0].Alloc, 64*megabyte, 0, 0)
		for range 40 {
			launch(head)
		}
	})
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.InEpsilon(t, megabyte, info.Size(), 0.05)
	replayed, err := replay(t.Context(), path)
	require.NoError(t, err)
	require.Len(t, replayed, 10)
	assert.Equal(t, 20, replayed[0].Index)
	assert.Empty(t, replayed[0].Differences)
}

// FuzzReplay changes the entry of a dispatch, and gives the file a true checksum.
func FuzzReplay(f *testing.F) {
	path := capturing(f, runtime.Options{Timing: "off"}, func(s *device.System, launch func(uint64)) {
		launch(node(f, s.Devices[0].Alloc, 16, node(f, onHost(s), 16, 0, 1), 0))
	})
	data, err := os.ReadFile(path)
	require.NoError(f, err)
	source := bytes.NewReader(data[headerSize : len(data)-sha256.Size])
	var (
		contents []stream
		entries  []snapshot.Entry
	)
	require.NoError(f, snapshot.ReadEntry(source, &contents))
	require.NoError(f, eachEntry(source, func(e snapshot.Entry) error { entries = append(entries, e); return nil }))
	plain, err := msgpack.Marshal(entries[len(entries)-1])
	require.NoError(f, err)
	f.Add([]byte("\x81\xa8dispatch\x81\xa5after\x81\xa5added\xdd\xff\xff\xff\xff")) // four billion regions
	random := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		damaged := slices.Clone(plain)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		f.Add(damaged)
	}

	f.Fuzz(func(t *testing.T, last []byte) {
		var body bytes.Buffer
		for _, e := range entries[:len(entries)-1] {
			require.NoError(t, snapshot.WriteEntry(&body, e))
		}
		require.NoError(t, snapshot.WriteEntry(&body, msgpack.RawMessage(last)))
		contents[0].Size = int64(body.Len())
		file := bytes.NewBuffer(slices.Clone(data[:headerSize]))
		require.NoError(t, snapshot.WriteEntry(file, contents))
		file.Write(body.Bytes())
		digest := sha256.Sum256(file.Bytes())

		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond) // The grid may be huge.
		defer cancel()
		if _, err := replay(ctx, testenv.WriteFile(t, t.TempDir(), "capture", append(file.Bytes(), digest[:]...))); err != nil {
			assert.NotContains(t, err.Error(), "\n")
		}
	})
}
