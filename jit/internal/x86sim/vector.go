package x86sim

import (
	"math/bits"

	"golang.org/x/arch/x86/x86asm"

	"github.com/wavejit/wavejit/interp"
)

type vector [64]byte

func (v *vector) element(size, i int) uint64 { return number(v[size*i:][:size]) }

// operands is what a vector instruction reads: its destination, its other vectors, and its immediate.
type operands struct {
	d, x, y vector
	imm     uint64
	mask    uint64
}

// lanewise gives element i of a result, each of which has so many bytes.
type lanewise struct {
	size    int
	element func(o *operands, i int) uint64
}

func (c *cpu) vectorRegister(arg x86asm.Arg) (v *vector, bytes int) {
	r, _ := arg.(x86asm.Reg)
	for i, first := range [...]x86asm.Reg{x86asm.X0, x86asm.Y0, x86asm.Z0} {
		if r >= first && r < first+32 {
			return &c.vectors[r-first], 16 << i
		}
	}
	return nil, 0
}

func isMask(arg x86asm.Arg) bool {
	r, _ := arg.(x86asm.Reg)
	return r >= x86asm.K0 && r <= x86asm.K7
}

func (c *cpu) operands(in *inst) *operands {
	o := &operands{mask: ^uint64(0)}
	if d, _ := c.vectorRegister(in.Args[0]); d != nil {
		o.d = *d
	}
	next := []*vector{&o.x, &o.y}
	for i := 1; i < len(in.Args) && in.Args[i] != nil; i++ {
		register, size := c.vectorRegister(in.Args[i])
		switch arg := in.Args[i].(type) {
		case x86asm.Imm:
			o.imm = uint64(uint8(arg))
			continue
		case x86asm.Mem:
			for at := 0; at == 0 || in.Broadcast && at < len(vector{}); at += in.MemBytes {
				copy(next[0][at:], interp.HostBytes(c.address(arg), uint64(in.MemBytes)))
			}
		case x86asm.Reg:
			if i == 1 && isMask(arg) && in.Op != x86asm.VPMOVM2Q {
				if arg != x86asm.K0 {
					o.mask = c.get(in, i)
				}
				continue
			}
			if register != nil {
				copy(next[0][:], register[:size])
			} else {
				putNumber(next[0][:], c.get(in, i))
			}
		}
		next = next[1:]
	}
	return o
}

func vectorMeaning(in *inst) func(*cpu, *inst) {
	meaning, known := vectorMeanings[in.Op]
	if !known {
		meaning, known = floatMeaning(in.Op)
	}
	if !known {
		return nil
	}
	return func(c *cpu, in *inst) { c.apply(in, meaning) }
}

func (c *cpu) apply(in *inst, meaning lanewise) {
	o, size := c.operands(in), meaning.size
	var to []byte
	switch register, bytes := c.vectorRegister(in.Args[0]); {
	case register != nil:
		clear(register[bytes:])
		to = register[:bytes]
	case isMask(in.Args[0]):
		var result uint64
		for i := range len(vector{}) / size {
			result |= meaning.element(o, i) << i
		}
		c.set(in, 0, result&o.mask)
		return
	default:
		memory, ok := in.Args[0].(x86asm.Mem)
		if !ok {
			c.set(in, 0, meaning.element(o, 0))
			return
		}
		to = interp.HostBytes(c.address(memory), uint64(in.MemBytes))
		if in.Op == x86asm.VMOVHPS {
			putNumber(to, o.x.element(8, 1))
			return
		}
	}
	for i := range len(to) / size {
		if o.mask>>i&1 == 1 || in.Op == x86asm.VPBLENDMD {
			putNumber(to[size*i:][:size], meaning.element(o, i))
		} else if in.Zeroing {
			clear(to[size*i:][:size])
		}
	}
}

func dwords(f func(x, y uint32) uint32) lanewise {
	return lanewise{4, func(o *operands, i int) uint64 {
		return uint64(f(uint32(o.x.element(4, i)), uint32(o.y.element(4, i))))
	}}
}

