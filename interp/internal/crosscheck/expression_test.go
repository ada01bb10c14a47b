package crosscheck

import (
	"fmt"
	"slices"
	"strings"
)

// The expressions have one result on every machine, but for the bits of a NaN, which stay out of
// every other value.

func (g *generator) unary(op string, a value) value { return g.assign(a.typ, "%s %s", op, a) }

func (g *generator) binary(op string, a, b value) value {
	return g.assign(a.typ, "%s %s, %s", op, a, b.text)
}

func (g *generator) cast(op string, a value, to typ) value {
	if a.typ == to {
		return a
	}
	return g.assign(to, "%s %s to %s", op, a, to)
}

func (g *generator) compare(relation string, a, b value) value {
	op := map[bool]string{false: "icmp", true: "fcmp"}[a.float()]
	return g.assign(a.of(i1), "%s %s %s, %s", op, relation, a, b.text)
}

func (g *generator) selected(condition, yes, no value) value {
	return g.assign(yes.typ, "select %s, %s, %s", condition, yes, no)
}

// intrinsic calls llvm.NAME, with the result's type in place of each # in the name.
func (g *generator) intrinsic(result typ, name string, args ...value) value {
	var types, texts []string
	for _, a := range args {
		types, texts = append(types, a.typ.String()), append(texts, a.String())
	}
	name = "@llvm." + strings.ReplaceAll(name, "#", result.suffix())
	g.declarations[fmt.Sprintf("declare %s %s(%s)", result, name, strings.Join(types, ", "))] = true
	return g.assign(result, "call %s %s(%s)", result, name, strings.Join(texts, ", "))
}

func (g *generator) withoutNaN(a value) value {
	return g.selected(g.compare("ord", a, a), a, a.number(3))
}

func (g *generator) element() element {
	e := choose(g.random, i8, i16, i16, i32, i32, i32, i64, i64, f16, f16, f32, f32, f32, f64, f64, choose(g.random, i128, bf16))
	if g.old && e == bf16 {
		return f16
	}
	return e
}

func (g *generator) typ() typ {
	e := g.element()
	if e == i128 {
		return scalar(e)
	}
	return typ{e, choose(g.random, 1, 1, 1, 1, 2, 2, 3, 4)}
}

func (g *generator) condition(count, depth int) value {
	t := typ{g.element(), count}
	switch {
	case g.random.IntN(6) == 0 && depth > 0:
		return g.binary(choose(g.random, "and", "or", "xor"), g.condition(count, depth-1), g.condition(count, depth-1))
	case !t.float():
		return g.compare(choose(g.random, "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"), g.expression(t, depth), g.expression(t, depth))
	case g.random.IntN(5) == 0 && !g.old:
		const nans = 3
		return g.intrinsic(t.of(i1), "is.fpclass."+t.suffix(), g.expression(t, depth), scalar(i32).number(g.random.IntN(256)<<2|choose(g.random, 0, nans)))
	}
	relation := choose(g.random, "o", "u") + choose(g.random, "eq", "ne", "lt", "le", "gt", "ge")
	return g.compare(relation, g.expression(t, depth), g.expression(t, depth))
}

// index returns a number below a power of two.
func (g *generator) index(limit, depth int) value {
	return g.binary("and", g.expression(scalar(i32), depth), scalar(i32).number(limit-1))
}

func (g *generator) leaf(t typ) value {
	switch choice := g.random.IntN(10); {
	case choice < 2:
		bits := t.draw(g.random)
		return t.constant(func() uint64 { return choose(g.random, bits, bits, bits, bits, 0, t.draw(g.random)) })
	case choice < 5 && len(g.variables[t]) > 0 && !g.uniform:
		return g.assign(t, "load %s, ptr addrspace(5) %s", t, choose(g.random, g.variables[t]...))
	}
	at := choose(g.random, "%id", "%id", "%group")
	if g.uniform {
		at = "%group"
	}
	offset := slices.Index(elements, t.element)*tableBytes + g.random.IntN(tableSlack)*t.bits/8
	table := g.name("getelementptr i8, ptr addrspace(4) %%in, i32 %d", offset)
	address := g.name("getelementptr %s, ptr addrspace(4) %s, i32 %s", t.name, table, at)
	return g.assign(t, "load %s, ptr addrspace(4) %s, align %d", t, address, t.bits/8)
}

