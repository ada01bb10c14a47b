package interp_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// usualMode is what compilers ask for: denormals, IEEE and DX10_CLAMP, rounding to nearest.
const usualMode = 0x3f0

const (
	memorySize  = 4096
	ldsSize     = 2048
	scratchSize = 64 // for each lane
)

// hostMemory returns zeroed memory outside Go's heap.
func hostMemory(tb testing.TB, size int) ([]byte, interp.Range) {
	tb.Helper()
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, unix.Munmap(data)) })
	start := uint64(uintptr(unsafe.Pointer(&data[0])))
	return data, interp.Range{Start: start, End: start + uint64(size)}
}

func load(tb testing.TB, target string, lanes int, code []byte) *interp.Program {
	tb.Helper()
	t, err := isa.LookupTarget(target)
	require.NoError(tb, err)
	data, r := hostMemory(tb, len(code))
	copy(data, code)
	return interp.NewProgram(t, lanes, r)
}

// assemble makes a program of each snippet, in which semicolons end lines and s_endpgm is implied.
func assemble(tb testing.TB, target string, lanes int, snippets ...string) []*interp.Program {
	tb.Helper()
	var source strings.Builder
	for i, snippet := range snippets {
		fmt.Fprintf(&source, ".section .snippet%d,\"ax\"\n%s\ns_endpgm\n", i, strings.ReplaceAll(snippet, ";", "\n"))
	}
	features := fmt.Sprint("-mattr=+wavefrontsize", lanes)
	if target >= "gfx11" && target < "gfx13" {
		features += ",+real-true16"
	}
	object := testenv.Build(tb, source.String(), "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu="+target, features, "-filetype=obj")
	file, err := elf.NewFile(bytes.NewReader(object))
	require.NoError(tb, err)
	programs := make([]*interp.Program, len(snippets))
	for i := range programs {
		code, err := file.Section(fmt.Sprint(".snippet", i)).Data()
		require.NoError(tb, err)
		programs[i] = load(tb, target, lanes, code)
	}
	return programs
}

// machine is a workgroup with some memory. It embeds the first wave.
type machine struct {
	*interp.Wave
	program *interp.Program
	memory  []byte
	address uint64 // of memory
}

func newMachine(tb testing.TB, p *interp.Program, waves int) *machine {
	tb.Helper()
	memory, r := hostMemory(tb, memorySize)
	g := &interp.Group{ID: [3]uint32{1, 2, 3}, LDS: make([]byte, ldsSize), Memory: new(interp.Memory)}
	g.Device = new(plainDevice)
	g.Memory.Map(r)
	for i := range waves {
		w := &interp.Wave{Index: i, Group: g, PC: p.Code.Start, Mode: usualMode}
		_, w.Scratch = hostMemory(tb, scratchSize*p.Lanes)
		w.SetPair(isa.EXEC, 1<<p.Lanes-1)
		g.Waves = append(g.Waves, w)
	}
	return &machine{Wave: g.Waves[0], program: p, memory: memory, address: r.Start}
}

// run runs the group from the start of the program to its end.
func (m *machine) run() error {
	for _, w := range m.Group.Waves {
		w.PC, w.Status = m.program.Code.Start, interp.Running
	}
	engine := interp.NewInterpreter(m.program)
	for range 100 {
		if done, err := engine.Run(m.Group, 1<<16); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("the group has not ended: wave 0 is at %#x", m.PC-m.program.Code.Start)
}

func bytesOf(word *uint32) []byte { return (*[4]byte)(unsafe.Pointer(word))[:] }

// plainDevice keeps no time, and ignores messages.
type plainDevice struct{ sync interp.GlobalSync }

func (*plainDevice) Time() (cycles, ticks uint64, kept bool) { return 0, 0, false }
func (*plainDevice) Location(*interp.Wave) interp.Location   { return interp.Location{} }
func (*plainDevice) Message(*interp.Wave, uint32)            {}
func (d *plainDevice) GlobalSync() *interp.GlobalSync        { return &d.sync }
