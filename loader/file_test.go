package loader_test

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/loader"
)

func hipArgs(targets ...string) []string {
	args := []string{"-x", "hip", "-nogpulib", "-nogpuinc", "-O1", "-fPIC", "-c"}
	for _, target := range targets {
		args = append(args, "--offload-arch="+target)
	}
	return args
}

const hipSource = `struct dim3 { unsigned x, y, z; }; typedef struct S *hipStream_t;
	extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, hipStream_t);
	extern "C" __attribute__((global)) void NAME(int *p) { *p = 1; }`

func compileHIP(t testing.TB, args ...string) []byte {
	t.Helper()
	return testenv.Build(t, "", "clang-22", append(args, testenv.WriteFile(t, t.TempDir(), "unit.hip", hipSource))...)
}

func bundle(t testing.TB, options []string, targets ...string) []byte {
	t.Helper()
	return compileHIP(t, slices.Concat(hipArgs(targets...), options, []string{"--cuda-device-only", "-DNAME=one"})...)
}

func selectTargets(t *testing.T, data []byte, gpu string) ([]string, error) {
	t.Helper()
	file, err := loader.Open(data)
	require.NoError(t, err)
	id, err := loader.ParseTargetID(gpu)
	require.NoError(t, err)
	objects, err := file.Select(id)
	var found []string
	for _, object := range objects {
		found = append(found, object.Kernels[0].Name+" "+object.Target.String())
	}
	return found, err
}

func TestSelectionFollowsProcessorAndFeatures(t *testing.T) {
	data := bundle(t, nil, "gfx9-generic", "gfx906", "gfx90a:xnack+", "gfx90a:xnack-", "gfx908:sramecc+")
	for gpu, want := range map[string]string{
		"gfx900": "gfx9-generic",
		"gfx906": "gfx906",
		"gfx90a": "gfx90a:xnack-",
		"amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+": "gfx90a:xnack+",
		"gfx908": "gfx908:sramecc+",
	} {
		got, err := selectTargets(t, data, gpu)
		require.NoError(t, err)
		assert.Equal(t, []string{"one " + want}, got, gpu)
	}
	_, err := selectTargets(t, data, "gfx908:sramecc-")
	assert.EqualError(t, err, "no code for gfx908:sramecc-: the file has code for gfx9-generic, gfx906, gfx908:sramecc+, gfx90a:xnack+, gfx90a:xnack-")
}

// firstFormat compresses a bundle as LLVM 18 did, with zlib and no total size.
func firstFormat(t *testing.T, plain []byte) []byte {
	sum := md5.Sum(plain)
	data := bytes.NewBuffer(append(le.AppendUint32([]byte("CCOB\x01\x00\x00\x00"), uint32(len(plain))), sum[:8]...))
	w := zlib.NewWriter(data)
	_, err := w.Write(plain)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return data.Bytes()
}

func TestCompressedBundles(t *testing.T) {
	forms := [][]byte{firstFormat(t, bundle(t, nil, "gfx900", "gfx942"))}
	for _, format := range []string{"2", "3"} {
		t.Setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", format)
		forms = append(forms, bundle(t, []string{"--offload-compress"}, "gfx900", "gfx942"))
	}
	for i, data := range forms {
		require.EqualValues(t, i+1, data[4])
		got, err := selectTargets(t, slices.Concat(data, make([]byte, 99), data), "gfx942")
		require.NoError(t, err)
		assert.Equal(t, []string{"one gfx942", "one gfx942"}, got)

		data[[]int{12, 16, 24}[i]] ^= 1
		_, err = loader.Open(data)
		assert.ErrorContains(t, err, "checksum")
	}
}

func TestAStrayMagicNumberStartsNoBundle(t *testing.T) {
	data := firstFormat(t, bundle(t, nil, "gfx942"))
	got, err := selectTargets(t, append(data, "CCOB, then other bytes, as chance would have them"...), "gfx942")
	require.NoError(t, err)
	assert.Equal(t, []string{"one gfx942"}, got)
}

