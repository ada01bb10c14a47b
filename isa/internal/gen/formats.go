package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// The formats below follow the "Microcode Formats" chapters of AMD's manuals. They say only where
// the opcode and the registers lie; every other bit is learnt by flipping it.

// slot is a place where a format may have a register.
type slot struct {
	role    string
	bits    table.Bits // read as a source code
	sizedBy table.Bits // the bits on which the register's width depends
}

// setting gives a field a value.
type setting struct {
	bits  table.Bits
	value uint32
}

// variant is a part of a format within which the operands keep their places. An earlier variant
// goes before a later one that overlaps it.
type variant struct {
	words int
	slots []slot
	fixed []setting
	seeds [][]setting // tried in turn until the opcode decodes; all zeros if there is none
}

type format struct {
	table.Format
	variants []variant
}

func newFormat(name, prefix, opcode string, variants ...variant) format {
	value, _ := strconv.ParseUint(prefix, 2, 32)
	return format{table.Format{Name: name, Prefix: uint32(value), PrefixLen: len(prefix), OpcodeBits: table.ParseBits(opcode)}, variants}
}

func source(role, bits string) slot { return slot{role: role, bits: table.ParseBits(bits)} }

func vgpr(role string, start int) slot {
	return slot{role: role, bits: table.Span(start, 8).Then(table.Constant(1, 1))}
}

func (s slot) sized(bits string) slot {
	s.sizedBy = table.ParseBits(bits)
	return s
}

func set(bits string, value uint32) setting { return setting{table.ParseBits(bits), value} }

func plain(words int, slots ...slot) variant { return variant{words: words, slots: slots} }

func (v variant) with(slots ...slot) variant {
	v.slots = slices.Concat(v.slots, slots)
	return v
}

func (v variant) when(bits string, value uint32) variant {
	v.fixed = append(slices.Clone(v.fixed), set(bits, value))
	return v
}

func (v variant) seeded(seeds ...[]setting) variant {
	v.seeds = seeds
	return v
}

// orSeeded tries all zeros, and then each setting alone.
func (v variant) orSeeded(settings ...setting) variant {
	v.seeds = [][]setting{nil}
	for _, s := range settings {
		v.seeds = append(v.seeds, []setting{s})
	}
	return v
}

// primed tries the seeds with each value of a field in turn.
func (v variant) primed(bits string, values ...uint32) variant {
	var seeds [][]setting
	for _, value := range values {
		for _, seed := range v.allSeeds() {
			seeds = append(seeds, append([]setting{set(bits, value)}, seed...))
		}
	}
	return v.seeded(seeds...)
}

// each splits the variants by every value of a field.
func each(bits string, variants ...variant) []variant {
	var all []variant
	for _, v := range variants {
		for value := range uint32(1) << table.ParseBits(bits).Len() {
			all = append(all, v.when(bits, value))
		}
	}
	return all
}

// pick returns the choice for a generation: the first is for gfx8, and the last holds from there on.
func pick[T any](generation int, choices ...T) T { return choices[min(generation-8, len(choices)-1)] }

func formatsOf(generation int) []format {
	all := slices.Concat(scalarFormats(generation), vectorFormats(generation), memoryFormats(generation), graphicsFormats(generation))
	slices.SortStableFunc(all, func(a, b format) int { return b.PrefixLen - a.PrefixLen })
	return all
}

func scalarFormats(generation int) []format {
	dst, src0, src1 := source("dst", "16:7"), source("src", "0:8"), source("src", "8:8")
	return []format{
		newFormat("sop1", "101111101", "8:8", plain(1, dst, src0)),
		newFormat("sopc", "101111110", "16:7", plain(1, src0, src1)),
		newFormat("sopp", "101111111", "16:7", plain(1)),
		newFormat("sopk", "1011", "23:5", plain(1, dst)),
		newFormat("sop2", "10", "23:7", plain(1, dst, src0, src1)),
		newFormat("smem", pick(generation, "110000", "110000", "111101"), pick(generation, "18:8", "18:8", "18:8", "18:8", "13:6"),
			scalarMemory(generation)...),
	}
}

