package isa

import (
	"slices"
	"strings"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// accessBytes gives the size that a word of a mnemonic names.
var accessBytes = map[string]uint8{
	"byte": 1, "ubyte": 1, "sbyte": 1, "b8": 1, "u8": 1, "i8": 1,
	"short": 2, "ushort": 2, "sshort": 2, "b16": 2, "u16": 2, "i16": 2,
	"dword": 4, "b32": 4, "u32": 4, "i32": 4, "f32": 4, "f16": 4, "bf16": 4,
	"dwordx2": 8, "x2": 8, "b64": 8, "u64": 8, "i64": 8, "f64": 8,
	"dwordx3": 12, "b96": 12, "dwordx4": 16, "b128": 16, "dwordx8": 32, "b256": 32, "dwordx16": 64, "b512": 64, "block": 128,
}

// atomicWords gives the operation that a word of a mnemonic names. The first such word counts.
var atomicWords = map[string]AtomicOp{
	"swap": AtomicSwap, "wrxchg": AtomicSwap, "wrxchg2": AtomicSwap, "wrxchg2st64": AtomicSwap, "storexchg": AtomicSwap,
	"cmpswap": AtomicCmpSwap, "fcmpswap": AtomicCmpSwap, "cmpst": AtomicCmpSwap, "cmpstore": AtomicCmpSwap,
	"add": AtomicAdd, "sub": AtomicSub, "rsub": AtomicRevSub, "inc": AtomicInc, "dec": AtomicDec,
	"min": AtomicMin, "smin": AtomicMin, "umin": AtomicMin, "fmin": AtomicMin,
	"max": AtomicMax, "smax": AtomicMax, "umax": AtomicMax, "fmax": AtomicMax,
	"and": AtomicAnd, "or": AtomicOr, "xor": AtomicXor, "mskor": AtomicMaskOr,
	"cond": AtomicCondSub, "csub": AtomicSubClamp, "ordered": AtomicOrderedAdd,
}

// returnBit is the bit of GFX12's temporal hint that makes an atomic return the old value.
const returnBit = 52

func (b *builder) memoryAccess() {
	if b.op == SHint {
		return
	}
	mem := &b.template.Mem
	mem.Space = b.space()
	b.cachePolicy()
	b.memory.format = b.bits("format")
	if b.op == CacheInvalidate || b.op == CacheWriteback {
		mem.Space = Global
		if b.format == "smem" {
			mem.Space = Constant
		}
		return
	}
	if at := slices.IndexFunc(b.words, func(word string) bool { return accessBytes[word] != 0 }); at >= 0 {
		mem.Bytes = accessBytes[b.words[at]]
	}
	mem.Signed = b.has("sbyte", "sshort", "i8", "i16")
	b.address()
	if b.op == Illegal {
		b.op = b.accessOp()
	}
	if !b.has("gws") {
		b.memory.gds = b.bits("gds")
	}
	b.data()
}

func (b *builder) cachePolicy() {
	b.memory = &memoryBits{coherent: b.bits("glc", "sc0", "sc1", "scc", "dlc")}
	if policy := b.bits("policy"); policy != nil {
		b.memory.coherent = table.Span(int(policy[0].Start), 2) // the scope
	}
	b.memory.deviceScope = b.deviceScope()
}

// returns gives the bit that makes a buffer's or an image's atomic return the old value.
func (b *builder) returns() table.Bits {
	if b.format == "vbuffer" || b.format == "vimage" {
		return table.Span(returnBit, 1)
	}
	return b.bits("glc", "sc0")
}

// deviceScope returns the bits that take an access or a cache operation beyond its workgroup.
func (b *builder) deviceScope() table.Bits {
	switch policy := b.bits("policy"); {
	case policy != nil:
		return table.Span(int(policy[0].Start)+1, 1) // the upper bit of the scope
	case b.Find("sc1") != nil:
		return b.bits("sc1")
	case b.has("gl0"):
		return nil
	case b.op == CacheInvalidate || b.op == CacheWriteback:
		return table.Constant(1, 1)
	case b.target.Generation == GFX10:
		return b.bits("dlc")
	default:
		return b.memory.coherent
	}
}

func (b *builder) space() Space {
	switch b.words[0] {
	case "s":
		if b.has("buffer") {
			return ConstantDesc
		}
		return Constant
	case "ds":
		return LDS
	case "flat":
		return Flat
	case "global":
		return Global
	case "scratch":
		return Private
	default:
		return Buffer
	}
}

func (b *builder) address() {
	bind := func(p place, role string) *binding {
		it := b.Find(role)
		if it == nil {
			return &binding{}
		}
		op := b.bind(p, it)
		if it.Widths[0] == 2 {
			op.typ = fixed(U64)
		}
		return op
	}
	bind(placeBase, "base")
	bind(placeSOffset, "soffset")
	switch {
	case b.op == DsSwizzleB32:
		bind(0, "addr")
		b.imm = b.number("offset", 1)
		return
	case b.has("gws"):
		bind(0, "addr")
	case b.Find("idxen") == nil:
		bind(placeAddr, "addr")
	default:
		b.bind(placeIndex, b.Find("addr")).dwords = 1
		if b.Find("offen") != nil {
			offset := b.bind(placeAddr, b.Find("addr"))
			offset.skip, offset.dwords = 1, 1
		}
	}
	b.offset = b.number("offset", 1)
	switch mem := &b.template.Mem; {
	case b.format == "smem" && b.offset.bits == nil:
		b.offset = b.number("imm", 1)
	case b.has("src2"):
		b.imm, b.offset = b.offset, number{}
	case b.Find("offset0") != nil:
		stride := int32(mem.Bytes)
		if strings.Contains(b.Mnemonic, "st64") || b.has("stride64") {
			stride *= 64
		}
		mem.Pair, b.offset, b.offset2 = true, b.number("offset0", stride), b.number("offset1", stride)
	}
}

// accessOp finds the Op of a memory instruction that has none by name.
func (b *builder) accessOp() Op {
	loads := b.has("load") || strings.HasPrefix(b.words[1], "read")
	stores := b.has("store") || strings.HasPrefix(b.words[1], "write")
	either := func(load, store Op) Op {
		if loads {
			return load
		}
		return store
	}
	mem := &b.template.Mem
	if b.has("format") {
		mem.Components, mem.Typed = uint8(len(b.words[len(b.words)-1])), b.words[0] == "tbuffer"
	}
	switch {
	case b.has("src2"):
		b.atomic()
		return DsSrc2
	case !loads && !stores:
		b.atomic()
		return Atomic
	case b.has("lds") || b.Find("lds") != nil:
		return either(LoadToLDS, StoreFromLDS)
	case b.has("format"):
		return either(LoadFormat, StoreFormat)
	case b.has("addtid") && mem.Space == LDS:
		return either(DsReadAddtidB32, DsWriteAddtidB32)
	case b.has("addtid"):
		return either(LoadAddtid, StoreAddtid)
	case b.has("tr") && mem.Space == LDS:
		return DsReadTr
	case b.has("tr"):
		return LoadTr
	case b.has("block"):
		return either(LoadBlock, StoreBlock)
	case b.words[1] == "scratch":
		return either(SScratchLoad, SScratchStore)
	default:
		return either(Load, Store)
	}
}

func (b *builder) atomic() {
	mem := &b.template.Mem
	if at := slices.IndexFunc(b.words, func(word string) bool { _, ok := atomicWords[word]; return ok }); at >= 0 {
		mem.Atomic = atomicWords[b.words[at]]
	}
	if b.has("clamp") {
		mem.Atomic = AtomicSubClamp
	}
	mem.Bytes = max(mem.Bytes, 4)
	if types := typesIn(b.Mnemonic); types != nil {
		mem.Type = types[0]
	} else {
		switch {
		case b.has("smin", "smax"):
			mem.Type = I32
		case b.has("fmin", "fmax", "fcmpswap"):
			mem.Type = F32
		}
		if mem.Bytes == 8 {
			mem.Type += U64 - U32
		}
	}
	if mem.Space != LDS {
		b.memory.coherent = table.Constant(1, 1)
	}
}

// data binds what is loaded and stored. Scalar and buffer instructions have one register for both.
func (b *builder) data() {
	dst, data, second := b.Find("dst"), b.Find("data"), b.Find("data1")
	switch b.op {
	case Load, LoadFormat, SScratchLoad, SMemtime, SMemrealtime:
		if dst == nil {
			dst, data = data, nil
		}
	case LoadToLDS, StoreFromLDS:
		return
	}
	if b.has("cmpst") {
		data, second = second, data
	}
	for i, it := range []*table.Item{dst, data, second} {
		if it != nil {
			b.shapeDatum(b.bind([...]place{placeDst, 0, 1}[i], it))
		}
	}
	mem := &b.template.Mem
	if b.op != Atomic || mem.Space == LDS {
		return
	}
	datum := *b.operand(0)
	if mem.Atomic == AtomicCmpSwap {
		expected := datum
		expected.place, expected.skip = 1, mem.Bytes/4
		b.operands = append(b.operands, expected)
	}
	if b.format != "flat" {
		datum.place, datum.unless = placeDst, b.returns().Inverse()
		b.operands = append(b.operands, datum)
	}
}

func (b *builder) shapeDatum(op *binding) {
	mem := &b.template.Mem
	switch b.op {
	case Atomic:
		op.typ, op.packed = fixed(mem.Type), mem.Type.is16Bit()
		fallthrough
	case Load, Store: // leaves out the status register of tfe, and the second datum of a compare-swap
		if op.dwords = (mem.Bytes + 3) / 4; mem.Pair && op.place == placeDst {
			op.dwords *= 2
		}
	case LoadFormat, StoreFormat:
		op.dwords = mem.Components
		if b.has("d16") {
			op.typ, op.packed = fixed(F16), b.target.Generation >= GFX9 && mem.Components > 1
		}
		if op.packed {
			op.dwords = (mem.Components + 1) / 2
		}
	case DsReadTr:
		op.typ = fixed(map[string]Type{"b4": U4, "b6": FP6, "b8": U8, "b16": U16}[b.words[len(b.words)-1]])
	case LoadTr:
		op.typ = fixed(map[string]Type{"b64": U8, "b128": U16}[b.words[len(b.words)-1]])
		mem.Bytes = 4 * op.item.Widths[0]
	case SMemtime, SMemrealtime:
		op.typ = fixed(U64)
	}
	if !b.has("d16") || mem.Components > 1 {
		return
	}
	if op.part = fixed(Low); b.has("hi") {
		op.part = fixed(High)
	}
	if op.place == placeDst && b.target.Generation >= GFX9 && !b.target.SRAMECC {
		op.fill = fixed(FillKeep)
	}
}
