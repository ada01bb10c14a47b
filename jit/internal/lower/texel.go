package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// colour is red, green, blue and alpha, each a 32-bit integer or float.
type colour [4]node

// texels converts the elements of an image or a formatted buffer, whose format guards have pinned.
type texels struct {
	*translator
	isa.Format
	selects uint32
}

// convertsTexels reports whether generated code has a format's conversions, for the instruction's kind of register.
func convertsTexels(target *isa.Target, in *isa.Inst, f isa.Format) bool {
	halves := in.Dst.Type == isa.F16 || in.Src[0].Type == isa.F16
	switch f.Number {
	case isa.UInt, isa.SInt:
		return f.Bytes() != 0 && !halves
	case isa.UNorm, isa.SNorm:
		return f.Bytes() != 0 && f.Sizes[0] < 32
	case isa.Float:
		return f.Sizes[0] == 16 || f.Sizes[0] == 32 && (!halves || !target.TruncatesD16Formats)
	default:
		return false
	}
}

func (x *texels) selected(channel int) int { return int(x.selects >> (3 * channel) & 7) }

func (x *texels) one() node {
	if x.Integer() {
		return x.Int(1)
	}
	return x.single(1)
}

// place returns where a component lies in an element.
func (x *texels) place(component int) (dword int, shift, size uint64) {
	for _, before := range x.Sizes[:component] {
		shift += uint64(before)
	}
	return int(shift / 32), shift % 32, uint64(x.Sizes[component])
}

func (x *texels) highest(size uint64) int32 {
	if x.Signed() {
		size--
	}
	return 1<<size - 1
}

// asPlainAccess makes the rest of the rule see a Load or a Store of whole elements.
func (x *texels) asPlainAccess() {
	plain := *x.in
	if plain.Op, plain.Mem.Bytes = isa.Load, uint8(x.Bytes()); x.in.Op == isa.StoreFormat {
		plain.Op = isa.Store
	}
	if plain.Mem.Space == isa.Image {
		plain.Mem.Space = isa.Global
	}
	x.in = &plain
}

// load reads elements. Those of the lanes that take no part are zeros.
func (x *texels) load(r access.Request) (c colour) {
	dwords := x.plan.Load(&r)
	for channel := range c {
		switch from := x.selected(channel); {
		case from >= isa.SelectFirst && x.Sizes[from-isa.SelectFirst] != 0:
			dword, shift, size := x.place(from - isa.SelectFirst)
			c[channel] = x.decode(x.inRange(&r, dwords[dword]), shift, size)
		case from == isa.SelectOne:
			c[channel] = x.one()
		default:
			c[channel] = x.Int(0)
		}
	}
	return c
}

func (x *texels) decode(dword node, shift, size uint64) node {
	field := x.Field(dword, shift, size, x.Signed())
	switch {
	case x.Integer() || size == 32:
		return field
	case x.Number == isa.Float:
		return x.Convert(ir.F16ToF32, field)
	case x.Signed():
		field = x.Do(ir.MaxS, field, x.Int(uint32(-x.highest(size))))
	}
	// A reciprocal in two parts is exact enough for the product to round as the quotient does.
	reciprocal, value := 1/float64(x.highest(size)), x.signedToSingle(field)
	head := float32(reciprocal)
	return x.fma(value, x.single(head), x.fmul(value, x.single(float32(reciprocal-float64(head)))))
}

// store writes whole elements.
func (x *texels) store(r access.Request, c colour) {
	dwords := make([]node, (x.Bytes()+3)/4)
	for i := range dwords {
		dwords[i] = x.Int(0)
	}
	for component := range x.Sizes {
		dword, shift, size := x.place(component)
		for channel := 0; channel < len(c) && size != 0; channel++ {
			if x.selected(channel) == isa.SelectFirst+component {
				field := x.DoInt(ir.And, x.encode(c[channel], size), 1<<size-1)
				dwords[dword] = x.Do(ir.Or, dwords[dword], x.DoInt(ir.Shl, field, shift))
				break
			}
		}
	}
	x.plan.Store(&r, dwords)
}

