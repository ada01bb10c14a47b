package x86sim

import (
	"math/bits"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// conditions are named by the ends of the mnemonics that test them.
var conditions = map[string]func(*cpu) bool{
	"E": func(c *cpu) bool { return c.zero }, "NE": func(c *cpu) bool { return !c.zero },
	"L": func(c *cpu) bool { return c.less }, "GE": func(c *cpu) bool { return !c.less },
	"B": func(c *cpu) bool { return c.carry }, "AE": func(c *cpu) bool { return !c.carry },
	"LE": func(c *cpu) bool { return c.less || c.zero }, "G": func(c *cpu) bool { return !c.less && !c.zero },
	"BE": func(c *cpu) bool { return c.carry || c.zero }, "A": func(c *cpu) bool { return !c.carry && !c.zero },
	"MP": func(*cpu) bool { return true },
}

func rotate(x, count uint64, size int) uint64 { return x>>count | x<<(uint64(8*size)-count) }
func wrapped(count uint64, size int) uint64   { return count & uint64(8*size-1) }

// arithmetic gives the result of each instruction from its last two operands, or twice its only source.
var arithmetic = map[x86asm.Op]func(x, y uint64, size int) uint64{
	x86asm.ADD:    func(x, y uint64, _ int) uint64 { return x + y },
	x86asm.IMUL:   func(x, y uint64, _ int) uint64 { return x * y },
	x86asm.AND:    func(x, y uint64, _ int) uint64 { return x & y },
	x86asm.OR:     func(x, y uint64, _ int) uint64 { return x | y },
	x86asm.XOR:    func(x, y uint64, _ int) uint64 { return x ^ y },
	x86asm.NEG:    func(x, _ uint64, _ int) uint64 { return -x },
	x86asm.BLSR:   func(_, y uint64, _ int) uint64 { return y & (y - 1) },
	x86asm.SHL:    func(x, y uint64, size int) uint64 { return x << wrapped(y, size) },
	x86asm.SHLX:   func(x, y uint64, size int) uint64 { return x << wrapped(y, size) },
	x86asm.SHR:    func(x, y uint64, size int) uint64 { return x >> wrapped(y, size) },
	x86asm.SAR:    func(x, y uint64, size int) uint64 { return uint64(signed(x, size) >> wrapped(y, size)) },
	x86asm.ROR:    func(x, y uint64, size int) uint64 { return rotate(x, wrapped(y, size), size) },
	x86asm.RORX:   func(x, y uint64, size int) uint64 { return rotate(x, wrapped(y, size), size) },
	x86asm.POPCNT: func(_, y uint64, _ int) uint64 { return uint64(bits.OnesCount64(y)) },
	x86asm.LZCNT:  func(_, y uint64, size int) uint64 { return uint64(8*size - bits.Len64(y)) },
	x86asm.TZCNT:  func(_, y uint64, size int) uint64 { return uint64(min(bits.TrailingZeros64(y), 8*size)) },
}

var scalarMeanings = map[x86asm.Op]func(c *cpu, in *inst){
	x86asm.MOV:    move,
	x86asm.MOVZX:  move,
	x86asm.MOVSX:  moveSigned,
	x86asm.MOVSXD: moveSigned,
	x86asm.LEA:    func(c *cpu, in *inst) { c.set(in, 0, c.address(in.Args[1].(x86asm.Mem))) },
	x86asm.CMP:    func(c *cpu, in *inst) { c.compare(c.get(in, 0), c.get(in, 1), c.size(in, 0)) },
	x86asm.TEST:   func(c *cpu, in *inst) { c.compare(c.get(in, 0)&c.get(in, 1), 0, c.size(in, 0)) },
	x86asm.SUB: func(c *cpu, in *inst) {
		c.compare(c.get(in, 0), c.get(in, 1), c.size(in, 0))
		c.set(in, 0, c.get(in, 0)-c.get(in, 1))
	},
	x86asm.XADD: func(c *cpu, in *inst) {
		old := c.get(in, 0)
		c.set(in, 0, old+c.get(in, 1))
		c.set(in, 1, old)
	},
	x86asm.CMPXCHG: func(c *cpu, in *inst) {
		old := c.get(in, 0)
		if c.compare(c.generals[0], old, c.size(in, 0)); c.zero {
			c.set(in, 0, c.get(in, 1))
		} else {
			c.generals[0] = old
		}
	},
	x86asm.CALL:       func(c *cpu, in *inst) { c.stack, c.pc = append(c.stack, c.pc), c.get(in, 0) },
	x86asm.RET:        func(c *cpu, _ *inst) { c.pc = c.pop() },
	x86asm.POP:        func(c *cpu, in *inst) { c.set(in, 0, c.pop()) },
	x86asm.PREFETCHT1: func(*cpu, *inst) {},
	x86asm.VZEROUPPER: func(*cpu, *inst) {}, // it only ever comes before the return

	x86asm.KMOVW:    func(c *cpu, in *inst) { c.set(in, 0, low(c.get(in, 1), 2)) },
	x86asm.KNOTW:    func(c *cpu, in *inst) { c.set(in, 0, low(^c.get(in, 1), 2)) },
	x86asm.KANDW:    func(c *cpu, in *inst) { c.set(in, 0, c.get(in, 1)&c.get(in, 2)) },
	x86asm.KORW:     func(c *cpu, in *inst) { c.set(in, 0, c.get(in, 1)|c.get(in, 2)) },
	x86asm.KXORW:    func(c *cpu, in *inst) { c.set(in, 0, c.get(in, 1)^c.get(in, 2)) },
	x86asm.KORTESTW: func(c *cpu, in *inst) { c.compare(c.get(in, 0)|c.get(in, 1), 0, 2) },
}

func move(c *cpu, in *inst)       { c.set(in, 0, c.get(in, 1)) }
func moveSigned(c *cpu, in *inst) { c.set(in, 0, uint64(signed(c.get(in, 1), c.size(in, 1)))) }

func scalarMeaning(op x86asm.Op) func(*cpu, *inst) {
	if f := arithmetic[op]; f != nil {
		return func(c *cpu, in *inst) {
			last := 0
			for in.Args[last+1] != nil {
				last++
			}
			result := f(c.get(in, max(last-1, 0)), c.get(in, last), c.size(in, 0))
			c.compare(result, 0, c.size(in, 0)) // of which the back end only ever uses the zero flag
			c.set(in, 0, result)
		}
	}
	for prefix, act := range conditionals {
		if name, found := strings.CutPrefix(op.String(), prefix); found && conditions[name] != nil {
			holds := conditions[name]
			return func(c *cpu, in *inst) { act(c, in, holds(c)) }
		}
	}
	return scalarMeanings[op]
}

var conditionals = map[string]func(c *cpu, in *inst, holds bool){
	"J": func(c *cpu, in *inst, holds bool) {
		if holds {
			c.pc = c.get(in, 0)
		}
	},
	"SET":  func(c *cpu, in *inst, holds bool) { c.set(in, 0, bit(holds)) },
	"CMOV": func(c *cpu, in *inst, holds bool) { c.set(in, 0, c.get(in, int(bit(holds)))) },
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
