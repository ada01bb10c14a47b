// Package amd64 holds the x86-64 back ends.
package amd64

import (
	"fmt"
	"math"
	"sync"

	"github.com/twitchyliquid64/golang-asm/asm/arch"
	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"
	"github.com/twitchyliquid64/golang-asm/objabi"

	"github.com/wavejit/wavejit/jit/internal/slab"
)

// assembler wraps golang-asm. Operands are in Intel's order: destination, mask, sources, immediate.
type assembler struct {
	link        *obj.Link
	first, last *obj.Prog
	*storage
	err error
}

// arg is an operand of a host instruction.
type arg struct {
	kind      obj.AddrType
	reg       int16
	index     int16
	scale     int16
	offset    int64
	broadcast bool
	zeroing   bool // of a mask
}

// label is a place in the code.
type label = *obj.Prog

type suffixes struct{ broadcast, zeroing bool }

// amd64 sets golang-asm up once: its first use fills tables without locking.
var amd64 = sync.OnceValues(func() (*arch.Arch, map[suffixes]uint8) {
	a := arch.Set("amd64")
	a.Init(obj.Linknew(a.LinkArch))
	codes := map[suffixes]uint8{}
	for key, text := range map[suffixes]string{{true, false}: "BCST", {false, true}: "Z", {true, true}: "BCST.Z"} {
		var p obj.Prog
		if err := x86.ParseSuffix(&p, text); err != nil {
			panic(err)
		}
		codes[key] = p.Scond
	}
	return a, codes
})

// storage is the memory of an assembler, which the next one reuses.
type storage struct {
	progs  slab.Of[obj.Prog]
	middle slab.Of[[3]obj.Addr] // operands
}

var spareStorage = sync.Pool{New: func() any { return new(storage) }}

// release ends the life of every label.
func (a *assembler) release() {
	a.progs.Reset()
	a.middle.Reset()
	spareStorage.Put(a.storage)
	a.storage = nil
}

func newAssembler() *assembler {
	host, _ := amd64()
	a := &assembler{link: obj.Linknew(host.LinkArch), storage: spareStorage.Get().(*storage)}
	a.link.Headtype, a.link.IsAsm = objabi.Hlinux, true // IsAsm turns off the padding of jumps
	a.link.DiagFunc = a.fail
	a.first = a.label()
	a.last = a.first
	return a
}

func (a *assembler) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf("x86-64 assembly: "+format, args...)
	}
}

func reg(r int16) arg     { return arg{kind: obj.TYPE_REG, reg: r} }
func imm(value int64) arg { return arg{kind: obj.TYPE_CONST, offset: value} }
func at(base arg, offset int32) arg {
	return arg{kind: obj.TYPE_MEM, reg: base.reg, offset: int64(offset)}
}

func (o arg) indexed(index arg, scale int16) arg {
	o.index, o.scale = index.reg, scale
	return o
}

func (o arg) plus(offset int32) arg {
	o.offset += int64(offset)
	return o
}

func (o arg) isReg() bool { return o.kind == obj.TYPE_REG }
func (o arg) isImm() bool { return o.kind == obj.TYPE_CONST }

func fitsInt32(value int64) bool { return value >= math.MinInt32 && value <= math.MaxInt32 }

func (o arg) addr() obj.Addr {
	return obj.Addr{Type: o.kind, Reg: o.reg, Index: o.index, Scale: o.scale, Offset: o.offset}
}

// label returns a label that bind has yet to place.
func (a *assembler) label() label {
	p := a.progs.New()
	p.Ctxt, p.As = a.link, obj.ANOP
	return p
}

func (a *assembler) bind(l label) label {
	a.last.Link, a.last = l, l
	return l
}

func (a *assembler) here() label { return a.bind(a.label()) }

// op emits an instruction. Absent operands are left out, so that a mask can be optional.
func (a *assembler) op(as obj.As, operands ...arg) {
	var all [5]arg
	var suffix suffixes
	args := all[:0]
	for _, o := range operands {
		if o.kind == obj.TYPE_NONE {
			continue
		}
		// golang-asm would silently cut these down to 32 bits.
		if !fitsInt32(o.offset) && (as != x86.AMOVQ || !o.isImm() || !operands[0].isReg()) {
			a.fail("%v: %#x does not fit", as, o.offset)
		}
		suffix.broadcast, suffix.zeroing = suffix.broadcast || o.broadcast, suffix.zeroing || o.zeroing
		args = append(args, o)
	}
	p := a.here()
	p.As = as
	if suffix != (suffixes{}) {
		_, codes := amd64()
		p.Scond = codes[suffix]
	}
	if len(args) == 0 {
		return
	}
	if as == x86.ACMPL || as == x86.ACMPQ { // the one instruction that Go writes in Intel's order
		args[0], args[1] = args[1], args[0]
	}
	p.To = args[0].addr()
	if last := len(args) - 1; last > 0 {
		p.From = args[last].addr()
		if last > 1 {
			p.RestArgs = a.middle.New()[:0]
		}
		for i := last - 1; i > 0; i-- {
			p.RestArgs = append(p.RestArgs, args[i].addr())
		}
	}
}

func (a *assembler) jump(as obj.As, to label) {
	p := a.here()
	p.As, p.To.Type = as, obj.TYPE_BRANCH
	p.To.SetTarget(to)
}

// assemble returns the code. After it, a label's Pc is its offset.
func (a *assembler) assemble() ([]byte, error) {
	a.op(obj.AUNDEF)
	for p := a.first; p != nil; p = p.Link {
		if p.To.Type == obj.TYPE_BRANCH && p.To.Target().Link == nil {
			a.fail("%v to a label that was never bound", p.As)
		}
	}
	if a.err != nil {
		return nil, a.err
	}
	host, _ := amd64()
	symbol := &obj.LSym{Func: &obj.FuncInfo{Text: a.first}}
	host.Assemble(a.link, symbol, a.link.NewProg)
	return symbol.P, a.err
}
