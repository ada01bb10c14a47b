package loader_test

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
)

var le = binary.LittleEndian

const scale = `
kernel __attribute__((reqd_work_group_size(64, 2, 1)))
void scale(global float *restrict out, constant int *in, char c, double d, local float *tile)
{
    local volatile float fixed[100];
    fixed[get_local_id(0)] = d;
    out[get_global_id(1)] = in[c] * tile[0] + fixed[1];
}`

func parse(t *testing.T, code []byte) *loader.Object {
	t.Helper()
	object, err := loader.Parse(code)
	require.NoError(t, err)
	return object
}

func place(t *testing.T, object *loader.Object, address uint64) []byte {
	t.Helper()
	image := make([]byte, object.ImageSize)
	require.NoError(t, object.Place(image, address, nil))
	return image
}

func symbol(t *testing.T, object *loader.Object, name string) loader.Symbol {
	t.Helper()
	found, ok := object.Symbol(name)
	require.True(t, ok, name)
	return found
}

// everyVersion runs test on one source as each version of code object, linked and relocatable.
func everyVersion(t *testing.T, source string, options []string, test func(*testing.T, *loader.Object, int)) {
	for version := 2; version <= 6; version++ {
		clang := map[bool]string{true: "clang-15", false: "clang-22"}[version < 4]
		for _, form := range []string{"-shared", "-c"} {
			t.Run(fmt.Sprint("v", version, form), func(t *testing.T) {
				all := append([]string{form, fmt.Sprint("-mcode-object-version=", version)}, options...)
				object := parse(t, testenv.OpenCLWith(t, clang, "gfx900", source, all...))
				assert.Equal(t, form == "-c", object.Relocatable)
				test(t, object, version)
			})
		}
	}
}

func TestEveryVersionDescribesTheSameKernel(t *testing.T) {
	everyVersion(t, scale, []string{"-cl-kernel-arg-info", "-g"}, func(t *testing.T, object *loader.Object, version int) {
		assert.Equal(t, version, object.Version)
		assert.Equal(t, "gfx900", object.Target.Processor)
		require.Len(t, object.Kernels, 1)
		k := object.Kernels[0]
		assert.Equal(t, "scale", k.Name)
		assert.Equal(t, [3]int{64, 2, 1}, k.RequiredGroupSize)
		assert.EqualValues(t, 400, k.Descriptor.GroupSegmentSize)
		assert.Equal(t, version == 2, k.Descriptor.Legacy)
		assert.Equal(t, [3]bool{true, true, false}, k.Descriptor.GroupID)
		assert.Equal(t, []loader.Arg{
			{Kind: loader.GlobalBuffer, Offset: 0, Size: 8, Name: "out", TypeName: "float*", AddressSpace: "global", Restrict: true},
			{Kind: loader.GlobalBuffer, Offset: 8, Size: 8, Name: "in", TypeName: "int*", AddressSpace: "constant", Const: true},
			{Kind: loader.ByValue, Offset: 16, Size: 1, Name: "c", TypeName: "char"},
			{Kind: loader.ByValue, Offset: 24, Size: 8, Name: "d", TypeName: "double"},
			{Kind: loader.DynamicSharedPointer, Offset: 32, Size: 4, Name: "tile", TypeName: "float*", AddressSpace: "local", PointeeAlign: 4},
		}, k.ExplicitArgs())

		// The placed descriptor leads to the code, whose last instruction is s_endpgm.
		image := place(t, object, 0x7000_0000_0000)
		placed, err := loader.ParseDescriptor(image[k.DescriptorOffset:], "gfx900")
		require.NoError(t, err)
		assert.Equal(t, k.Descriptor, placed)
		last := k.CodeOffset + k.CodeSize - 4
		assert.EqualValues(t, 0xBF810000, le.Uint32(image[last:]))

		position, ok := object.Position(last)
		require.True(t, ok)
		assert.Contains(t, []int{3, 8}, position.Line)
		lines := map[int]bool{}
		for offset := k.CodeOffset; offset < last; offset += 4 {
			position, _ := object.Position(offset)
			lines[position.Line] = true
		}
		assert.True(t, lines[6] && lines[7], "the statements are on lines 6 and 7: %v", lines)
		_, ok = object.Position(object.ImageSize)
		assert.False(t, ok)
	})
}

