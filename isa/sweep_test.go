package isa

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/isa/internal/llvmmc"
	"github.com/wavejit/wavejit/isa/internal/table"
)

var (
	sweepRounds  = flag.Int("sweep.rounds", 1, "how many times the sweep tries each encoding")
	sweepVerbose = flag.Bool("sweep.verbose", false, "list the disagreements that the assembler excuses")
	sweepSeed    = flag.Uint64("sweep.seed", 1, "the seed of the sweep")
)

func forEachDecoder(t *testing.T, test func(*testing.T, *Decoder)) {
	for _, target := range Targets() {
		for _, waveSize := range target.WaveSizes() {
			d, err := NewDecoder(target, waveSize)
			require.NoError(t, err)
			t.Run(fmt.Sprintf("%s_wave%d", target, waveSize), func(t *testing.T) { test(t, d) })
		}
	}
}

func toolFor(tb testing.TB, d *Decoder) llvmmc.Tool {
	testenv.Tool(tb, llvmmc.Program)
	return llvmmc.Tool{CPU: d.target.Name, Generation: int(d.target.Generation), WaveSize: d.waveSize}
}

// sweepCases returns, for each encoding, a valid instruction and one with a few bits flipped, which
// need not be valid. For each opcode number, known or not, it adds instructions with sparse random bits.
func sweepCases(d, encodings *Decoder, random *rand.Rand) (cases [][]byte) {
	add := func(w table.Words, words int) {
		if in, err := d.Decode(w.Bytes(table.MaxWords)); err == nil {
			words = int(in.Size) / 4
		}
		cases = append(cases, w.Bytes(words))
	}
	for key := range encodings.opcodes {
		for _, f := range encodings.forms(key) {
			w := f.Random(random, 256)
			add(w, f.Words)
			for range 1 + random.IntN(3) {
				bit := table.Span(random.IntN(32*f.Words), 1)
				bit.Set(&w, bit.Get(&w)^1)
			}
			add(w, f.Words)
		}
		format, opcode := encodings.set.Opcode(key)
		w, mask := format.Encode(opcode)
		for i := range 2 {
			w[i] |= random.Uint64() & random.Uint64() & random.Uint64() &^ mask[i]
		}
		add(w, 2)
	}
	return cases
}

// disassemble asks llvm-mc, and for gfx12 asks again, with 16-bit register halves, about what it refuses.
func disassemble(t *testing.T, tool llvmmc.Tool, cases [][]byte) []llvmmc.Result {
	results, err := tool.Disassemble(t.Context(), cases)
	require.NoError(t, err)
	if tool.Generation != int(GFX12) {
		return results
	}
	var refused [][]byte
	var places []int
	for i, r := range results {
		if r.Text == "" || strings.Contains(r.Text, "/*") {
			refused, places = append(refused, cases[i]), append(places, i)
		}
	}
	tool.True16 = true
	again, err := tool.Disassemble(t.Context(), refused)
	require.NoError(t, err)
	for i, r := range again {
		results[places[i]] = r
	}
	return results
}

// misread spots two kinds of valid instruction that the disassembler gets wrong. It takes the constant
// of v_fmamk and the like for a source code if it is the number of one, and it lacks sc1 for some
// atomics on AGPRs.
func misread(in *Inst) bool {
	literal := in.words.Word(min(in.form.Words, table.MaxWords))
	return namesConstant.MatchString(in.Mnemonic()) && literal >= table.CodeZero && literal <= table.CodeLiteral ||
		in.Op == Atomic && in.Mem.Type == F64 && in.Src[0].Reg >= AGPR0 && strings.HasSuffix(in.String(), " sc1")
}

var namesConstant = regexp.MustCompile(`(mad|fma)[am]k`)

// disagreement is a case for which the decoder's text is not the disassembler's.
type disagreement struct {
	code      []byte
	got, want string // empty for a refusal
}

// TestSweep holds the decoder against llvm-mc. They may differ only where llvm-mc contradicts itself:
// where its text does not assemble back to the same bytes.
func TestSweep(t *testing.T) {
	swept := map[string]bool{}
	forEachDecoder(t, func(t *testing.T, d *Decoder) {
		tool, random := toolFor(t, d), rand.New(rand.NewPCG(*sweepSeed, uint64(d.target.Machine)))
		var cases [][]byte
		for range *sweepRounds {
			cases = append(cases, sweepCases(d, d, random)...)
			if d.spelling != nil {
				cases = append(cases, sweepCases(d, d.spelling(), random)...)
			}
		}
		if column := table.Column(d.target.table, d.waveSize, false); swept[column] && *sweepRounds == 1 {
			cases = slices.DeleteFunc(cases, func([]byte) bool { return random.IntN(20) != 0 })
		} else {
			swept[column] = true
		}
		results := disassemble(t, tool, cases)

		var different []disagreement
		agreed := 0
		for i, want := range results {
			in, err := d.Decode(cases[i])
			switch {
			case want.Crashed, err == nil && misread(&in):
			case err == nil && in.String() == want.Text && int(in.Size) == 4*want.Words:
				agreed++
			case err == nil:
				different = append(different, disagreement{cases[i], in.String(), want.Text})
			case want.Text != "" && !strings.Contains(want.Text, "/*"):
				different = append(different, disagreement{code: cases[i], want: want.Text})
			}
		}
		t.Logf("%d cases: %d print alike, %d differ, and both refuse the rest", len(cases), agreed, len(different))
		assert.Greater(t, agreed, len(cases)/5)
		judge(t, tool, different)
	})
}

// judge lets the assembler settle disagreements. It has no say on image instructions whose
// registers do not suit their modifiers, since it takes no spelling of those.
func judge(t *testing.T, tool llvmmc.Tool, cases []disagreement) {
	var lines []string
	for _, c := range cases {
		lines = append(lines, cmp.Or(c.got, "refused"), cmp.Or(c.want, "refused"))
	}
	codes, err := tool.Assemble(t.Context(), lines)
	require.NoError(t, err)
	if tool.Generation == int(GFX12) {
		tool.True16 = true
		withHalves, err := tool.Assemble(t.Context(), lines)
		require.NoError(t, err)
		for i := range codes {
			if codes[i] == nil {
				codes[i] = withHalves[i]
			}
		}
	}
	for i, c := range cases {
		ours, theirs := codes[2*i], codes[2*i+1]
		if theirs != nil && bytes.HasPrefix(c.code, theirs) || c.got != "" && !strings.HasPrefix(c.got, "image_") && !sameInstruction(t, tool, c, ours) {
			t.Errorf("%x\n got: %s\nwant: %s", c.code, c.got, c.want)
		} else if *sweepVerbose {
			t.Logf("%x\n got: %s\nwant: %s", c.code, c.got, c.want)
		}
	}
}

// sameInstruction reports whether assembled is the case's code, but for bits that nothing reads.
func sameInstruction(t *testing.T, tool llvmmc.Tool, c disagreement, assembled []byte) bool {
	target, err := LookupTarget(tool.CPU)
	require.NoError(t, err)
	d, err := NewDecoder(target, tool.WaveSize)
	require.NoError(t, err)
	in, err := d.Decode(assembled)
	return err == nil && in.String() == c.got
}
