// Package llvmmc asks llvm-mc about many instructions at once, for the table generator and for tests.
package llvmmc

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// Program is the release of llvm-mc whose syntax the project follows.
const Program = "llvm-mc-22"

// Pad follows each instruction. It is the literal of one that takes a literal and was given none.
const Pad = 0xbf801234

const (
	padText    = "s_nop 0x1234"
	markerText = "s_nop 0x4321"
	trailer    = "341280bf][214380bf]\n" // Pad, and the marker in a block of its own
	chunkSize  = 20000
)

// Tool runs llvm-mc for one target and wave size.
type Tool struct {
	CPU        string
	Generation int
	WaveSize   int
	True16     bool // asks for 16-bit register halves, which LLVM leaves off for gfx12
}

// Column returns the name of the tool's instruction set in the tables.
func (t Tool) Column() string { return table.Column(t.CPU, t.WaveSize, t.True16) }

// Result is what the disassembler makes of the start of some bytes.
type Result struct {
	Text    string // empty if they are invalid
	Words   int    // the length of the instruction, or zero if it ends short of the bytes given
	Crashed bool   // llvm-mc does not survive them
}

func (t Tool) run(ctx context.Context, input []byte, stderr *bytes.Buffer, args ...string) (string, error) {
	args = append(args, "-triple=amdgcn-amd-amdhsa", "-mcpu="+t.CPU, fmt.Sprintf("-mattr=+wavefrontsize%d", t.WaveSize))
	if t.True16 {
		args = append(args, "-mattr=+real-true16")
	}
	cmd := exec.CommandContext(ctx, Program, args...)
	cmd.Env = append(os.Environ(), "LLVM_DISABLE_SYMBOLIZATION=1")
	cmd.Stdin = bytes.NewReader(input)
	if stderr != nil {
		cmd.Stderr = stderr
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		if exit.Exited() {
			return string(out), nil // some inputs were invalid
		}
		return string(out), errCrashed
	}
	return string(out), err
}

var errCrashed = errors.New(Program + " crashed")

// Disassemble decodes each of the byte strings on its own.
func (t Tool) Disassemble(ctx context.Context, codes [][]byte) ([]Result, error) {
	results := make([]Result, 0, len(codes))
	for size := chunkSize; len(results) < len(codes); {
		chunk := codes[len(results):min(len(results)+size, len(codes))]
		done, err := t.disassembleChunk(ctx, chunk)
		results = append(results, done...)
		switch {
		case err == nil:
			size = min(2*size, chunkSize)
		case !errors.Is(err, errCrashed):
			return nil, err
		case len(chunk) == 1:
			results, size = append(results, Result{Crashed: true}), chunkSize/10
		default:
			// Buffered output is lost in a crash, so the cause is found by narrowing down.
			size = max(min(len(chunk)/4, 64), 1)
		}
	}
	return results, nil
}

func (t Tool) disassembleChunk(ctx context.Context, codes [][]byte) ([]Result, error) {
	var input []byte
	for _, code := range codes {
		input = append(input, '[')
		if !t.knownToCrash(code) {
			input = hex.AppendEncode(input, code)
		}
		input = append(input, trailer...)
	}
	out, err := t.run(ctx, input, nil, "-disassemble", "-hex")
	var results []Result
	var lines []string
	for line := range strings.Lines(out) {
		if line = strings.TrimSpace(line); line != markerText {
			lines = append(lines, line)
			continue
		}
		code := codes[len(results)]
		var r Result
		switch {
		case t.knownToCrash(code):
			r.Crashed = true
		case len(lines) == 1:
			r = Result{Text: lines[0], Words: len(code)/4 + 1}
		case len(lines) == 2 && lines[1] == padText:
			r = Result{Text: lines[0], Words: len(code) / 4}
		case len(lines) > 0:
			r.Text = lines[0]
		}
		results, lines = append(results, r), lines[:0]
	}
	if err == nil && len(results) != len(codes) {
		err = fmt.Errorf("%s answered %d of %d instructions", Program, len(results), len(codes))
	}
	return results, err
}

// knownToCrash spots the invalid encodings that are too common to be found one crash at a time: a
// literal in a 64-bit encoding before gfx10 or in gfx12's barriers, and the reserved SDWA select.
func (t Tool) knownToCrash(code []byte) bool {
	w := table.Load(code)
	anyIs := func(value uint32, n int, starts ...int) bool {
		return slices.ContainsFunc(starts, func(start int) bool { return table.Span(start, n).Get(&w) == value })
	}
	switch first := w.Word(0); {
	case first>>31 == 0 && first&0x1ff == 0xf9 && t.Generation <= 10:
		isCompare := first>>25 == 0b0111110
		return anyIs(7, 3, 48, 56) || !isCompare && anyIs(7, 3, 40)
	case t.Generation >= 10:
		opcode := first >> 8 & 0xff
		return first&0xff8000ff == 0xbe800000|table.CodeLiteral && opcode >= 0x4e && opcode <= 0x52 && t.Generation >= 12
	case first>>26 == 0b110100:
		isCompare := first>>24&3 == 0
		return anyIs(table.CodeLiteral, 9, 32, 41, 50, 96, 105, 114) || isCompare && anyIs(table.CodeLiteral, 8, 0)
	default:
		return (first>>26 == 0b111000 || first>>26 == 0b111010) && anyIs(table.CodeLiteral, 8, 56)
	}
}

var (
	encodingPattern = regexp.MustCompile(`; encoding: \[(.*)\]`)
	markerPattern   = regexp.MustCompile(markerText + `.*`)
	errorPattern    = regexp.MustCompile(`(?m)^<stdin>:(\d+):\d+: error`)
)

// Assemble encodes each line on its own. A line that is refused gives nil.
func (t Tool) Assemble(ctx context.Context, lines []string) ([][]byte, error) {
	var stderr bytes.Buffer
	var source bytes.Buffer
	for _, line := range lines { // some are both refused and encoded, so only markers tell them apart
		fmt.Fprintf(&source, "%s\n%s\n", line, markerText)
	}
	out, err := t.run(ctx, source.Bytes(), &stderr, "-show-encoding")
	if err != nil {
		return nil, err
	}
	refused := map[string]bool{}
	for _, m := range errorPattern.FindAllStringSubmatch(stderr.String(), -1) {
		refused[m[1]] = true
	}
	answers := markerPattern.Split(out, -1)
	if len(answers)-1 != len(lines) {
		return nil, fmt.Errorf("%s answered %d of %d lines", Program, len(answers)-1, len(lines))
	}
	codes := make([][]byte, len(lines))
	for i := range lines {
		encoding := encodingPattern.FindStringSubmatch(answers[i])
		if encoding == nil || refused[strconv.Itoa(2*i+1)] {
			continue
		}
		digits := strings.NewReplacer("0x", "", ",", "").Replace(encoding[1])
		if code, err := hex.DecodeString(digits); err == nil { // a symbol leaves letters in the encoding
			codes[i] = code
		}
	}
	return codes, nil
}
