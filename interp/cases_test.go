package interp_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/interp/internal/fp"
	"github.com/wavejit/wavejit/isa"
)

// The files testdata/*.cases hold instructions with the results that the manuals give them.
//
//	@ gfx1100/64 gfx1201         the targets, with their wave sizes, of the cases that follow
//	code | state before | state after
//
// A state is a list of PLACE=VALUE,VALUE,... where further values go to the dwords that follow.
//
//	s4 v4 a4 vcc exec m0 scc mode   a register; v4 is every lane, v4[3] one, v4[0..15] several
//	m+8 lds+8                       the dword at an offset in memory or LDS; m+0[0..63] has one for each lane
//	s4: v4: vcc: m+8:               64 bits
//	fault                           the Kind of the fault that must end the case
//
// A value is a float (1.5, 0x1p-3, inf, nan), two 16-bit floats (1.5h/2.0h, or b for bfloat16), or a
// sum of integers, lane, 4*lane, M (the address of memory), M>>8 and PC (that of the code).
type testCase struct {
	where, target       string
	lanes               int
	code, before, after string
	program             *interp.Program
}

func readCases(t *testing.T) []*testCase {
	t.Helper()
	files, err := filepath.Glob("testdata/*.cases")
	require.NoError(t, err)
	var cases []*testCase
	batches := map[string][]*testCase{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var targets []string
		for i, line := range strings.Split(string(text), "\n") {
			if rest, ok := strings.CutPrefix(line, "@"); ok {
				targets = strings.Fields(rest)
			} else if line != "" && line[0] != '#' {
				fields := strings.Split(line, " |")
				require.Len(t, fields, 3, "%s:%d", file, i+1)
				for _, target := range targets {
					name, size, _ := strings.Cut(target, "/")
					c := &testCase{target: name, lanes: 64, code: fields[0], before: fields[1], after: fields[2]}
					if strings.HasPrefix(name, "gfx1") && size != "64" {
						c.lanes = 32
					}
					c.where = fmt.Sprintf("%s:%d/%s", filepath.Base(file), i+1, target)
					cases, batches[target] = append(cases, c), append(batches[target], c)
				}
			}
		}
	}
	for _, batch := range batches {
		snippets := make([]string, len(batch))
		for i, c := range batch {
			snippets[i] = c.code
		}
		for i, p := range assemble(t, batch[0].target, batch[0].lanes, snippets...) {
			batch[i].program = p
		}
	}
	return cases
}

var (
	assignment = regexp.MustCompile(`^(m0|[a-z]+)\+?(\d*)(:?)(?:\[(\d+)(?:\.\.(\d+))?\])?=(.*)$`)
	floatValue = regexp.MustCompile(`\.|p|inf|nan`)
)

func (m *machine) parseValue(t *testing.T, text string, lane int, wide bool) (value uint64) {
	t.Helper()
	if lo, hi, ok := strings.Cut(text, "/"); ok {
		return m.parseValue(t, lo, lane, false) | m.parseValue(t, hi, lane, false)<<16
	}
	if floatValue.MatchString(text) {
		f, err := strconv.ParseFloat(strings.TrimRight(text, "hb"), 64)
		require.NoError(t, err)
		if narrow := map[byte]*fp.Format{'h': fp.F16, 'b': fp.BF16}[text[len(text)-1]]; narrow != nil {
			return uint64(narrow.Encode(f, fp.Nearest))
		} else if wide {
			return math.Float64bits(f)
		}
		return uint64(math.Float32bits(float32(f)))
	}
	names := map[string]uint64{"lane": uint64(lane), "M": m.address, "M>>8": m.address >> 8, "PC": m.program.Code.Start}
	for term := range strings.SplitSeq(text, "+") {
		product := uint64(1)
		for factor := range strings.SplitSeq(term, "*") {
			v, ok := names[factor]
			if !ok {
				var err error
				v, err = strconv.ParseUint(strings.TrimPrefix(factor, "-"), 0, 64)
				require.NoError(t, err)
			}
			if product *= v; factor[0] == '-' {
				product = -product
			}
		}
		value += product
	}
	return value
}