// byImmediate makes the immediate the second operand of every dword.
func byImmediate(f func(x, y uint32) uint32) lanewise {
	return lanewise{4, func(o *operands, i int) uint64 { return uint64(f(uint32(o.x.element(4, i)), uint32(o.imm))) }}
}

func shiftLeft(x, n uint32) uint32   { return x << n }
func shiftRight(x, n uint32) uint32  { return x >> n }
func shiftSigned(x, n uint32) uint32 { return uint32(int32(x) >> n) }
func rotateRight(x, n uint32) uint32 { return bits.RotateLeft32(x, -int(n%32)) }
func and(x, y uint32) uint32         { return x & y }
func xor(x, y uint32) uint32         { return x ^ y }

// resized converts elements from one size to another.
func resized(from, to int, sign bool) lanewise {
	return lanewise{to, func(o *operands, i int) uint64 {
		if sign {
			return uint64(signed(o.x.element(from, i), from))
		}
		return o.x.element(from, i)
	}}
}

// first keeps only the first element.
func first(size int) lanewise {
	return lanewise{size, func(o *operands, i int) uint64 { return o.x.element(size, 0) * bit(i == 0) }}
}

// picked takes each dword from two vectors end to end.
func picked(sources func(o *operands) (x, y *vector), index func(o *operands, i int) uint64) lanewise {
	return lanewise{4, func(o *operands, i int) uint64 {
		x, y := sources(o)
		at := index(o, i)
		return [...]*vector{x, y}[at>>4&1].element(4, int(at&15))
	}}
}

func xAndY(o *operands) (x, y *vector) { return &o.x, &o.y }

func comparing(sign uint64) lanewise {
	return lanewise{4, func(o *operands, i int) uint64 {
		x, y := o.x.element(4, i)^sign, o.y.element(4, i)^sign
		return bit([...]bool{x == y, x < y, x <= y, false}[o.imm&3]) ^ o.imm>>2&1
	}}
}

