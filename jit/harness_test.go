//go:build linux

package jit

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/internal/testenv"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

var (
	effort = flag.Int("effort", 1, "how many times the usual number of random cases to try")
	seed   = flag.Uint64("seed", 1, "of the random cases")
)

// eager compiles everything at once, and soon runs out of versions. It lets each wave run to its
// barrier, so that races between waves go as they do in the interpreter.
var eager = policy{
	traceLength: 2048, boldVersions: 2, maxVersions: 4, maxBytes: 1 << 30,
	freeCredit: 1 << 40, compileCost: 1, longestTurn: 1 << 20, maxDoubts: 2, strict: true,
}

// unspecialised goes straight to the version that assumes nothing.
var unspecialised = policy{traceLength: 2048, maxBytes: 1 << 30, freeCredit: 1 << 40, compileCost: 1, longestTurn: 1 << 20, strict: true}

const ieeeMode = 0x3f0 // denormals kept, DX10 clamp, IEEE

func newCache(program *interp.Program, h *host, p policy) *Cache {
	return NewModule(program).newCache(h, p)
}

// eachHost runs a test on every back end that this machine has.
func eachHost(t *testing.T, test func(t *testing.T, h *host)) {
	if len(hosts) == 0 {
		t.Skip("this machine has no back end")
	}
	for _, name := range Hosts() {
		h, err := findHost(name)
		require.NoError(t, err)
		t.Run(name, func(t *testing.T) { test(t, h) })
	}
}

type processor struct {
	name  string
	lanes int
}

func (p processor) String() string { return fmt.Sprintf("%s,wave%d", p.name, p.lanes) }

func (p processor) target(t *testing.T) *isa.Target {
	target, err := isa.LookupTarget(p.name)
	require.NoError(t, err)
	return target
}

func (p processor) decoder(t *testing.T) *isa.Decoder {
	d, err := isa.NewDecoder(p.target(t), p.lanes)
	require.NoError(t, err)
	return d
}

// guestBytes returns memory outside Go's heap, at the address hinted if that is free.
func guestBytes(t *testing.T, hint uint64, size int) (interp.Range, []byte) {
	at := unsafe.Pointer(unsafe.SliceData(interp.HostBytes(hint, 0)))
	p, err := unix.MmapPtr(-1, 0, at, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.MunmapPtr(p, uintptr(size))) })
	return interp.Range{Start: uint64(uintptr(p)), End: uint64(uintptr(p)) + uint64(size)}, unsafe.Slice((*byte)(p), size)
}

// assemble returns the machine code of some lines.
func assemble(t *testing.T, p processor, source string) []byte {
	args := []string{"-triple=amdgcn-amd-amdhsa", "-mcpu=" + p.name, "-filetype=obj"}
	if p.lanes == 64 && p.target(t).Generation >= isa.GFX10 {
		args = append(args, "-mattr=+wavefrontsize64")
	}
	object := testenv.WriteFile(t, t.TempDir(), "code.o", testenv.Build(t, source, "llvm-mc-22", args...))
	return testenv.Run(t, "", "llvm-objcopy-22", "-O", "binary", "--only-section=.text", object, "-")
}

// load assembles some lines as a program.
func load(t *testing.T, p processor, source string) *interp.Program {
	code := assemble(t, p, source)
	at, bytes := guestBytes(t, 0, len(code))
	copy(bytes, code)
	return interp.NewProgram(p.target(t), p.lanes, at)
}

func listing(program *interp.Program, pc uint64) string {
	var text strings.Builder
	for {
		block, err := program.Block(pc)
		if err != nil {
			return text.String()
		}
		for i := range block.Insts {
			in := &block.Insts[i]
			if in.Op != isa.SNop {
				fmt.Fprintf(&text, "%x\t%s\n", in.PC-program.Code.Start, in.String())
			}
			if pc += uint64(in.Size); in.Op == isa.SEndpgm {
				return text.String()
			}
		}
	}
}

// newGroup returns a group whose waves are about to run the code at pc, each lane with its number in v0.
func newGroup(program *interp.Program, waves int, memory *interp.Memory) *interp.Group {
	g := &interp.Group{Memory: memory}
	for i := range waves {
		w := &interp.Wave{Group: g, Index: i}
		g.Waves = append(g.Waves, w)
	}
	restart(g, program, program.Code.Start)
	return g
}

func restart(g *interp.Group, program *interp.Program, pc uint64) {
	for i, w := range g.Waves {
		w.PC, w.Mode, w.Status = pc, ieeeMode, interp.Running
		w.SetPair(isa.EXEC, 1<<program.Lanes-1)
		for lane := range program.Lanes {
			w.VGPR[0][lane] = uint32(i*program.Lanes + lane)
		}
	}
}

// tally is the number of times that each instruction ran.
type tally struct {
	byPC     map[uint64]uint64
	compiled uint64
	total    uint64
}

func drain(e interp.Engine) tally {
	c := tally{byPC: map[uint64]uint64{}}
	e.Flush(&interp.Stream{Read: func(b *interp.Batch) {
		for _, s := range b.Counts {
			for i := range s.Insts {
				c.byPC[s.Insts[i].PC] += s.Count
			}
			if c.total += s.Count * uint64(len(s.Insts)); s.Compiled {
				c.compiled += s.Count * uint64(len(s.Insts))
			}
		}
	}})
	return c
}

func finish(e interp.Engine, g *interp.Group) error {
	for range 2 {
		if done, err := e.Run(g, 1<<19); done || err != nil {
			return err
		}
	}
	return errors.New("the group does not end")
}

var edgeValues = []uint32{
	0, 1, 2, 3, 7, 8, 12, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 0x7fff, 0x8000, 0xffff, 0x10000,
	0x7fffff, 0x800000, 0xffffff, 0x1000000, 0x7fffffff, 0x80000000, 0x80000001, 0xfffffffe, 0xffffffff,
	0xffffff80, 0xffffff6b, 0xfffffbce, 1023, 1074, // exponents
	0x7f800000, 0xff800000, 0x7fc00000, 0x7f800001, 0x7f7fffff, 0x80800000, 0x807fffff, 0x3f800000, 0xbf800000, // singles
	0x3f000000, 0x3fc00000, 0x40200000, 0x4b000000, 0x4f000000, 0xcf000000, 0x4f800000, 0x43000000, 0xc2fc0000, 0x7e800001,
	0x7ff00000, 0xfff00000, 0x7ff80000, 0x7fefffff, 0x00100000, 0x000fffff, 0x3ff00000, 0x41e00000, 0xc1e00000, 0x41f00000, // doubles
	0x7c00fc00, 0x7e007c01, 0x3c00bc00, 0x7bff0400, 0x03ff8001, 0x38003e00, // halves
}

func edgeValue(r *rand.Rand) uint32 {
	switch r.IntN(6) {
	case 0:
		return r.Uint32()
	case 1:
		return math.Float32bits(float32(r.NormFloat64() * 30))
	case 2:
		return uint32(math.Float64bits(r.NormFloat64()*30) >> 32)
	default:
		return edgeValues[r.IntN(len(edgeValues))]
	}
}

func randomExec(r *rand.Rand, lanes int) uint64 {
	return (1<<lanes - 1) & [...]uint64{^uint64(0), ^uint64(0), ^uint64(0), r.Uint64(), 1<<r.IntN(lanes) - 1, 1 << r.IntN(lanes)}[r.IntN(6)]
}
