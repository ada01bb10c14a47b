package crosscheck

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	groups, groupSize = 3, 96
	items             = groups * groupSize

	tableSlack = 64 // how far past its own element a work-item may begin to read
	tableBytes = 16 * (items + tableSlack + 32)
	slotBytes  = 32 // of each work-item, for each result
	ownBytes   = 64 // of each work-item, in each memory
)

// result is a slot of the output.
type result struct {
	typ
	from, to int // the lines that compute it
}

// generator writes a function that computes the results of one work-item.
type generator struct {
	random  *rand.Rand
	old     bool // it keeps to what LLVM 15 has
	uniform bool // expressions are the same for a whole group

	lines, allocas []string
	functions      []string
	declarations   map[string]bool
	variables      map[typ][]string
	results        []result
	names          int
}

func (g *generator) emit(format string, args ...any) {
	g.lines = append(g.lines, fmt.Sprintf(format, args...))
}

func (g *generator) fresh() string {
	g.names++
	return fmt.Sprint("%n", g.names)
}

func (g *generator) name(format string, args ...any) string {
	name := g.fresh()
	g.emit("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func (g *generator) assign(t typ, format string, args ...any) value {
	return value{t, g.name(format, args...)}
}

func (g *generator) alloca(t string) string {
	name := g.fresh()
	g.allocas = append(g.allocas, fmt.Sprintf("%s = alloca %s, align 16, addrspace(5)", name, t))
	return name
}

func (g *generator) variable(initial value) string {
	name := g.alloca(initial.typ.String())
	g.emit("store %s, ptr addrspace(5) %s", initial, name)
	return name
}

// slot returns the address of a work-item's place in a new result.
func (g *generator) slot(t typ, id string, from int) string {
	row := g.name("getelementptr i8, ptr addrspace(1) %%out, i32 %d", len(g.results)*items*slotBytes)
	g.results = append(g.results, result{t, from, len(g.lines)})
	return g.name("getelementptr [%d x i8], ptr addrspace(1) %s, i32 %s", slotBytes, row, id)
}

func (g *generator) output(v value, from int) {
	g.emit("store %s, ptr addrspace(1) %s, align 16", v, g.slot(v.typ, "%id", from))
}

func (g *generator) label(name string) { g.emit("%s:", name[1:]) }

func (g *generator) block(end string, depth int) {
	for range 1 + g.random.IntN(3) {
		g.statement(depth)
	}
	g.emit("br label %s", end)
}

func (g *generator) statement(depth int) {
	g.uniform = g.random.IntN(4) == 0
	from := len(g.lines)
	switch choice := g.random.IntN(20); {
	case choice < 3 && depth > 0:
		choose(g.random, g.branch, g.loop, g.switchCases)(depth - 1)
	case choice < 5:
		types := slices.SortedFunc(maps.Keys(g.variables), func(a, b typ) int { return strings.Compare(a.String(), b.String()) })
		t := choose(g.random, types...)
		g.emit("store %s, ptr addrspace(5) %s", g.expression(t, 2), choose(g.random, g.variables[t]...))
	case choice < 7:
		g.output(g.throughMemory(), from)
	case choice < 9:
		g.atomic()
	case choice < 10:
		g.output(g.call(), from)
	default:
		g.output(g.expression(g.typ(), 3), from)
	}
}

func (g *generator) branch(depth int) {
	yes, no, end := g.fresh(), g.fresh(), g.fresh()
	g.emit("br %s, label %s, label %s", g.condition(1, 1), yes, no)
	for _, arm := range []string{yes, no} {
		g.label(arm)
		g.block(end, depth)
	}
	g.label(end)
}

func (g *generator) switchCases(depth int) {
	arms, end := []string{g.fresh(), g.fresh(), g.fresh()}, g.fresh()
	var cases []string
	for _, n := range g.random.Perm(8)[:6] {
		cases = append(cases, fmt.Sprintf("i32 %d, label %s", n, choose(g.random, arms...)))
	}
	g.emit("switch %s, label %s [%s]", g.index(8, 1), end, strings.Join(cases, " "))
	for i, arm := range arms {
		g.label(arm)
		g.block(choose(g.random, end, append(arms, end)[i+1]), depth)
	}
	g.label(end)
}

// loop has a count and a second way out, either of which may differ between work-items.
func (g *generator) loop(depth int) {
	word := scalar(i32)
	counter, body, again, end := g.variable(g.index(8, 1)), g.fresh(), g.fresh(), g.fresh()
	g.emit("br label %s", body)
	g.label(body)
	g.statement(depth)
	g.emit("br %s, label %s, label %s", g.binary("and", g.condition(1, 0), g.condition(1, 0)), end, again)
	g.label(again)
	g.statement(depth)
	left := g.assign(word, "load i32, ptr addrspace(5) %s", counter)
	g.emit("store %s, ptr addrspace(5) %s", g.binary("sub", left, word.number(1)), counter)
	g.emit("br %s, label %s, label %s", g.compare("eq", left, word.number(0)), end, body)
	g.label(end)
}

// own returns a typed pointer to a work-item's own bytes in one of the memories, or in a choice of them.
func (g *generator) own(private bool) (pointer, address string) {
	spaces := []int{1, 3, 5}
	if !private {
		spaces = spaces[:2]
	}
	space := choose(g.random, spaces...)
	if g.random.IntN(3) != 0 {
		return fmt.Sprintf("ptr addrspace(%d)", space), fmt.Sprintf("%%own%d", space)
	}
	flat := func(space int) string { return g.name("addrspacecast ptr addrspace(%[1]d) %%own%[1]d to ptr", space) }
	return "ptr", g.name("select %s, ptr %s, ptr %s", g.condition(1, 0), flat(space), flat(choose(g.random, spaces...)))
}

// throughMemory stores integers, and then loads others that may overlap them.
func (g *generator) throughMemory() value {
	pointer, base := g.own(true)
	access := func() (typ, string) {
		t := typ{choose(g.random, i8, i16, i32, i32, i64), choose(g.random, 1, 1, 2, 3, 4)}
		align := choose(g.random, t.bits/8, t.bits/8, 1, 16)
		at := g.binary("and", choose(g.random, g.index(32, 0), scalar(i32).number(g.random.IntN(32))), scalar(i32).number(-align))
		return t, fmt.Sprintf("%s %s, align %d", pointer, g.name("getelementptr inbounds i8, %s %s, %s", pointer, base, at), align)
	}
	for range 2 {
		t, place := access()
		g.emit("store %s, %s", g.expression(t, 1), place)
	}
	t, place := access()
	loaded := g.assign(t, "load %s%s, %s", choose(g.random, "", "volatile "), t, place)
	if t.bits < 32 {
		return g.cast(choose(g.random, "zext", "sext"), loaded, t.of(choose(g.random, i16, i32)))
	}
	return loaded
}

// atomic gives the old and the new datum of a work-item's own, or the end result of all work-items on one.
func (g *generator) atomic() {
	from, order := len(g.lines), choose(g.random, `syncscope("agent") monotonic`, `syncscope("workgroup") acq_rel`, "seq_cst")
	t := scalar(choose(g.random, i32, i32, i64))
	if g.random.IntN(3) == 0 {
		datum := g.expression(t, 1)
		op := choose(g.random, "add", "sub", "or", "xor", "min", "max", "umax")
		g.name("atomicrmw %s ptr addrspace(1) %s, %s %s", op, g.slot(t, "0", from), datum, order)
		return
	}
	op := choose(g.random, "xchg", "add", "sub", "and", "or", "xor", "nand", "min", "max", "umin", "umax", "cmpxchg")
	switch choice := g.random.IntN(6); {
	case choice < 2 && !g.old:
		t, op = choose(g.random, scalar(f32), scalar(f64), typ{f16, 2}, typ{bf16, 2}), "fadd"
	case choice < 3 && !g.old:
		op = choose(g.random, "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat")
	case choice < 4 && !g.old:
		t = scalar(choose(g.random, i8, i16))
	}
	pointer, base := g.own(false)
	place := pointer + " " + g.name("getelementptr inbounds %s, %s %s, %s", t, pointer, base, g.index(4, 0))
	datum, before := g.expression(t, 1), g.expression(t, 0)
	g.emit("store %s, %s", before, place)
	if op == "cmpxchg" {
		pair := g.name("cmpxchg %s, %s, %s %s monotonic", place, g.selected(g.condition(1, 0), before, datum), datum, order)
		g.output(g.assign(t, "extractvalue {%s, i1} %s, 0", t, pair), from)
	} else if old := g.assign(t, "atomicrmw %s %s, %s %s%s", op, place, datum, order, choose(g.random, "", nativeAtomic)); g.random.IntN(2) == 0 {
		g.output(old, from)
	}
	g.output(g.assign(t, "load %s, %s", t, place), from)
	g.emit("store %s, %s", t.number(1), place) // the bits of a NaN must not be read as an integer
}

// nativeAtomic lets the compiler use the instruction rather than a loop of compare-and-swap.
const nativeAtomic = ", !amdgpu.no.fine.grained.memory !0, !amdgpu.no.remote.memory !0"

const parameters = "i32 %id, i32 %group, ptr addrspace(4) %in"

// function defines one that recurses, and computes a value on the way back.
func (g *generator) function(t typ) string {
	lines, allocas, variables, name := g.lines, g.allocas, g.variables, "@f"+g.fresh()[1:]
	g.lines, g.allocas, g.variables, g.uniform = nil, nil, map[typ][]string{}, false
	g.variables[t] = []string{g.variable(value{t, "%a"})}
	g.emit("br %s, label %%deeper, label %%back", g.compare("ne", value{scalar(i32), "%depth"}, scalar(i32).number(0)))
	g.label("%deeper")
	inner := g.assign(t, "call %s %s(%s, %s, i32 %s)", t, name, parameters, g.expression(t, 1), g.name("sub i32 %%depth, 1"))
	g.variables[t] = append(g.variables[t], g.variable(inner))
	g.emit("ret %s", g.selected(g.condition(1, 0), inner, g.expression(t, 2)))
	g.label("%back")
	g.emit("ret %s %%a", t)
	g.functions = append(g.functions, fmt.Sprintf("define internal %s %s(%s, %s %%a, i32 %%depth) noinline %s", t, name, parameters, t, g.body()))
	g.lines, g.allocas, g.variables = lines, allocas, variables
	return name
}

func (g *generator) call() value {
	t := g.typ()
	callee := g.function(t)
	if g.random.IntN(2) == 0 {
		callee = g.name("select %s, ptr %s, ptr %s", g.condition(1, 0), callee, g.function(t))
	}
	return g.assign(t, "call %s %s(%s, %s, %s)", t, callee, parameters, g.expression(t, 1), g.index(4, 0))
}

func (g *generator) body() string {
	return "nounwind {\n" + strings.Join(slices.Concat(g.allocas, g.lines), "\n") + "\n}"
}

// program is a module with the function @item, and what it takes to check its results.
type program struct {
	module  string
	input   []byte
	lines   []string
	results []result
}

func generate(seed uint64, statements int, old bool) program {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), old: old, declarations: map[string]bool{}, variables: map[typ][]string{}}
	g.allocas = append(g.allocas, fmt.Sprintf("%%own5 = alloca [%d x i8], align 16, addrspace(5)", ownBytes))
	g.emit("%%own1 = getelementptr [%d x i8], ptr addrspace(1) %%memory, i32 %%id", ownBytes)
	for _, space := range []int{1, 3, 5} {
		g.emit("store <%d x i32> zeroinitializer, ptr addrspace(%[2]d) %%own%[2]d, align 16", ownBytes/4, space)
	}
	var kept []value
	for _, t := range []typ{scalar(i32), scalar(f32), g.typ(), g.typ(), g.typ(), g.typ(), g.typ(), g.typ()} {
		name := g.variable(g.leaf(t))
		g.variables[t], kept = append(g.variables[t], name), append(kept, value{t, name})
	}
	for range statements {
		g.statement(2)
	}
	for _, v := range kept {
		g.output(g.assign(v.typ, "load %s, ptr addrspace(5) %s", v.typ, v.text), len(g.lines))
	}
	g.emit("ret void")
	item := "define internal void @item(" + parameters + ", ptr addrspace(1) %out, ptr addrspace(1) %memory, ptr addrspace(3) %own3) alwaysinline "
	parts := slices.Concat(slices.Sorted(maps.Keys(g.declarations)), g.functions, []string{item + g.body(), "!0 = !{}\n"})

	var input []byte
	for _, e := range elements {
		for end := len(input) + tableBytes; len(input) < end; {
			input = append(input, binary.LittleEndian.AppendUint64(nil, e.draw(g.random))[:min(e.bits, 64)/8]...)
		}
	}
	return program{strings.Join(parts, "\n"), input, g.lines, g.results}
}
