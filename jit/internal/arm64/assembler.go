// Package arm64 holds the NEON back end, which needs nothing beyond ARMv8.0.
package arm64

import (
	"fmt"
	"sync"

	"github.com/twitchyliquid64/golang-asm/asm/arch"
	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"
)

// assembler wraps golang-asm. Operands are in Arm's order, the destination first.
type assembler struct {
	link        *obj.Link
	first, last *obj.Prog
	err         error
}

// greg is a general register.
type greg int16

const zr greg = a64.REGZERO

// address is a register plus an offset of any size.
type address struct {
	base   greg
	offset int64
}

type label = *obj.Prog

// architecture sets golang-asm up once: its first use fills tables without locking.
var architecture = sync.OnceValue(func() *arch.Arch {
	a := arch.Set("arm64")
	a.Init(obj.Linknew(a.LinkArch))
	return a
})

func newAssembler() *assembler {
	a := &assembler{link: obj.Linknew(architecture().LinkArch)}
	a.link.IsAsm, a.link.DiagFunc = true, a.fail
	a.first = a.label() // golang-asm drops the first instruction
	a.last = a.first
	return a
}

func (a *assembler) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf("arm64 assembly: "+format, args...)
	}
}

func (r greg) arg() obj.Addr { return obj.Addr{Type: obj.TYPE_REG, Reg: int16(r)} }

// field returns the register's number, for a vector instruction.
func (r greg) field() vreg { return vreg(r - a64.REG_R0) }

func (r greg) shifted(kind, count int64) obj.Addr {
	return obj.Addr{Type: obj.TYPE_SHIFT, Offset: kind | int64(r.field())<<16 | count<<10}
}

func at(base greg, offset int32) address { return address{base, int64(offset)} }

func (m address) arg() obj.Addr {
	return obj.Addr{Type: obj.TYPE_MEM, Reg: int16(m.base), Offset: m.offset}
}

// imm returns a constant source. golang-asm would take $0 for x0.
func imm(value int64) obj.Addr {
	if value == 0 {
		return zr.arg()
	}
	return number(value)
}

// number returns a constant where no register could stand.
func number(value int64) obj.Addr { return obj.Addr{Type: obj.TYPE_CONST, Offset: value} }

// label returns a label that bind has yet to place.
func (a *assembler) label() label { return &obj.Prog{Ctxt: a.link, As: obj.ANOP} }

func (a *assembler) bind(l label) label {
	a.last.Link, a.last = l, l
	return l
}

func (a *assembler) here() label { return a.bind(a.label()) }

// emit takes its operands in Go's order.
func (a *assembler) emit(as obj.As, from obj.Addr, middle greg, to obj.Addr) *obj.Prog {
	p := a.here()
	p.As, p.From, p.Reg, p.To = as, from, int16(middle), to
	return p
}

func (a *assembler) op(as obj.As, dst, x greg, y obj.Addr)   { a.emit(as, y, x, dst.arg()) }
func (a *assembler) unary(as obj.As, dst greg, src obj.Addr) { a.emit(as, src, 0, dst.arg()) }
func (a *assembler) cmp(as obj.As, x greg, y obj.Addr)       { a.emit(as, y, x, obj.Addr{}) }
func (a *assembler) set(dst greg, value int64)               { a.unary(a64.AMOVD, dst, imm(value)) }

func (a *assembler) move(dst, src greg) {
	if dst != src {
		a.unary(a64.AMOVD, dst, src.arg())
	}
}

func (a *assembler) add(dst, x greg, value int64) {
	switch {
	case value == 0:
		a.move(dst, x)
	case value < 0:
		a.op(a64.ASUB, dst, x, imm(-value))
	default:
		a.op(a64.AADD, dst, x, imm(value))
	}
}

func (a *assembler) csel(dst, condition, yes, no greg) {
	a.emit(a64.ACSEL, condition.arg(), yes, dst.arg()).RestArgs = []obj.Addr{no.arg()}
}

func (a *assembler) fence() {
	const innerShareable = 0xb
	a.emit(a64.ADMB, number(innerShareable), 0, obj.Addr{})
}

func (a *assembler) branch(as obj.As, from obj.Addr, middle greg, to label) {
	a.emit(as, from, middle, obj.Addr{Type: obj.TYPE_BRANCH}).To.SetTarget(to)
}

func (a *assembler) jump(as obj.As, to label)           { a.branch(as, obj.Addr{}, 0, to) }
func (a *assembler) jumpIf(as obj.As, r greg, to label) { a.branch(as, r.arg(), 0, to) }
func (a *assembler) jumpUnless(r greg, bit int, l label) {
	a.branch(a64.ATBZ, number(int64(bit)), r, l)
}

// jumpTo is a jump, a call or a return to the address in a register.
func (a *assembler) jumpTo(as obj.As, r greg) { a.emit(as, obj.Addr{}, 0, at(r, 0).arg()) }

func (a *assembler) vector(s simd, dst, x, y vreg) {
	a.emit(a64.AWORD, obj.Addr{}, 0, number(int64(s.encode(dst, x, y))))
}

func (a *assembler) vectorUnary(s simd, dst, x vreg) { a.vector(s, dst, x, 0) }

func (a *assembler) vectorMove(dst, src vreg) {
	if dst != src {
		a.vector(vOrr, dst, src, src)
	}
}

// assemble returns the code. After it, a label's Pc is its offset.
func (a *assembler) assemble() ([]byte, error) {
	a.emit(a64.ABRK, obj.Addr{}, 0, obj.Addr{})
	for p := a.first; p != nil && a.err == nil; p = p.Link {
		if p.To.Type == obj.TYPE_BRANCH && p.To.Target().Link == nil {
			a.fail("%v to a label that was never bound", p.As)
		}
	}
	symbol := &obj.LSym{Func: &obj.FuncInfo{Text: a.first}}
	if a.err == nil {
		architecture().Assemble(a.link, symbol, a.link.NewProg)
	}
	return symbol.P[:min(len(symbol.P), int(a.last.Pc)+4)], a.err // without the padding
}

// either returns second if the condition holds, and else first.
func either[T any](condition bool, first, second T) T {
	if condition {
		return second
	}
	return first
}