func scalarMemory(generation int) []variant {
	v := plain(2, source("data", "6:7"), source("base", "z:1+0:6"))
	low, high := source("soffset", "32:7"), source("soffset", "57:7")
	switch generation {
	case 8:
		return []variant{v.when("17:1", 1), v.with(low).when("17:1", 0)}
	case 9:
		const immediateAndRegister = "17:1+14:1"
		return []variant{
			v.when(immediateAndRegister, 1), v.with(low).when(immediateAndRegister, 0),
			v.with(high).when(immediateAndRegister, 2), v.with(high).when(immediateAndRegister, 3),
		}
	case 12:
		return []variant{v.when("57:7", table.CodeNull(generation)), v.with(high).primed("32:21", 0x30)}
	default:
		return []variant{v.with(high).when("32:21", 0), v.when("57:7", table.CodeNull(generation)).primed("32:21", 0x30), v.with(high).primed("32:21", 0x30)}
	}
}

// The codes of the first source that announce another word.
const (
	codeDPP8      = 0xe9
	codeDPP8Fetch = 0xea
	codeSDWA      = 0xf9
	codeDPP       = 0xfa
)

// withDPP returns the DPP variants of v, whose first source lies in the nine bits from start, and v.
func withDPP(generation int, v variant, start int) []variant {
	code, extra := table.Span(start, 9).String(), 32*v.words
	dpp := v.with(vgpr("src", extra))
	dpp.words++
	whole := v.with(source("src", code))
	if v.words == 2 && generation < 11 {
		return []variant{whole}
	}
	// 64-bit operations take only the control that shares one lane with its row.
	const shareLane, inOrder = 0x151, 0o76543210
	variants := []variant{dpp.when(code, codeDPP).primed(table.Span(extra+8, 9).String(), shareLane, 0)}
	if generation >= 10 {
		dpp8 := dpp.primed(table.Span(extra+8, 24).String(), inOrder)
		variants = append(variants, dpp8.when(code, codeDPP8), dpp8.when(code, codeDPP8Fetch))
	}
	return append(variants, whole)
}

func (v variant) allSeeds() [][]setting {
	if v.seeds == nil {
		return [][]setting{nil}
	}
	return v.seeds
}

// shortVector returns the variants of VOP1, VOP2 or VOPC.
func shortVector(generation int, name string, dsts ...slot) []variant {
	v := plain(1, dsts...)
	sdwa := plain(2, dsts...).when("0:9", codeSDWA).with(pick(generation, vgpr("src", 32), source("src", "32:8+~55:1")))
	if name != "vop1" {
		v = v.with(vgpr("src", 9))
		sdwa = sdwa.with(pick(generation, vgpr("src", 9), source("src", "9:8+~63:1")))
	}
	variants := withDPP(generation, v, 0)
	switch {
	case generation > 10:
		return variants
	case name == "vopc" && generation > 8:
		return slices.Insert(variants, 0, sdwa.when("47:1", 0), sdwa.when("47:1", 1).with(source("dst", "40:7")))
	default:
		return slices.Insert(variants, 0, sdwa.orSeeded(set("40:3", 6)))
	}
}