func (g *generator) expression(t typ, depth int) value {
	if depth == 0 || g.random.IntN(8) == 0 {
		return g.leaf(t)
	}
	depth--
	switch choice := g.random.IntN(20); {
	case choice < 2:
		return g.selected(g.condition(choose(g.random, 1, t.count), depth), g.expression(t, depth), g.expression(t, depth))
	case choice < 6:
		return g.conversion(t, depth)
	case choice < 8 && t.element != i128:
		return g.rearrangement(t, depth)
	case t.float():
		return g.floatOperation(t, func() value { return g.expression(t, depth) })
	}
	return g.integerOperation(t, func() value { return g.expression(t, depth) })
}

func (g *generator) conversion(t typ, depth int) value {
	from := t.of(g.element())
	switch wide := t.element == i128 || from.element == i128; {
	case wide && (t.float() || from.float() || t.count > 1),
		t.element == bf16 && from.element != f32, from.element == bf16 && t.element != f32, // hosts round these twice
		t.element == f16 && from.element == f64:
		return g.expression(t, depth)
	case !t.float() && g.random.IntN(8) == 0:
		return g.cast(choose(g.random, "zext", "sext"), g.condition(t.count, depth), t)
	}
	a := g.expression(from, depth)
	switch {
	case t.float() && from.float():
		return g.cast(map[bool]string{false: "fptrunc", true: "fpext"}[from.bits < t.bits], a, t)
	case t.float():
		return g.cast(choose(g.random, "sitofp", "uitofp"), a, t)
	case from.float():
		return g.intrinsic(t, choose(g.random, "fptosi", "fptoui")+".sat.#."+from.suffix(), a)
	case from.bits < t.bits:
		return g.cast(choose(g.random, "zext", "sext"), a, t)
	}
	return g.cast("trunc", a, t)
}

// rearrangement moves elements or bits about.
func (g *generator) rearrangement(t typ, depth int) value {
	source := typ{t.element, choose(g.random, 2, 4, 4, 8)}
	place := func(count int) value {
		if count&(count-1) == 0 && g.random.IntN(2) == 0 {
			return g.index(count, 0)
		}
		return scalar(i32).number(g.random.IntN(count))
	}
	switch other := choose(g.random, i8, i16, i32, f16, f32); {
	case g.random.IntN(3) == 0 && t.count*t.bits%other.bits == 0 && (!t.float() || other.format == nil):
		a := g.expression(typ{other, t.count * t.bits / other.bits}, depth)
		if a.float() {
			a = g.withoutNaN(a)
		}
		if a = g.cast("bitcast", a, t); t.float() {
			a = g.withoutNaN(a)
		}
		return a
	case t.count == 1:
		return g.assign(t, "extractelement %s, %s", g.expression(source, depth), place(source.count))
	case g.random.IntN(2) == 0:
		return g.assign(t, "insertelement %s, %s, %s", g.expression(t, depth), g.expression(scalar(t.element), depth), place(t.count))
	}
	source.count = min(source.count, 4)
	mask := t.of(i32).constant(func() uint64 { return g.random.Uint64N(2 * uint64(source.count)) })
	return g.assign(t, "shufflevector %s, %s, %s", g.expression(source, depth), g.expression(source, depth), mask)
}