// dword returns the bytes of dword k of a place.
func (m *machine) dword(t *testing.T, kind string, n, k, lane int) []byte {
	t.Helper()
	named := map[string]int{"s": n, "vcc": isa.VCC, "exec": isa.EXEC, "m0": isa.M0}
	switch reg, ok := named[kind]; {
	case ok:
		return bytesOf(&m.SGPR[reg+k])
	case kind == "v":
		return bytesOf(&m.VGPR[n+k][lane])
	case kind == "a":
		return bytesOf(&m.VGPR[isa.AGPR0+n+k][lane])
	case kind == "m":
		return m.memory[n+4*(k+lane):]
	case kind == "lds":
		return m.Group.LDS[n+4*(k+lane):]
	case kind == "scc":
		return bytesOf(&m.SCC)
	}
	require.Equal(t, "mode", kind)
	return bytesOf(&m.Mode)
}

// eachValue calls visit with each value of a state, and the dwords that hold it.
func (m *machine) eachValue(t *testing.T, state string, visit func(name, text string, value uint64, dwords [][]byte)) {
	t.Helper()
	for _, field := range strings.Fields(state) {
		match := assignment.FindStringSubmatch(field)
		require.NotNil(t, match, field)
		number := func(i int) int {
			return int(m.parseValue(t, "0"+strings.Repeat("+", min(len(match[i]), 1))+match[i], 0, false))
		}
		kind, size, first, last := match[1], 1+len(match[3]), number(4), max(number(4), number(5))
		if match[4] == "" && (kind == "v" || kind == "a") {
			last = m.program.Lanes - 1
		}
		for lane := first; lane <= last && kind != "fault"; lane++ {
			for i, text := range strings.Split(match[6], ",") {
				var dwords [][]byte
				for k := range size {
					dwords = append(dwords, m.dword(t, kind, number(2), i*size+k, lane))
				}
				visit(fmt.Sprintf("%s, value %d, lane %d", field, i, lane), text, m.parseValue(t, text, lane, size == 2), dwords)
			}
		}
	}
}

func (c *testCase) run(t *testing.T) {
	m := newMachine(t, c.program, 1)
	m.eachValue(t, c.before, func(_, _ string, value uint64, dwords [][]byte) {
		for k, b := range dwords {
			binary.LittleEndian.PutUint32(b, uint32(value>>(32*k)))
		}
	})
	err := m.run()
	if _, kind, ok := strings.Cut(c.after, "fault="); ok {
		var fault *interp.Fault
		require.ErrorAs(t, err, &fault, c.code)
		require.Equal(t, kind, strings.ReplaceAll(fault.Kind.String(), " ", "_"), c.code)
	} else {
		require.NoError(t, err, c.code)
	}
	m.eachValue(t, c.after, func(name, text string, want uint64, dwords [][]byte) {
		var got uint64
		for k, b := range dwords {
			got |= uint64(binary.LittleEndian.Uint32(b)) << (32 * k)
		}
		value := math.Float64frombits(got)
		if len(dwords) == 1 {
			want, value = uint64(uint32(want)), float64(math.Float32frombits(uint32(got)))
		}
		if got != want && (text != "nan" || !math.IsNaN(value)) {
			t.Fatalf("%s\n%s: got %#x (%v), want %#x", c.code, name, got, value, want)
		}
	})
}

func TestCases(t *testing.T) {
	var tested [isa.NumOps]bool
	for _, c := range readCases(t) {
		t.Run(c.where, c.run)
		for pc := c.program.Code.Start; pc < c.program.Code.End; {
			block, err := c.program.Block(pc)
			require.NoError(t, err)
			for _, in := range block.Insts {
				tested[in.Op], pc = true, in.PC+uint64(in.Size)
			}
		}
	}
	var untested []string
	for op := range isa.NumOps {
		if !tested[op] && interp.Executes(&isa.Inst{Op: op}) {
			untested = append(untested, op.String())
		}
	}
	assert.Empty(t, strings.Join(untested, " "), "operations without a case")
}