func vectorFormats(generation int) []format {
	dst, src1, src2 := vgpr("dst", 0), source("src", "41:9"), source("src", "50:9")
	vop3 := plain(2, dst, source("dst", "0:8"), source("carry", "8:7"), src1, src2).orSeeded(set("0:8", table.CodeEXEC))
	packed := plain(2, dst, src1, src2).orSeeded(set("59:2+14:1", 7))
	packedVariants := withDPP(generation, packed, 32)
	if generation == 9 {
		packedVariants = matrixVariants()
	}
	formats := []format{
		newFormat("vop1", "0111111", "9:8", shortVector(generation, "vop1", vgpr("dst", 17), source("dst", "17:8"))...),
		newFormat("vopc", "0111110", "17:8", shortVector(generation, "vopc")...),
		newFormat("vop2", "0", "25:6", shortVector(generation, "vop2", vgpr("dst", 17))...),
		newFormat("vop3", pick(generation, "110100", "110100", "110101"), "16:10", withDPP(generation, vop3, 32)...),
	}
	if generation >= 9 {
		formats = append(formats, newFormat("vop3p", pick(generation, "", "110100111", "11001100"), "16:7", packedVariants...))
	}
	if generation >= 11 {
		formats = append(formats, newFormat("vopd", "110010", "17:9", plain(2,
			vgpr("dst", 56), source("src", "0:9"), vgpr("src", 9),
			source("dst", "~56:1+49:7+~z:1"), source("src", "32:9"), vgpr("src", 41))))
	}
	return formats
}

// matrixVariants returns VOP3P for gfx9, where CBSZ and BLGP may give the formats of the matrices,
// and where two words with their scales may go before a matrix product.
func matrixVariants() []variant {
	product := func(at int) []slot {
		field := func(start, n int) string { return table.Span(at+start, n).String() }
		return []slot{
			vgpr("dst", at), source("src", field(32, 9)).sized(field(8, 3)),
			source("src", field(41, 9)).sized(field(61, 3)), source("src", field(50, 9)),
		}
	}
	scaled := plain(4, product(64)...).with(source("src", "32:9"), source("src", "41:9")).when("16:7", 0x2c).
		seeded([]setting{set("75:1", 1)}, []setting{set("75:1", 1), set("58:1", 1)})
	return []variant{
		scaled.when("80:16", 0xd3ad), scaled.when("80:16", 0xd3ae),
		plain(2, product(0)...).orSeeded(set("59:2+14:1", 7)),
	}
}

func memoryFormats(generation int) []format {
	ds := plain(2, vgpr("addr", 32), vgpr("data", 40), vgpr("data1", 48), vgpr("dst", 56)).
		orSeeded(set(pick(generation, "16:1", "16:1", "17:1"), 1))
	formats := []format{newFormat("ds", "110110", pick(generation, "17:8", "17:8", "18:8"), ds), flatFormat(generation)}
	if generation >= 12 {
		buffer := plain(3, vgpr("data", 32), vgpr("addr", 64), source("base", "41:7"), source("soffset", "0:7")).
			orSeeded(set("52:1", 1), set("55:7", 1))
		return append(formats, newFormat("vbuffer", "110001", "14:8", each("62:2+22:1", buffer)...))
	}
	buffer := plain(2, vgpr("addr", 32), vgpr("data", 40), source("base", "z:2+48:5"), source("soffset", "56:8")).
		orSeeded(set("14:1", 1), set("13:2", 3))
	shape := pick(generation, "12:2+55:1", "12:2+55:1", "12:2+55:1", "53:3")
	untyped := each(shape, buffer)
	if generation < 11 {
		untyped = each("16:1", untyped...)
	}
	return append(formats,
		newFormat("mubuf", "111000", pick(generation, "18:7", "18:7", "18:8"), untyped...),
		newFormat("mtbuf", "111010", pick(generation, "15:4", "15:4", "16:3+53:1", "15:4"), each(shape, buffer)...))
}

// flatFormat counts the segment as part of the opcode. An atomic's return, an absent address and a
// load to LDS each change the operands.
func flatFormat(generation int) format {
	if generation >= 12 {
		v := plain(3, vgpr("dst", 32), vgpr("data", 55), vgpr("addr", 64))
		return newFormat("flat", "111011", "14:8+24:2",
			each("52:1+49:1", v.when("0:7", table.CodeNull(generation)), v.with(source("base", "0:7")))...)
	}
	v := plain(2, vgpr("addr", 32), vgpr("data", 40), vgpr("dst", 56))
	var variants []variant
	for _, off := range pick(generation, nil, []uint32{0x7f}, []uint32{0x7d, 0x7f}, []uint32{0x7c}) {
		variants = append(variants, v.when("48:7", off))
	}
	variants = append(variants, v.with(source("base", "48:7")))
	return newFormat("flat", "110111", pick(generation, "18:7", "18:7+14:2", "18:7+14:2", "18:7+16:2"),
		each(pick(generation, "16:1", "16:1+13:1", "16:1+13:1", "14:1+55:1"), variants...)...)
}

