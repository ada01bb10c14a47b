package amd64

import (
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

// AVX2 permutes one vector freely, but merges two only in a few fixed ways. So a Permute is a merge
// that keeps every element wanted, and then a permute of the result.

// order gives the element in each lane, or ir.AnyLane. Those of a second source are 8 to 15.
type order [8]uint8

// merge is an instruction with two sources.
type merge struct {
	as      obj.As
	control arg
	result  order
}

func orderOf(element func(lane uint8) uint8) (o order) {
	for i := range o {
		o[i] = element(uint8(i))
	}
	return o
}

// allows reports whether other has the elements that o asks for, where it asks for them.
func (o order) allows(other order) bool {
	for i, element := range o {
		if element != ir.AnyLane && element != other[i] {
			return false
		}
	}
	return true
}

// within returns the permute that makes o of from, if from has the elements.
func (o order) within(from order) (rest order, ok bool) {
	for i, element := range o {
		if rest[i] = uint8(i); element == ir.AnyLane {
			rest[i] = ir.AnyLane
		} else if from[i] != element {
			found := slices.Index(from[:], element)
			if found < 0 {
				return rest, false
			}
			rest[i] = uint8(found)
		}
	}
	return rest, true
}

// control returns an immediate with a 2-bit field for each of four places, as field fills them.
func (o order) control(field func(lane, element uint8) (place, value uint8)) (control uint8) {
	for i, element := range o {
		if element != ir.AnyLane {
			place, value := field(uint8(i), element)
			control |= value & 3 << (2 * place)
		}
	}
	return control
}

func inHalves(lane, element uint8) (place, value uint8) { return lane % 4, element }

var identity = orderOf(func(lane uint8) uint8 { return lane })

func blendOf(second uint8) merge {
	return merge{x86.AVPBLENDD, imm(int64(second)), orderOf(func(lane uint8) uint8 { return lane + second>>lane&1*8 })}
}

func shuffleOf(control uint8) merge {
	return merge{x86.AVSHUFPS, imm(int64(control)), orderOf(func(lane uint8) uint8 {
		return lane&4 + lane&2*4 + control>>(lane%4*2)&3
	})}
}

func halvesOf(first, second uint8) merge {
	return merge{x86.AVPERM2I128, imm(int64(first | second<<4)), orderOf(func(lane uint8) uint8 {
		return [...]uint8{first, second}[lane/4]*4 + lane%4
	})}
}

var fixedMerges = []merge{
	{x86.AVPUNPCKLDQ, arg{}, order{0, 8, 1, 9, 4, 12, 5, 13}},
	{x86.AVPUNPCKHDQ, arg{}, order{2, 10, 3, 11, 6, 14, 7, 15}},
	shuffleOf(0x88), shuffleOf(0xdd), // the even elements, and the odd
	halvesOf(0, 2), halvesOf(1, 3), halvesOf(1, 2), halvesOf(0, 3),
}

// bestMerge prefers a merge that leaves nothing to permute.
func (o order) bestMerge() (best merge, rest order, ok bool) {
	var second uint8
	for _, element := range o {
		if element != ir.AnyLane && element >= 8 {
			second |= 1 << (element - 8)
		}
	}
	for _, candidate := range slices.Concat([]merge{blendOf(second), shuffleOf(o.control(inHalves))}, fixedMerges) {
		after, possible := o.within(candidate.result)
		if possible && after.allows(identity) {
			return candidate, after, true
		}
		if possible && !ok {
			best, rest, ok = candidate, after, true
		}
	}
	return best, rest, ok
}

func (m avx2) permute(n *ir.Node, dst arg, x, y codegen.Operand) {
	want := order(n.Lanes[:])
	if n.Args[0] == n.Args[1] {
		m.rearrange(dst, m.operand(x), want)
		return
	}
	if first, rest, ok := want.bestMerge(); ok {
		m.apply(first.as, dst, x, y, first.control)
		m.rearrange(dst, dst, rest)
		return
	}
	var second uint8
	parts := [2]order{want, want}
	for i, element := range want {
		if element != ir.AnyLane {
			parts[element/8][i], parts[1-element/8][i] = element%8, ir.AnyLane
			second |= element / 8 << i
		}
	}
	m.rearrange(y13, m.operand(x), parts[0])
	m.rearrange(dst, m.operand(y), parts[1])
	m.op(x86.AVPBLENDD, dst, y13, dst, imm(int64(second)))
}

// rearrange permutes one vector. It uses y15.
func (m avx2) rearrange(dst, src arg, want order) {
	dwords := want.control(inHalves)
	pairs := want.control(func(lane, element uint8) (_, _ uint8) { return lane / 2, element / 2 })
	switch {
	case want.allows(identity):
		if src != dst {
			m.op(x86.AVMOVUPS, dst, src)
		}
	case want.allows(orderOf(func(lane uint8) uint8 { return lane&4 + dwords>>(lane%4*2)&3 })):
		m.op(x86.AVPSHUFD, dst, src, imm(int64(dwords)))
	case want.allows(orderOf(func(lane uint8) uint8 { return pairs>>(lane&6)&3*2 + lane%2 })):
		m.op(x86.AVPERMQ, dst, src, imm(int64(pairs)))
	default:
		var indices [8]uint32
		for i, element := range want {
			indices[i] = uint32(element % 8)
		}
		m.op(x86.AVMOVUPS, y15, m.repeated(indices[:]...))
		m.op(x86.AVPERMD, dst, y15, src)
	}
}