func (g *generator) integerOperation(t typ, operand func() value) value {
	a, no := operand(), scalar(i1).number(0)
	count := func() value {
		if g.random.IntN(2) == 0 {
			return t.number(choose(g.random, g.random.IntN(t.bits), 8*g.random.IntN(t.bits/8)))
		}
		return g.binary("and", operand(), t.number(t.bits-1))
	}
	narrowed := func(a value, spare int, shift string) value {
		return g.binary(shift, g.binary("shl", a, t.number(spare)), t.number(spare))
	}
	switch choice := g.random.IntN(20); {
	case choice < 7:
		return g.binary(choose(g.random, "add", "add", "sub", "mul", "and", "or", "xor"), a, operand())
	case choice < 8:
		return g.binary(choose(g.random, "and", "or", "xor"), g.binary("xor", a, t.number(-1)), operand())
	case choice < 11:
		return g.binary(choose(g.random, "shl", "lshr", "ashr"), a, count())
	case choice < 12: // a product of 24-bit or narrower factors
		spare, shift := t.bits-min(choose(g.random, 8, 16, 24, 32), t.bits), choose(g.random, "lshr", "ashr")
		return g.binary("add", g.binary("mul", narrowed(a, spare, shift), narrowed(operand(), spare, shift)), operand())
	case choice < 13 && t.bits <= 32:
		wide, extend := t.of(integer(2*t.bits)), choose(g.random, "zext", "sext")
		product := g.binary("mul", g.cast(extend, a, wide), g.cast(extend, operand(), wide))
		return g.cast("trunc", g.binary("lshr", product, wide.number(t.bits)), t)
	case choice < 14 && t.bits <= 64 && t.count <= 2:
		b := operand()
		b = g.selected(g.compare("ult", g.binary("add", b, t.number(1)), t.number(2)), t.number(7), b)
		return g.binary(choose(g.random, "udiv", "sdiv", "urem", "srem"), a, b)
	case choice < 15:
		return g.intrinsic(t, choose(g.random, "fshl.#", "fshr.#"), a, operand(), count())
	case choice < 16:
		return g.intrinsic(t, choose(g.random, "ctlz.#", "cttz.#", "abs.#"), a, no)
	case choice < 17:
		return g.intrinsic(t, choose(g.random, "ctpop.#", "bitreverse.#", map[bool]string{false: "bswap.#", true: "ctpop.#"}[t.bits == 8]), a)
	case choice < 18:
		return g.intrinsic(t, choose(g.random, "uadd", "usub", "sadd", "ssub")+".sat.#", a, operand())
	}
	sign := choose(g.random, "s", "u")
	for range 1 + g.random.IntN(2) {
		a = g.intrinsic(t, sign+choose(g.random, "min.#", "max.#"), a, operand())
	}
	return a
}

func (g *generator) floatOperation(t typ, operand func() value) value {
	a := operand()
	switch choice := g.random.IntN(20); {
	case choice < 2:
		return g.unary("fneg", a)
	case choice < 4:
		return g.intrinsic(t, "fabs.#", a)
	case choice < 5:
		return g.intrinsic(t, "copysign.#", a, g.withoutNaN(operand()))
	case choice < 7:
		name := choose(g.random, "floor.#", "ceil.#", "trunc.#", "rint.#", "round.#")
		if g.old && name == "round.#" { // LLVM 15's code rounds -0.3 to +0
			name = "rint.#"
		}
		return g.intrinsic(t, name, a)
	case choice < 9: // adding zero settles the sign of a zero, which these leave open
		for range 1 + g.random.IntN(2) {
			a = g.intrinsic(t, choose(g.random, "minnum.#", "maxnum.#"), a, operand())
		}
		return g.binary("fadd", a, t.number(0))
	case choice < 10:
		clamped := g.intrinsic(t, "minnum.#", g.intrinsic(t, "maxnum.#", a, t.number(0)), t.number(1))
		return g.binary("fadd", clamped, t.number(0))
	case choice < 12 && t.element != bf16:
		return g.fused(a, operand(), operand())
	case choice < 13 && t.element != bf16 && (!g.old || t.bits > 16):
		return g.binary("fdiv", a, operand())
	case g.old || t.element == bf16:
	case choice < 14:
		return g.intrinsic(t, "sqrt.#", a)
	case choice < 15:
		for range 1 + g.random.IntN(2) {
			a = g.intrinsic(t, choose(g.random, "minimum.#", "maximum.#"), a, operand())
		}
		return a
	case choice < 16 && t.count == 1:
		return g.intrinsic(t, "ldexp.#.i32", a, g.cast("sext", g.leaf(scalar(choose(g.random, i8, i8, i16))), scalar(i32)))
	}
	return g.binary(choose(g.random, "fadd", "fsub", "fmul"), a, operand())
}

// fused sometimes takes factors of half precision, for the mixed instructions.
func (g *generator) fused(a, b, c value) value {
	if a.element == f32 && g.random.IntN(3) == 0 {
		a = g.cast("fpext", g.expression(a.of(f16), 1), a.typ)
	}
	return g.intrinsic(a.typ, "fma.#", a, b, c)
}