// encode returns a component in the low bits.
func (x *texels) encode(value node, size uint64) node {
	highest := x.highest(size)
	switch {
	case size == 32:
		return value
	case x.Number == isa.UInt:
		return x.DoInt(ir.MinU, value, uint64(highest))
	case x.Number == isa.SInt:
		return x.clampInt(value, -highest-1, highest)
	case x.Number == isa.Float:
		return x.Convert(ir.F32ToF16, value)
	}
	// Adding this leaves no bit for a fraction, so the sum's low bits are the rounded product.
	const integral = 3 << 22
	lowest := x.single(0)
	if x.Signed() {
		lowest = x.single(-1)
		value = x.Blend(x.isNaN(value), x.Int(0), value)
	}
	value = x.Blend(x.FCompare(isa.Greater, value, lowest), value, lowest)
	value = x.Blend(x.FCompare(isa.Less, value, x.single(1)), value, x.single(1))
	return x.fma(value, x.single(float32(highest)), x.single(integral))
}

// perRegister returns how many channels each register of the data holds. Generated code takes halves only in pairs.
func (t *translator) perRegister(data *isa.Operand) int {
	if data.Type != isa.F16 {
		return 1
	}
	t.refused = t.refused || !data.Packed || t.in.Mem.Components%2 != 0
	return 2
}

// deliver writes the wanted channels to the registers of the result.
func (t *translator) deliver(c colour, wanted uint8) {
	var values []node
	for channel, value := range c {
		if wanted>>channel&1 != 0 {
			values = append(values, value)
		}
	}
	dst, step := isa.Operand{Kind: t.in.Dst.Kind, Reg: t.in.Dst.Reg}, t.perRegister(&t.in.Dst)
	for ; len(values) >= step; values, dst.Reg = values[step:], dst.Reg+1 {
		if step == 2 {
			values[0] = t.pack(t.Convert(ir.F32ToF16, values[0]), t.Convert(ir.F32ToF16, values[1]))
		}
		t.setVector(&dst, values[0], t.exec())
	}
}

// collect is the inverse of deliver. The channels that a store lacks are zero, or its first.
func (t *translator) collect(given uint8) (c colour) {
	data, next := &t.in.Src[0], 0
	at := func(index int) node {
		if t.perRegister(data) == 1 {
			return t.dword(data, index)
		}
		return t.Convert(ir.F16ToF32, t.Field(t.dword(data, index/2), uint64(index%2*16), 16, false))
	}
	for channel := range c {
		switch {
		case given>>channel&1 != 0:
			c[channel] = at(next)
			next++
		case t.target.RepeatsFirstChannel:
			c[channel] = at(0)
		default:
			c[channel] = t.Int(0)
		}
	}
	return c
}

// bufferTexels returns the conversions of a formatted access, by the descriptor that it has now.
func (t *translator) bufferTexels(m *isa.Memory) texels {
	if m.Typed {
		return texels{t, t.target.BufferFormat(m.Format), isa.IdentitySelects}
	}
	d := t.wave.Descriptor(t.target, m)
	return texels{t, t.target.BufferFormat(d.Format), d.Selects}
}

// anyTexels stands for the format of a probe, which has no descriptor. It uses every channel.
func (t *translator) anyTexels() texels {
	return texels{t, isa.Format{Sizes: [4]uint8{32, 32, 32, 32}, Number: isa.Float}, isa.IdentitySelects}
}

// locateTexels returns the access of a LoadFormat or a StoreFormat, and the channels that it moves.
func (t *translator) locateTexels() (x texels, r access.Request, moved uint8) {
	if t.in.Mem.Space == isa.Image {
		im := t.bindImage()
		return im.texels, im.locate(), im.access.Channels
	}
	if x = t.bufferTexels(&t.in.Mem); t.effects != nil {
		x = t.anyTexels()
	}
	x.asPlainAccess()
	return x, t.bufferRequest(true), 1<<t.in.Mem.Components - 1
}

func loadFormatted(t *translator) {
	x, r, wanted := t.locateTexels()
	t.deliver(x.load(r), wanted)
}

func storeFormatted(t *translator) {
	x, r, given := t.locateTexels()
	x.store(r, t.collect(given))
}

func init() {
	rules[isa.LoadFormat], rules[isa.StoreFormat] = formattedRule(loadFormatted), formattedRule(storeFormatted)
}
