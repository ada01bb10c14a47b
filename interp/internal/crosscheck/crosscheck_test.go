package crosscheck

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first program")
	programs   = flag.Uint64("programs", 2, "how many programs to try")
	statements = flag.Int("statements", 24, "the length of a program")
	keep       = flag.String("keep", "", "a folder for the source and the code of each build that fails")
)

const kernel = `
@lds = internal addrspace(3) global [%[1]d x [%[2]d x i8]] undef, align 16
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
define amdgpu_kernel void @k(ptr addrspace(4) %%in, ptr addrspace(1) %%out, ptr addrspace(1) %%memory) "amdgpu-flat-work-group-size"="1,128" {
	%%local = call i32 @llvm.amdgcn.workitem.id.x()
	%%group = call i32 @llvm.amdgcn.workgroup.id.x()
	%%first = mul i32 %%group, %[1]d
	%%id = add i32 %%first, %%local
	%%own = getelementptr [%[2]d x i8], ptr addrspace(3) @lds, i32 %%local
	call void @item(i32 %%id, i32 %%group, ptr addrspace(4) %%in, ptr addrspace(1) %%out, ptr addrspace(1) %%memory, ptr addrspace(3) %%own)
	ret void
}`

// hostMain runs the work-items one after another, from standard input to standard output.
const hostMain = `
#include <stdio.h>
#include <string.h>
static _Alignas(64) char in[%[1]d], out[%[2]d], memory[%[3]d * %[5]d], lds[%[5]d];
void item(int id, int group, char *in, char *out, char *memory, char *lds);
__bf16 __truncsfbf2(float x) { // not every libgcc has it
	unsigned bits;
	__bf16 rounded;
	memcpy(&bits, &x, 4);
	bits = x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
	memcpy(&rounded, &bits, 2);
	return rounded;
}
int main(void) {
	if (!fread(in, sizeof in, 1, stdin)) return 1;
	for (int id = 0; id < %[3]d; id++) item(id, id / %[4]d, in, out, memory, lds);
	return !fwrite(out, sizeof out, 1, stdout);
}`

var gpuOnly = regexp.MustCompile(`,? addrspace\(\d\)| syncscope\("\w+"\)| alwaysinline`)

func (p program) outputBytes() int { return len(p.results) * items * slotBytes }

func (p program) runOnHost(t *testing.T) []byte {
	folder := t.TempDir()
	module := strings.NewReplacer("addrspacecast", "bitcast", "internal void @item", "void @item").Replace(gpuOnly.ReplaceAllString(p.module, ""))
	main := fmt.Sprintf(hostMain, len(p.input), p.outputBytes(), items, groupSize, ownBytes)
	executable := filepath.Join(folder, "host")
	testenv.Run(t, "", "clang-22", "-w", testenv.WriteFile(t, folder, "item.ll", module), testenv.WriteFile(t, folder, "main.c", main), "-lm", "-o", executable)
	return testenv.Run(t, string(p.input), executable)
}

// build is one way to compile a program.
type build struct {
	gpu, clang string
	options    []string
}

// builds has one for each target, whose options go round with the seed.
func builds(seed uint64, old bool) (all []build) {
	for i, gpu := range []string{"r9nano", "mi25", "mi50", "mi100", "mi210", "rx6900xt", "mi300a", "mi355x", "rx7900xtx", "rx9070xt"} {
		turn := int(seed) + i
		b := build{gpu, "clang-22", []string{[]string{"-O2", "-O1", "-O3", "-O0", "-O2"}[turn%5]}}
		if old && i < 6 {
			b.clang = "clang-15"
		}
		if strings.HasPrefix(gpu, "rx") && turn%3 == 0 {
			b.options = append(b.options, "-mwavefrontsize64")
		}
		if i >= 8 {
			b.options = append(b.options, "-Xclang", "-target-feature", "-Xclang", []string{"+real-true16", "-real-true16"}[turn/2%2])
		}
		all = append(all, b)
	}
	return all
}

func (b build) compile(t *testing.T, p program) []byte {
	description, err := timing.Load(b.gpu)
	require.NoError(t, err)
	source, path := p.module+fmt.Sprintf(kernel, groupSize, ownBytes), filepath.Join(t.TempDir(), "code")
	args := append([]string{"-target", "amdgcn-amd-amdhsa", "-mcpu=" + description.Target, "-nogpulib", "-w", "-fno-crash-diagnostics", "-o", path}, b.options...)
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, b.clang), append(args, "-x", "ir", "-")...)
	cmd.Stdin, cmd.Env = strings.NewReader(source), append(os.Environ(), "LLVM_DISABLE_SYMBOLIZATION=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%.600s", output)
	code, err := os.ReadFile(path)
	require.NoError(t, err)
	t.Cleanup(func() {
		if name := strings.ReplaceAll(t.Name(), "/", "-"); t.Failed() && *keep != "" {
			testenv.WriteFile(t, *keep, name+".ll", source)
			testenv.WriteFile(t, *keep, name+".hsaco", code)
		}
	})
	return code
}

func (p program) runOnGPU(t *testing.T, options runtime.Options, code []byte) []byte {
	gpu, err := runtime.Open(options)
	require.NoError(t, err)
	defer func() { require.NoError(t, gpu.Close()) }()
	module, err := gpu.Load(code)
	require.NoError(t, err)
	k, err := module.Kernel("k")
	require.NoError(t, err)
	var buffers []any
	for _, contents := range [][]byte{p.input, make([]byte, p.outputBytes()), make([]byte, items*ownBytes)} {
		buffer, err := runtime.Upload(gpu, contents)
		require.NoError(t, err)
		buffers = append(buffers, buffer)
	}
	_, err = gpu.Launch(t.Context(), k, runtime.Launch{Grid: []int{items}, Group: []int{groupSize}, Args: buffers})
	require.NoError(t, err)
	return bytes.Clone(buffers[1].(*runtime.Buffer).Bytes())
}

func (e element) same(a, b []byte) bool {
	isNaN := func(bits []byte) bool {
		return math.IsNaN(e.decode(binary.LittleEndian.Uint64(append(bytes.Clone(bits), make([]byte, 8)...))))
	}
	return bytes.Equal(a, b) || e.format != nil && isNaN(a) && isNaN(b)
}

// requireSame shows the first result that differs, with the lines that compute it.
func (p program) requireSame(t *testing.T, engine string, want, got []byte) {
	for i, r := range p.results {
		for id := range items {
			for k := range r.count {
				size := r.bits / 8
				at := (i*items+id)*slotBytes + k*size
				if !r.same(want[at:at+size], got[at:at+size]) {
					t.Fatalf("engine %q, result %d, work-item %d, element %d: got bytes %x, want %x\n%s",
						engine, i, id, k, got[at:at+size], want[at:at+size], strings.Join(p.lines[r.from:r.to], "\n"))
				}
			}
		}
	}
}

func TestRandomProgramsAgreeWithTheHost(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			old := seed%4 == 2
			p := generate(seed, *statements, old)
			want := p.runOnHost(t)
			for _, b := range builds(seed, old) {
				t.Run(b.gpu, func(t *testing.T) {
					t.Log(b.clang, b.options)
					code := b.compile(t, p)
					for _, engine := range []string{"interp", ""} {
						p.requireSame(t, engine, want, p.runOnGPU(t, runtime.Options{GPU: b.gpu, Engine: engine, Timing: "off"}, code))
					}
				})
			}
		})
	}
}