func graphicsFormats(generation int) []format {
	exported := func(starts ...int) variant {
		v := plain(2).seeded([]setting{set("0:4", 15)})
		for i, start := range starts {
			v = v.with(vgpr("src", start).sized(table.Span(i, 1).String()))
		}
		return v
	}
	exports := []variant{exported(32, 40, 48, 56)}
	formats := imageFormats(generation)
	if generation < 11 {
		exports = []variant{exports[0].when("10:1", 0), exported(32, 32, 40, 40).when("10:1", 1)}
		formats = append(formats, newFormat("vintrp", pick(generation, "110101", "110101", "110010"), "16:2", plain(1, vgpr("dst", 18), vgpr("src", 0))))
	} else {
		formats = append(formats,
			newFormat("vinterp", "11001101", "16:7", plain(2, vgpr("dst", 0), source("src", "32:9"), source("src", "41:9"), source("src", "50:9"))),
			newFormat("ldsdir", "11001110", "20:2", plain(1, vgpr("dst", 0))))
	}
	return append(formats, newFormat("exp", pick(generation, "110001", "110001", "111110"), "", exports...))
}

func imageFormats(generation int) []format {
	list := func(sizedBy string, starts ...int) (slots []slot) {
		for _, start := range starts {
			slots = append(slots, vgpr(table.RoleList, start).sized(sizedBy))
		}
		return slots
	}
	if generation >= 12 {
		const shape = "0:3+6:1"
		v := plain(3, source("base", "41:7")).with(list(shape, 64, 72, 80, 88)...).
			seeded([]setting{set("22:4", 3)}, []setting{set("22:4", 15), set("4:1", 1)})
		return []format{
			newFormat("vimage", "110100", "14:8", each("6:1", v.with(vgpr("data", 32).sized("22:4+5:1+55:1")).with(list(shape, 56)...))...),
			newFormat("vsample", "111001", "14:8", v.with(vgpr("data", 32).sized("22:4+5:1+3:1"), source("sampler", "55:7"))),
		}
	}
	shape := pick(generation, "", "", "3:3+62:1", "2:3+16:1")
	rays := []setting{set("8:4", 15), set("12:1", 1), set("15:1", 1)}
	if generation == 11 {
		rays[1] = set("7:1", 1)
	}
	v := plain(2, vgpr("data", 40).sized(pick(generation, "8:4+63:1+16:1", "8:4+63:1+16:1", "8:4+63:1+16:1", "8:4+17:1+53:1")),
		source("base", "z:2+48:5"), source("sampler", pick(generation, "z:2+53:5", "z:2+53:5", "z:2+53:5", "z:2+58:5"))).
		seeded([]setting{set("8:4", 3)}, rays)
	variants := []variant{v.with(vgpr("addr", 32).sized(shape))}
	if extraWords := pick(generation, "", "", "1:2", "0:1"); extraWords != "" {
		variants[0] = variants[0].when(extraWords, 0)
		v = v.with(list(shape, 32)...)
		for n := 1; n < 1<<table.ParseBits(extraWords).Len(); n++ {
			at := 32 * v.words
			v = v.with(list(shape, at, at+8, at+16, at+24)...)
			v.words++
			variants = append(variants, v.when(extraWords, uint32(n)))
		}
		variants = each(shape[strings.Index(shape, "+")+1:], variants...)
	}
	return []format{newFormat("mimg", "111100", pick(generation, "18:7", "18:7", "18:7+0:1", "18:8"), variants...)}
}