func TestSharedLibraryWithSeveralBundles(t *testing.T) {
	link := []string{"-shared"}
	for _, options := range [][]string{
		append(hipArgs("gfx900", "gfx942"), "-DNAME=first"),
		append(hipArgs("gfx942", "gfx1100"), "-DNAME=second", "--offload-compress"),
		append(hipArgs("gfx900"), "-DNAME=third"),
	} {
		link = append(link, testenv.WriteFile(t, t.TempDir(), "unit.o", compileHIP(t, options...)))
	}
	library := testenv.Build(t, "", "ld.lld-22", link...)
	for gpu, want := range map[string][]string{
		"gfx942": {"first gfx942", "second gfx942"},
		"gfx900": {"first gfx900", "third gfx900"},
	} {
		got, err := selectTargets(t, library, gpu)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	// Listing reads tables alone, so it does not notice that the compressed bundle's checksum is wrong.
	library[bytes.Index(library, []byte("CCOB"))+24] ^= 1
	_, err := loader.Open(library)
	require.ErrorContains(t, err, "checksum")
	targets, err := loader.HostTargets(library)
	require.NoError(t, err)
	assert.Equal(t, []loader.TargetID{{Processor: "gfx900"}, {Processor: "gfx942"}, {Processor: "gfx1100"}}, targets)
}

func TestForeignFilesAreNamed(t *testing.T) {
	self, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	code := testenv.OpenCL(t, "gfx900", scale)
	newer := slices.Clone(code)
	newer[8] = 9
	note := bytes.Index(code, []byte("AMDGPU\x00\x00")) + 8
	nested := slices.Concat(code[:note], bytes.Repeat([]byte{0x91}, 100), code[note+100:])
	bomb := le.AppendUint64(le.AppendUint64([]byte("CCOB\x03\x00\x01\x00"), 32), 1<<40)
	for want, data := range map[string][]byte{
		"empty":                  nil,
		"neither ELF nor":        []byte("hello"),
		"has no HIP fat binary":  self,
		"truncated":              code[:len(code)/2],
		"bitcode":                testenv.OpenCL(t, "gfx900", scale, "-c", "-emit-llvm"),
		"no AMDGPU machine code": bundle(t, []string{"-emit-llvm", "--gpu-bundle-output"}, "gfx900", "gfx906"),
		"version 11":             newer,
		"nested too deeply":      nested,
		"limit of 8 GiB":         append(bomb, make([]byte, 8)...),
	} {
		err := load(data)
		assert.ErrorIs(t, err, loader.ErrFormat, want)
		assert.ErrorContains(t, err, want)
	}
}

// load does everything that can be done with a file.
func load(data []byte) error {
	_, _ = loader.HostTargets(data) // Open reports the same faults.
	file, err := loader.Open(data)
	if err != nil {
		return err
	}
	for _, entry := range file.Entries {
		object, err := loader.Parse(entry.Data)
		if err != nil {
			return err
		}
		for _, k := range object.Kernels {
			k.Names()
			object.Position(k.CodeOffset)
		}
		if object.ImageSize < 1<<24 {
			if err := object.Place(make([]byte, object.ImageSize), 1<<40, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func sampleObjects(t testing.TB) [][]byte {
	return [][]byte{
		testenv.OpenCL(t, "gfx942", scale, "-g"),
		testenv.OpenCL(t, "gfx1100", scale, "-g", "-c", "-O0"),
		testenv.OpenCLWith(t, "clang-15", "gfx803", scale, "-mcode-object-version=2"),
	}
}

func sampleBundles(t testing.TB) [][]byte {
	return [][]byte{
		bundle(t, nil, "gfx900"),
		bundle(t, []string{"--offload-compress"}, "gfx900"),
		compileHIP(t, append(hipArgs("gfx900"), "-DNAME=one")...),
	}
}

func TestDamagedFilesGiveOneLine(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, sample := range append(sampleObjects(t), sampleBundles(t)...) {
		require.NoError(t, load(sample))
		for range 1000 {
			data := slices.Clone(sample)
			for range 1 + random.IntN(8) {
				data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			}
			if random.IntN(8) == 0 {
				data = data[:random.IntN(len(data))]
			}
			if err := load(data); err != nil {
				assert.NotContains(t, err.Error(), "\n")
			}
		}
	}
}

func FuzzCodeObject(f *testing.F) { fuzzFrom(f, sampleObjects(f)) }

func FuzzBundle(f *testing.F) { fuzzFrom(f, sampleBundles(f)) }

func fuzzFrom(f *testing.F, samples [][]byte) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := load(data); err != nil {
			assert.NotContains(t, err.Error(), "\n")
		}
	})
}
