package isa

import (
	"slices"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// builder gives an encoding its meaning, from its mnemonic and the items that it has.
type builder struct {
	*form
	meaning
	target   *Target
	waveSize int
	format   string
	words    []string // of the mnemonic
}

func newForm(target *Target, waveSize int, format string, encoding *table.Form) *form {
	b := &builder{form: &form{Form: encoding}, target: target, waveSize: waveSize, format: format, words: strings.Split(encoding.Mnemonic, "_")}
	b.meaning, _ = meaningOf(encoding.Mnemonic)
	switch {
	case strings.Contains(b.Mnemonic, "::"):
		b.dual()
	case b.has("bvh"):
		b.op = GraphicsImage
	case b.words[0] == "image":
		b.imageAccess()
	case b.has("interp"):
		b.op = Interpolate
	case b.op == Export, b.op == Interpolate:
	case slices.Contains([]string{"smem", "ds", "flat", "mubuf", "mtbuf", "vbuffer"}, format):
		b.memoryAccess()
	case b.words[0] == "s":
		b.scalar()
	default:
		b.vector()
	}
	b.template.Op = b.op
	return b.form
}

func (b *builder) has(words ...string) bool {
	return slices.ContainsFunc(b.words, func(word string) bool { return slices.Contains(words, word) })
}

// bits returns the bits of those of the named items that the encoding has.
func (b *builder) bits(names ...string) (bits table.Bits) {
	for _, name := range names {
		if it := b.Find(name); it != nil {
			bits = bits.Then(it.Bits)
		}
	}
	return bits
}

func (b *builder) number(name string, scale int32) number {
	it := b.Find(name)
	if it == nil {
		return number{}
	}
	return number{it.Bits, it.Signed(), scale}
}

// operand returns the binding of a place, or nil. It is valid until the next is added.
func (b *builder) operand(p place) *binding {
	for i := range b.operands {
		if b.operands[i].place == p {
			return &b.operands[i]
		}
	}
	return nil
}

func (b *builder) bind(p place, it *table.Item) *binding {
	bound := binding{place: p, item: it, typ: fixed(U32)}
	if it != nil {
		bound.neg, bound.abs, bound.sext = it.Neg, it.Abs, it.Sext
	}
	b.operands = append(b.operands, bound)
	return &b.operands[len(b.operands)-1]
}

func (b *builder) nextSource() (p place) {
	for b.operand(p) != nil {
		p++
	}
	return p
}

// bindInOrder binds the registers of an ALU instruction as they are written.
func (b *builder) bindInOrder() {
	for _, it := range b.Items {
		switch {
		case it.Kind != table.Register:
		case it.Name == "dst":
			b.bind(placeDst, it)
		case it.Name == "carry":
			b.bind(placeCarry, it)
		default:
			b.bind(b.nextSource(), it)
		}
	}
}

// readResult makes the old value of the result a source.
func (b *builder) readResult(p place) {
	source := *b.operand(placeDst)
	source.place, source.fill = p, choice[Fill]{}
	b.operands = append(b.operands, source)
}

// setTypes types the result and the sources. Where a register's width contradicts the signature, as
// for the count of a 64-bit shift, the operand is unsigned bits.
func (b *builder) setTypes(signature []Type) {
	if odd, ok := oddSignatures[b.op]; ok {
		signature = odd
	}
	for i := range b.operands {
		op := &b.operands[i]
		t := U32
		switch {
		case op.place == placeCarry:
			op.typ = fixed(LaneMask)
			continue
		case signature == nil:
		case op.place == placeDst:
			t = signature[0]
		default:
			t = signature[min(int(op.place)+1, len(signature)-1)]
		}
		switch {
		case op.item == nil:
		case op.item.Widths[0] == 1 && t.is64Bit():
			t = U32
		case op.item.Widths[0] == 2 && (t == U32 || t == I32):
			t = U64
		}
		op.typ = fixed(t)
	}
}

// compare recognises a compare by its mnemonic.
func (b *builder) compare(op Op) bool {
	if !slices.Contains([]string{"cmp", "cmpx", "cmpk"}, b.words[1]) {
		return false
	}
	b.op, b.name = op, b.Mnemonic
	b.template.Cond, b.template.SetsExec = conditions[b.words[2]], b.words[1] == "cmpx"
	if !typesIn(b.Mnemonic)[0].isFloat() {
		b.template.Cond &^= Unordered
	}
	return true
}

func (b *builder) dual() {
	b.op = VDual
	names := strings.Split(b.Mnemonic, "::")
	second := slices.IndexFunc(b.Items, func(it *table.Item) bool { return it.Kind == table.Second })
	for i, items := range [][]*table.Item{b.Items[:second], b.Items[second+1:]} {
		half := *b.Form
		half.Mnemonic, half.Items = names[i], items
		b.halves[i] = newForm(b.target, b.waveSize, b.format, &half)
	}
}

func (b *builder) scalar() {
	if b.wait = waitKinds[b.Mnemonic]; b.wait != 0 {
		b.op, b.imm = SWaitcnt, b.number("imm", 1)
		return
	}
	b.compare(SCmp)
	b.bindInOrder()
	b.imm = b.number("imm", 1)
	switch {
	case b.op == SHint:
		b.operands = nil
	case b.op.Flow() == FlowJump, b.op.Flow() == FlowConditional, b.op == SCallB64, b.op == SCbranchIFork:
		b.imm.signed, b.imm.scale = true, 4
	case b.Mnemonic == "s_round_mode", b.Mnemonic == "s_denorm_mode":
		b.setMode()
	}
	if b.format == "sopk" {
		b.scalarWithImmediate()
	}
	b.setTypes(typesIn(b.name))
	if dst := b.operand(placeDst); dst != nil && dst.typ.values[0] == F16 {
		dst.part = fixed(Low)
	}
	if b.has("hi") && b.op == SCvtF32F16 {
		b.operand(0).part = fixed(High)
	}
	if b.accumulates {
		b.readResult(b.nextSource())
	}
}

// setMode turns s_round_mode and s_denorm_mode into writes of four bits of the MODE register.
func (b *builder) setMode() {
	const fourBits = 3 << 11
	b.bind(0, nil).constant, b.imm = b.imm, number{}
	b.template.Imm = ModeRegister | fourBits
	if b.has("denorm") {
		b.template.Imm |= 4 << 6
	}
}

// scalarWithImmediate sorts out SOPK, whose one register may be a result, a source or both.
func (b *builder) scalarWithImmediate() {
	switch dst := b.operand(placeDst); b.op {
	case SAddI32, SMulI32, SSubvectorLoopBegin, SSubvectorLoopEnd:
		b.readResult(0)
	case SCmp, SSetregB32, SCbranchIFork:
		if dst != nil {
			dst.place = 0
		}
	}
	if slices.Contains([]Op{SMovB32, SCmovB32, SAddI32, SMulI32, SCmp}, b.op) {
		b.bind(b.nextSource(), nil).constant = number{b.imm.bits, !b.has("u32"), 1}
		b.imm = number{}
	}
}

// waitKind says which counters a wait instruction's immediate holds.
type waitKind uint8

const (
	waitVM waitKind = 1 << iota
	waitVS
	waitLGKM
	waitKM
	waitExport
	waitSample
	waitPacked   // s_waitcnt
	waitGraphics // for a counter that no compute instruction raises
	waitIdle     = waitVM | waitVS | waitLGKM | waitKM | waitExport | waitSample
)

var waitKinds = map[string]waitKind{
	"s_waitcnt": waitPacked, "s_wait_idle": waitIdle,
	"s_waitcnt_vmcnt": waitVM, "s_waitcnt_vscnt": waitVS, "s_waitcnt_lgkmcnt": waitLGKM, "s_waitcnt_expcnt": waitExport,
	"s_wait_loadcnt": waitVM, "s_wait_storecnt": waitVS, "s_wait_dscnt": waitLGKM, "s_wait_kmcnt": waitKM,
	"s_wait_expcnt": waitExport, "s_wait_samplecnt": waitSample, "s_wait_bvhcnt": waitGraphics,
	"s_wait_loadcnt_dscnt": waitVM | waitLGKM, "s_wait_storecnt_dscnt": waitVS | waitLGKM,
}

func (k waitKind) counters(imm uint32, generation int) Wait {
	wait := Wait{NoWait, NoWait, NoWait, NoWait, NoWait, NoWait}
	if k == waitPacked {
		counters := table.WaitCounters(imm, generation)
		for i, count := range [...]*uint8{&wait.VM, &wait.Export, &wait.LGKM} {
			if counters[i].Value != counters[i].Limit {
				*count = uint8(counters[i].Value)
			}
		}
		return wait
	}
	// Of two counters, that of LDS lies in the low byte.
	for i, count := range [...]*uint8{&wait.VM, &wait.VS, &wait.LGKM, &wait.KM, &wait.Export, &wait.Sample} {
		switch counter := waitKind(1) << i; {
		case k&counter == 0:
		case k != counter && counter != waitLGKM:
			*count = uint8(imm >> 8 & 63)
		default:
			*count = uint8(imm & 63)
		}
	}
	return wait
}