func TestVariablesAreRelocated(t *testing.T) {
	const source = `
		#define KEEP __attribute__((used, visibility("protected")))
		KEEP global int table[3] = {5, 6, 7};
		KEEP global int *global second = &table[1];
		KEEP global char zeros[100000];
		kernel void read(global int *out) { *out = *second + zeros[*out]; }`
	everyVersion(t, source, []string{"-cl-std=CL2.0"}, func(t *testing.T, object *loader.Object, _ int) {
		const base = 0x7123_4567_8000
		image := place(t, object, base)
		table := symbol(t, object, "table")
		assert.Equal(t, loader.Symbol{Name: "table", Kind: loader.Variable, Offset: table.Offset, Size: 12, Global: true}, table)
		assert.EqualValues(t, 7, le.Uint32(image[table.Offset+8:]))
		assert.Equal(t, base+table.Offset+4, le.Uint64(image[symbol(t, object, "second").Offset:]))
		assert.Equal(t, make([]byte, 100000), image[symbol(t, object, "zeros").Offset:][:100000])
	})
}

func TestRelocationsOfCode(t *testing.T) {
	object := parse(t, testenv.Assemble(t, "gfx900", `
		.weak optional
		.comm shared, 64
		code:
		s_mov_b32 s0, outside@abs32@lo
		s_mov_b32 s0, outside@abs32@hi
		s_mov_b32 s0, outside@rel32@lo+4
		s_mov_b32 s0, outside@rel32@hi+12
		s_mov_b32 s0, outside@gotpcrel32@lo
		s_mov_b32 s0, optional@abs32@lo
		s_mov_b32 s0, shared@abs32@lo
		s_branch far
		.section .text.far,"ax"
		.globl far
		s_nop 0
		far: s_endpgm`, "-c"))
	assert.Equal(t, []string{"optional", "outside"}, object.Undefined())

	const base, outside uint64 = 0x7000_1000_0000, 0x1234_5678_9ABC
	image := make([]byte, object.ImageSize)
	var undefined *loader.UndefinedError
	require.ErrorAs(t, object.Place(image, base, nil), &undefined)
	assert.Equal(t, "outside", undefined.Name)
	require.NoError(t, object.Place(image, base, func(name string) (uint64, bool) { return outside, name == "outside" }))

	code := symbol(t, object, "code").Offset
	at := func(i uint64) uint64 { return code + 8*i + 4 }
	literal := func(i uint64) uint32 { return le.Uint32(image[at(i):]) }
	assert.EqualValues(t, 0x5678_9ABC, literal(0))
	assert.EqualValues(t, 0x1234, literal(1))
	assert.Equal(t, uint32(outside+4-(base+at(2))), literal(2))
	assert.Equal(t, uint32((outside+12-(base+at(3)))>>32), literal(3))
	assert.Equal(t, outside, le.Uint64(image[at(4)+uint64(literal(4)):]))
	assert.Zero(t, literal(5))
	assert.Equal(t, uint32(base+symbol(t, object, "shared").Offset), literal(6))
	assert.Equal(t, symbol(t, object, "far").Offset, code+60+4*uint64(le.Uint16(image[code+56:])))
}

func TestTargetsAreThoseAskedOfTheAssembler(t *testing.T) {
	ids := []string{"gfx90a:sramecc+:xnack-", "gfx906:sramecc-", "gfx900:xnack+", "gfx700", "gfx1010"}
	for _, target := range isa.Targets() {
		ids = append(ids, target.Name)
	}
	for _, id := range ids {
		processor, features, _ := strings.Cut(id, ":")
		attributes := regexp.MustCompile(`(\w+)([+-]):?`).ReplaceAllString(features, "$2$1,")
		code := testenv.Build(t, "s_endpgm", "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu="+processor, "-mattr="+attributes)
		assert.Equal(t, id, parse(t, code).Target.String())
	}
}

func TestDescriptorFields(t *testing.T) {
	object := parse(t, testenv.Assemble(t, "gfx942", testenv.Kernel("k", "s_endpgm", `
		.amdhsa_next_free_vgpr 41
		.amdhsa_next_free_sgpr 20
		.amdhsa_accum_offset 24
		.amdhsa_group_segment_fixed_size 1
		.amdhsa_private_segment_fixed_size 48
		.amdhsa_kernarg_size 32
		.amdhsa_uses_dynamic_stack 1
		.amdhsa_enable_private_segment 1
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_kernarg_preload_length 2
		.amdhsa_user_sgpr_kernarg_preload_offset 3
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_vgpr_workitem_id 1
		.amdhsa_float_round_mode_32 3
		.amdhsa_float_denorm_mode_32 1
		.amdhsa_ieee_mode 0
		.amdhsa_fp16_overflow 1`)))
	got := object.Kernels[0].Descriptor
	got.EntryOffset, got.Rsrc1, got.Rsrc2, got.Rsrc3 = 0, 0, 0, 0
	assert.Equal(t, loader.Descriptor{
		GroupSegmentSize: 1, PrivateSegmentSize: 48, KernargSize: 32, DynamicStack: true, WaveSize: 64,
		VGPRs: 48, SGPRs: 32, AccumOffset: 24,
		DispatchPtr: true, KernargSegmentPtr: true, PreloadLength: 2, PreloadOffset: 3,
		UserSGPRs: 6, GroupID: [3]bool{true, false, true}, PrivateSegment: true, ItemIDs: 2,
		Mode: 3 | 1<<4 | 3<<6 | 1<<8 | 1<<23,
	}, got)
	assert.False(t, object.Kernels[0].HasMetadata)
}

