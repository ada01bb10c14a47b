// Package x86sim executes the AVX-512 back end's machine code, for tests on hosts that cannot.
//
// It knows only the instructions that the back end emits, by Intel's manual, and panics on any other.
// Memory is the host's. A LOCK prefix does nothing, so tests must not share memory between threads.
package x86sim

import (
	"bytes"
	"encoding/binary"
	"sync"

	"golang.org/x/arch/x86/x86asm"

	"github.com/wavejit/wavejit/interp"
)

type cpu struct {
	generals [16]uint64
	vectors  [32]vector
	masks    [8]uint64
	stack    []uint64

	zero, carry, less bool // less is SF != OF

	pc      uint64
	decoded map[uint64]*inst
}

type inst struct {
	x86asm.Inst
	code []byte
	run  func(*cpu, *inst)
}

var cpus = sync.Pool{New: func() any { return &cpu{decoded: map[uint64]*inst{}} }}

// Call runs the code at an address until it returns. R14 starts out as frame, and the other registers
// hold junk.
func Call(code, frame uint64) {
	c := cpus.Get().(*cpu)
	defer cpus.Put(c)
	for i := range c.vectors {
		copy(c.vectors[i][:], junk)
		c.generals[i%len(c.generals)], c.masks[i%len(c.masks)] = 0xdeadbeefdeadbeef, 0xbeef
	}
	c.generals[14], c.stack = frame, append(c.stack[:0], 0)
	const mostSteps = 1 << 22 // which fuel keeps any test's code well below
	c.pc = code
	for steps := 0; c.pc != 0; steps++ {
		in := c.fetch()
		if steps > mostSteps {
			panic("x86sim: the code does not return, at " + in.String())
		}
		c.pc += uint64(in.Len)
		in.run(c, in)
	}
}

var junk = bytes.Repeat([]byte{0xad}, len(vector{}))

func (c *cpu) fetch() *inst {
	// An address may have been used for other code since.
	if in := c.decoded[c.pc]; in != nil && bytes.Equal(in.code, interp.HostBytes(c.pc, uint64(in.Len))) {
		return in
	}
	const longest = 15
	decoded, err := x86asm.Decode(interp.HostBytes(c.pc, longest), 64)
	if err != nil {
		panic(err)
	}
	if decoded.Op == x86asm.VZEROUPPER {
		decoded.Len = 3 // x86asm counts a ModRM byte that is not there
	}
	in := &inst{Inst: decoded, code: bytes.Clone(interp.HostBytes(c.pc, uint64(decoded.Len)))}
	if in.run = scalarMeaning(in.Op); in.run == nil {
		in.run = vectorMeaning(in)
	}
	if in.run == nil {
		panic("x86sim: no meaning for " + in.String())
	}
	c.decoded[c.pc] = in
	return in
}

// general returns a general or a mask register, and its size in bytes.
func (c *cpu) general(r x86asm.Reg) (*uint64, int) {
	switch {
	case r >= x86asm.K0 && r <= x86asm.K7:
		return &c.masks[r-x86asm.K0], 8
	case r >= x86asm.RAX && r <= x86asm.R15:
		return &c.generals[r-x86asm.RAX], 8
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return &c.generals[r-x86asm.EAX], 4
	case r >= x86asm.AX && r <= x86asm.R15W:
		return &c.generals[r-x86asm.AX], 2
	case r >= x86asm.AL && r <= x86asm.BL:
		return &c.generals[r-x86asm.AL], 1
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return &c.generals[r-x86asm.SPB+4], 1
	default:
		panic("x86sim: no general register " + r.String())
	}
}

// address leaves out a vector index.
func (c *cpu) address(m x86asm.Mem) uint64 {
	address := uint64(int32(m.Disp))
	if m.Base != 0 {
		base, _ := c.general(m.Base)
		address += *base
	}
	if m.Index != 0 && m.Index < x86asm.X0 {
		index, _ := c.general(m.Index)
		address += *index * uint64(m.Scale)
	}
	return address
}

func low(value uint64, size int) uint64   { return value & (1<<(8*size) - 1) }
func signed(value uint64, size int) int64 { return int64(value<<(64-8*size)) >> (64 - 8*size) }

func number(from []byte) uint64 {
	var all [8]byte
	copy(all[:], from)
	return binary.LittleEndian.Uint64(all[:])
}

func putNumber(to []byte, value uint64) {
	var all [8]byte
	binary.LittleEndian.PutUint64(all[:], value)
	copy(to, all[:])
}

// size returns that of an operand in bytes.
func (c *cpu) size(in *inst, operand int) int {
	if r, ok := in.Args[operand].(x86asm.Reg); ok {
		_, size := c.general(r)
		return size
	}
	return in.MemBytes
}

func (c *cpu) get(in *inst, operand int) uint64 {
	switch o := in.Args[operand].(type) {
	case x86asm.Reg:
		r, size := c.general(o)
		return low(*r, size)
	case x86asm.Mem:
		return number(interp.HostBytes(c.address(o), uint64(in.MemBytes)))
	case x86asm.Rel:
		return c.pc + uint64(o)
	default:
		return uint64(o.(x86asm.Imm))
	}
}

func (c *cpu) set(in *inst, operand int, value uint64) {
	if m, ok := in.Args[operand].(x86asm.Mem); ok {
		putNumber(interp.HostBytes(c.address(m), uint64(in.MemBytes)), value)
		return
	}
	r, size := c.general(in.Args[operand].(x86asm.Reg))
	if value = low(value, size); size < 4 {
		value |= *r &^ low(*r, size)
	}
	*r = value
}

func (c *cpu) compare(x, y uint64, size int) {
	x, y = low(x, size), low(y, size)
	c.zero, c.carry, c.less = x == y, x < y, signed(x, size) < signed(y, size)
}

func (c *cpu) pop() uint64 {
	top := c.stack[len(c.stack)-1]
	c.stack = c.stack[:len(c.stack)-1]
	return top
}