var vectorMeanings = map[x86asm.Op]lanewise{
	x86asm.VMOVUPS: resized(4, 4, false), x86asm.VMOVD: first(4), x86asm.VMOVQ: first(8),
	x86asm.VPMOVDB: resized(4, 1, false), x86asm.VPMOVDW: resized(4, 2, false),
	x86asm.VPMOVZXBD: resized(1, 4, false), x86asm.VPMOVZXWD: resized(2, 4, false),
	x86asm.VPMOVSXBD: resized(1, 4, true), x86asm.VPMOVSXWD: resized(2, 4, true),
	x86asm.VMOVHPS:      {8, func(o *operands, i int) uint64 { return [...]*vector{&o.x, &o.y}[i].element(8, 0) }},
	x86asm.VPBROADCASTD: {4, func(o *operands, _ int) uint64 { return o.x.element(4, 0) }},
	x86asm.VPBROADCASTQ: {8, func(o *operands, _ int) uint64 { return o.x.element(8, 0) }},
	x86asm.VPMOVM2Q:     {8, func(o *operands, i int) uint64 { return -(o.x.element(8, 0) >> i & 1) }},

	x86asm.VANDPS: dwords(and), x86asm.VPANDD: dwords(and), x86asm.VXORPS: dwords(xor), x86asm.VPXORD: dwords(xor),
	x86asm.VPSLLVD: dwords(shiftLeft), x86asm.VPSRLVD: dwords(shiftRight), x86asm.VPSRAVD: dwords(shiftSigned),
	x86asm.VPSLLD: byImmediate(shiftLeft), x86asm.VPSRLD: byImmediate(shiftRight), x86asm.VPSRAD: byImmediate(shiftSigned),
	x86asm.VPRORVD: dwords(rotateRight), x86asm.VPRORD: byImmediate(rotateRight),
	x86asm.VORPS:     dwords(func(x, y uint32) uint32 { return x | y }),
	x86asm.VPADDD:    dwords(func(x, y uint32) uint32 { return x + y }),
	x86asm.VPSUBD:    dwords(func(x, y uint32) uint32 { return x - y }),
	x86asm.VPMULLD:   dwords(func(x, y uint32) uint32 { return x * y }),
	x86asm.VPMINUD:   dwords(func(x, y uint32) uint32 { return min(x, y) }),
	x86asm.VPMAXUD:   dwords(func(x, y uint32) uint32 { return max(x, y) }),
	x86asm.VPMINSD:   dwords(func(x, y uint32) uint32 { return uint32(min(int32(x), int32(y))) }),
	x86asm.VPMAXSD:   dwords(func(x, y uint32) uint32 { return uint32(max(int32(x), int32(y))) }),
	x86asm.VPLZCNTD:  dwords(func(x, _ uint32) uint32 { return uint32(bits.LeadingZeros32(x)) }),
	x86asm.VPTESTMD:  dwords(func(x, y uint32) uint32 { return uint32(bit(x&y != 0)) }),
	x86asm.VPTESTNMD: dwords(func(x, y uint32) uint32 { return uint32(bit(x&y == 0)) }),
	x86asm.VPCMPUD:   comparing(0), x86asm.VPCMPD: comparing(1 << 31),

	x86asm.VPMULUDQ: {8, func(o *operands, i int) uint64 { return o.x.element(4, 2*i) * o.y.element(4, 2*i) }},
	x86asm.VPMULDQ: {8, func(o *operands, i int) uint64 {
		return uint64(signed(o.x.element(4, 2*i), 4) * signed(o.y.element(4, 2*i), 4))
	}},
	x86asm.VPSRAW: {2, func(o *operands, i int) uint64 { return uint64(signed(o.x.element(2, i), 2) >> o.imm) }},
	x86asm.VPMADDWD: dwords(func(x, y uint32) uint32 {
		return uint32(int32(int16(x))*int32(int16(y)) + int32(x)>>16*(int32(y)>>16))
	}),
	x86asm.VPMADDUBSW: {2, func(o *operands, i int) uint64 {
		sum := int(o.x[2*i])*int(int8(o.y[2*i])) + int(o.x[2*i+1])*int(int8(o.y[2*i+1]))
		return uint64(min(max(sum, -1<<15), 1<<15-1))
	}},
	x86asm.VPTERNLOGD: {4, func(o *operands, i int) (result uint64) {
		a, b, c := o.d.element(4, i), o.x.element(4, i), o.y.element(4, i)
		for row := range uint64(8) {
			result |= -(o.imm >> row & 1) & (a ^ (row>>2&1 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
		}
		return result
	}},

	x86asm.VPBLENDMD: picked(xAndY, func(o *operands, i int) uint64 { return uint64(i) + o.mask>>i&1*16 }),
	x86asm.VPERMD:    picked(xAndY, func(o *operands, i int) uint64 { return o.x.element(4, i) | 16 }),
	x86asm.VPERMI2D:  picked(xAndY, func(o *operands, i int) uint64 { return o.d.element(4, i) }),
	x86asm.VPERMT2D: picked(func(o *operands) (x, y *vector) { return &o.d, &o.y }, func(o *operands, i int) uint64 {
		return o.x.element(4, i)
	}),
	x86asm.VPSHUFD:       picked(xAndY, func(o *operands, i int) uint64 { return uint64(i&^3) + o.imm>>(i%4*2)&3 }),
	x86asm.VSHUFPS:       picked(xAndY, func(o *operands, i int) uint64 { return uint64(i&^3+i&2*8) + o.imm>>(i%4*2)&3 }),
	x86asm.VUNPCKLPS:     picked(xAndY, func(_ *operands, i int) uint64 { return uint64(i&^3 + i%4/2 + i%2*16) }),
	x86asm.VUNPCKHPS:     picked(xAndY, func(_ *operands, i int) uint64 { return uint64(i&^3 + 2 + i%4/2 + i%2*16) }),
	x86asm.VEXTRACTI32X4: picked(xAndY, func(o *operands, i int) uint64 { return 4*o.imm + uint64(i) }),
	x86asm.VPINSRD: picked(xAndY, func(o *operands, i int) uint64 {
		return [...]uint64{uint64(i), 16}[bit(uint64(i) == o.imm)]
	}),
	x86asm.VINSERTI32X4: picked(xAndY, func(o *operands, i int) uint64 {
		return [...]uint64{uint64(i), uint64(16 + i%4)}[bit(uint64(i/4) == o.imm)]
	}),
}