func TestBlitKernelCountsComeFromItsGranules(t *testing.T) {
	raw := make([]byte, loader.LegacyDescriptorSize)
	raw[0], raw[4], raw[8], raw[10], raw[17] = 1, 1, 1, 8, 1
	le.PutUint32(raw[48:], 2|2<<6)
	for processor, want := range map[string][2]int{"gfx803": {12, 24}, "gfx900": {12, 32}, "gfx90a": {24, 32}, "gfx1030": {12, 128}} {
		d, err := loader.ParseDescriptor(raw, processor)
		require.NoError(t, err)
		assert.True(t, d.Legacy)
		assert.Equal(t, want, [2]int{d.VGPRs, d.SGPRs}, processor)
	}
}

func TestNamelessKernelGetsAName(t *testing.T) {
	code := testenv.OpenCLWith(t, "clang-15", "gfx803", "kernel void nameless() {}", "-mcode-object-version=2")
	code = []byte(strings.ReplaceAll(string(code), "\x00nameless\x00", strings.Repeat("\x00", 10)))
	k := parse(t, code).Kernels[0]
	assert.Equal(t, "kernel_at_0x"+strconv.FormatUint(k.DescriptorOffset, 16), k.Name)
}

func TestPrintfFormats(t *testing.T) {
	const source = `kernel void say(int n, long m) { printf("a:b %d %ld\n", n, m); }`
	object := parse(t, testenv.OpenCL(t, "gfx900", source, "-c"))
	assert.Equal(t, []loader.PrintfFormat{{ID: 1, ArgSizes: []int{4, 8}, Format: "a:b %d %ld\n"}}, object.Printf)
}

func TestKernelsAreFoundByTheirCPlusPlusNames(t *testing.T) {
	const source = `
		#define GLOBAL __attribute__((global))
		namespace app { GLOBAL void fill(float *p, float x, unsigned n) {} }
		template <class... T> GLOBAL void each(T... x) {}
		template GLOBAL void each(int, double);
		template GLOBAL void each(char);`
	objects := []*loader.Object{parse(t, testenv.Build(t, source, "clang-22",
		"-x", "hip", "--offload-arch=gfx942", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc", "-O1", "-"))}
	for name, types := range map[string][]string{
		"app::fill":                            {"float*", "float", "unsigned int"},
		"_ZN3app4fillEPffj":                    {"float*", "float", "unsigned int"},
		"app::fill(float*,float,unsigned int)": {"float*", "float", "unsigned int"},
		"each<int, double>":                    {"int", "double"},
		"each<char>(char)":                     {"char"},
	} {
		_, k, err := loader.FindKernel(objects, name)
		require.NoError(t, err)
		var got []string
		for _, arg := range k.ExplicitArgs() {
			got = append(got, arg.TypeName)
		}
		assert.Equal(t, types, got, name)
	}
	_, _, err := loader.FindKernel(objects, "each")
	assert.ErrorContains(t, err, "ambiguous")
	_, _, err = loader.FindKernel(objects, "absent")
	assert.ErrorContains(t, err, "app::fill(float*, float, unsigned int)")
}

func TestADetachedObjectNeedsNoFile(t *testing.T) {
	for _, options := range [][]string{{"-g"}, {"-g", "-c"}} {
		code := testenv.OpenCL(t, "gfx942", scale, options...)
		kept, detached := parse(t, slices.Clone(code)), parse(t, code)
		detached.Detach()
		clear(code)
		assert.Equal(t, kept.Kernels, detached.Kernels)
		assert.Equal(t, kept.Symbols, detached.Symbols)
		entry := kept.Kernels[0].CodeOffset
		require.NotEmpty(t, kept.Stack(entry))
		assert.Equal(t, kept.Stack(entry), detached.Stack(entry))
	}
}
