package hostcode_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/examples"
	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/hostcode"
	"github.com/wavejit/wavejit/loader"
)

// list returns the blocks of an object's first kernel, with offsets that count from its start.
func list(t *testing.T, file []byte, processor, host string) (blocks []hostcode.Block) {
	container, err := loader.Open(file)
	require.NoError(t, err)
	objects, err := container.Select(loader.TargetID{Processor: processor})
	require.NoError(t, err)
	target, err := isa.LookupTarget(processor)
	require.NoError(t, err)
	k, section := objects[0].Kernels[0], objects[0].Code[0]
	symbol, ok := objects[0].Symbol(k.Name)
	require.True(t, ok)
	guest := hostcode.Guest{
		Target: target, WaveSize: k.Descriptor.WaveSize, Mode: k.Descriptor.Mode,
		Code: section.Data[k.CodeOffset-section.Offset:], End: int(symbol.Size),
	}
	require.NoError(t, hostcode.List(guest, host, func(b hostcode.Block) error {
		blocks = append(blocks, b)
		return nil
	}))
	return blocks
}

func TestBlocksEndAtBranchesTargetsAndInterpretedInstructions(t *testing.T) {
	code := testenv.Assemble(t, "gfx942", testenv.Kernel("k", `
		s_mov_b32 s0, 4
	.Lloop:
		v_mul_f32 v0, v0, v0
		s_sub_u32 s0, s0, 1
		s_cbranch_scc0 .Lloop
		ds_write_b32 v1, v0
		s_trap 2
		s_endpgm`, ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.amdhsa_accum_offset 4"))
	for _, host := range hostcode.Hosts() {
		var got []string
		blocks := list(t, code, "gfx942", host)
		for _, b := range blocks {
			got = append(got, fmt.Sprint(b.Start, b.End, len(b.Host) > 0))
		}
		require.Equal(t, []string{"0 4 true", "4 16 true", "16 24 true", "24 28 false", "28 32 true"}, got, host)
		assert.Regexp(t, "vmulps|fmul", fmt.Sprint(blocks[1].Host), host)
	}
}

func TestTheExamplesListAsLLVMDecodesThem(t *testing.T) {
	encoding := regexp.MustCompile(`encoding: \[`)
	for _, host := range hostcode.Hosts() {
		var bytes strings.Builder
		count := 0
		for _, name := range examples.Names() {
			code, err := examples.Code(name)
			require.NoError(t, err)
			for _, processor := range []string{"gfx803", "gfx942"} {
				for _, b := range list(t, code, processor, host) {
					for _, in := range b.Host {
						require.NotEqual(t, byte('.'), in.Text[0], "%s, %s, %s: block %#x has % x", host, name, processor, b.Start, in.Bytes)
						fmt.Fprintf(&bytes, "[% #x]\n", in.Bytes) // LLVM fails unless the brackets hold whole instructions
						count++
					}
				}
			}
		}
		args := []string{"--disassemble", "--show-encoding", "-triple=x86_64"}
		if host == "neon" {
			args[2] = "-triple=aarch64"
		}
		decoded := testenv.Run(t, bytes.String(), "llvm-mc-22", args...)
		assert.Greater(t, count, 1000)
		// LLVM gives a lock prefix a line of its own.
		assert.InDelta(t, count, len(encoding.FindAll(decoded, -1)), float64(strings.Count(string(decoded), "lock")), host)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	assert.ErrorContains(t, hostcode.List(hostcode.Guest{}, "sse2", nil), `no back end "sse2"`)
	assert.ErrorContains(t, hostcode.List(hostcode.Guest{End: 4}, "avx512", nil), "not within the code")
}
