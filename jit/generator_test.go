//go:build linux

package jit

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/wavejit/wavejit/isa"
)

// generator writes random kernels with the habits of compiled ones: index arithmetic, accesses to
// every memory, divergence, loops and barriers.
//
//	s[0:1]    global memory        v0       the work-item's number
//	s2 to s7  small parameters     v1 to v7 indices
//	s[8:11]   a raw buffer         v8 to v15 data
//	s[12:15]  a swizzled one       v16 to v19 addresses
//	s16 to s19 temporaries         v24      the same in all lanes
//	s20 on    saved masks, and from s40 loop counters
type generator struct {
	*rand.Rand
	strings.Builder
	target *isa.Target
	labels int
}

// The sizes of the memories. Indices are cut to indexMask, and scaled by at most 16.
const (
	indexMask    = 0xfff
	globalBytes  = 128 << 10
	ldsBytes     = 8 << 10
	scratchBytes = 256 // for each lane
)

func (g *generator) line(format string, args ...any) { fmt.Fprintf(g, format+"\n", args...) }

func (g *generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) index() string     { return fmt.Sprint("v", g.IntN(8)) }
func (g *generator) datum() string     { return fmt.Sprint("v", 8+g.IntN(8)) }
func (g *generator) parameter() string { return fmt.Sprint("s", 2+g.IntN(6)) }
func (g *generator) any() string       { return g.one(g.index(), g.datum()) }

func (g *generator) small() string {
	return g.one(g.parameter(), g.parameter(), "0", "1", "2", "3", "4", "5", "7", "15", "16", "31", "32", "63", "-1", "-16")
}

func (g *generator) data(dwords int) string {
	if dwords == 1 {
		return g.datum()
	}
	first := 8 + 2*g.IntN(5-(dwords+1)/2)
	return fmt.Sprintf("v[%d:%d]", first, first+dwords-1)
}

func (g *generator) label() string {
	g.labels++
	return fmt.Sprint(".L", g.labels)
}

func (g *generator) kernel() {
	for i := 1; i < 8; i++ {
		g.line("v_mov_b32 v%d, v0", i)
	}
	g.line("v_mov_b32 v24, %s", g.small())
	g.statements(6+g.IntN(30), 0)
	if g.IntN(2) == 0 {
		g.line("s_movrels_b32 s100, s0") // keeps every register live
	}
	g.line("v_lshlrev_b32 v16, 5, v0")
	g.line("global_store_dwordx4 v16, v[8:11], s[0:1]\nglobal_store_dwordx4 v16, v[12:15], s[0:1] offset:16\ns_endpgm")
}

func (g *generator) statements(count, depth int) {
	for range count {
		switch n := g.IntN(40); {
		case n < 12:
			g.indexArithmetic()
		case n < 18:
			g.dataArithmetic()
		case n < 24:
			g.global()
		case n < 29:
			g.lds()
		case n < 31:
			g.private()
		case n < 33:
			g.scalar()
		case n < 34 && depth == 0:
			g.line("s_barrier")
		case n < 35:
			g.crossLane()
		case depth < 3:
			[...]func(int){g.divergentIf, g.divergentIf, g.uniformIf, g.uniformLoop, g.divergentLoop, g.escapeLoop}[g.IntN(6)](depth)
		}
	}
}

func (g *generator) indexArithmetic() {
	dst := fmt.Sprint("v", 1+g.IntN(7))
	switch g.IntN(9) {
	case 8:
		g.division(dst)
	case 0:
		g.line("%s %s, %d, %s", g.one("v_lshlrev_b32", "v_lshrrev_b32", "v_ashrrev_i32"), dst, g.IntN(7), g.index())
	case 1:
		g.line("%s %s, %s, %d, %s", g.one("v_lshl_add_u32", "v_lshl_or_b32", "v_mad_u32_u24"), dst, g.one(g.index(), g.parameter()), g.IntN(9), g.index())
	case 2:
		g.line("v_bfe_u32 %s, %s, %d, %d", dst, g.index(), g.IntN(6), 1+g.IntN(8))
	case 3:
		g.compare()
		g.line("v_cndmask_b32 %s, %s, %s, vcc", dst, g.index(), g.index())
	default:
		op := g.one("v_add_u32", "v_add_u32", "v_sub_u32", "v_subrev_u32", "v_and_b32", "v_or_b32", "v_xor_b32", "v_mul_lo_u32",
			"v_mul_i32_i24", "v_min_i32", "v_max_i32", "v_min_u32", "v_max_u32")
		g.line("%s %s, %s, %s", op, dst, g.one(g.small(), g.small(), g.small(), g.index(), g.any()), g.index())
	}
}

// division gives a quotient or a remainder, or nearly: by a constant, or by a parameter's reciprocal.
func (g *generator) division(dst string) {
	index, divisor := g.index(), g.parameter()
	if g.IntN(3) == 0 {
		g.line("s_mov_b32 s16, %s\nv_mul_hi_%s %s, s16, %s", g.one("0x15d868", "0x2aaaaaab", "-5000000"), g.one("u32", "i32"), dst, index)
		return
	}
	g.line("v_cvt_f32_u32 v16, %s\nv_rcp_iflag_f32 v16, v16\nv_mul_f32 v16, 0x4f7ffffe, v16", divisor)
	if g.IntN(2) == 0 { // as for 64 bits
		g.line("v_mul_f32 v17, 0x37800000, v16\nv_trunc_f32 v17, v17\nv_fma_f32 v16, v17, 4.0, v16")
	}
	g.line("v_cvt_u32_f32 v16, v16\nv_ashrrev_i32 v17, 31, %[1]s\nv_xor_b32 v17, v17, %[1]s\nv_mul_hi_u32 %[2]s, v17, v16", index, dst)
	if g.IntN(2) == 0 {
		g.line("v_mul_lo_u32 v16, %[1]s, %s\nv_sub_u32 %[1]s, v17, v16", dst, divisor)
	}
}

func (g *generator) dataArithmetic() {
	dst := g.datum()
	switch g.IntN(7) {
	case 6:
		g.compare()
		g.line("v_cndmask_b32 v16, %s, %s, vcc\nv_ldexp_f32 %s, %s, v16", g.one("0", "-16", "64"), g.one(g.index(), "v24"), dst, g.datum())
		g.line("v_cmp_o_f32 vcc, %[1]s, %[1]s\nv_cndmask_b32 %[1]s, 1.0, %[1]s, vcc", dst)
	case 0, 1:
		g.line("%s %s, %s, %s", g.one("v_add_u32", "v_xor_b32", "v_mul_lo_u32", "v_lshrrev_b32"), dst, g.one(g.any(), g.small()), g.any())
	case 2:
		g.line("v_swap_b32 %s, %s", dst, g.datum())
	case 3:
		g.line("v_fma_f64 v[16:17], %s, %s, -%s\nv_cvt_i32_f64 %s, v[16:17]", g.data(2), g.data(2), g.data(2), dst)
		g.line("v_mov_b32 v16, 0\nv_mov_b32 v17, 0")
	default:
		g.line("%s %s, %s, %s, -%s", g.one("v_fma_f32", "v_max3_f32", "v_div_fixup_f32"), dst, g.datum(), g.one(g.datum(), "0.5"), g.datum())
		g.line("v_cmp_o_f32 vcc, %[1]s, %[1]s\nv_cndmask_b32 %[1]s, 1.0, %[1]s, vcc", dst)
	}
}

func (g *generator) scalar() {
	switch g.IntN(3) {
	case 0:
		g.line("s_and_b32 s16, %s, 0xffc\ns_load_dwordx2 s[16:17], s[0:1], s16\nv_xor_b32 %s, s17, %s", g.parameter(), g.datum(), g.datum())
	case 1:
		g.line("s_add_u32 s16, s0, %s\ns_addc_u32 s17, s1, 0\ns_load_dword s16, s[16:17], 0x40\nv_mov_b32 %s, s16", g.one("4", "0xfff0"), g.datum())
	default:
		g.line("%s s7, %s, %s", g.one("s_add_i32", "s_and_b32", "s_mul_i32", "s_min_i32"), g.parameter(), g.small())
	}
}

func (g *generator) crossLane() {
	switch g.IntN(4) {
	case 0:
		g.line("v_readfirstlane_b32 s7, %s", g.index())
	case 1:
		g.line("v_writelane_b32 %s, s7, %d\nv_readlane_b32 s6, %s, %d", g.datum(), g.IntN(64), g.any(), g.IntN(64))
	case 2:
		if g.IntN(2) == 0 { // the lane's number, as compilers work it out
			g.line("v_mbcnt_lo_u32_b32 v16, -1, 0\nv_mbcnt_hi_u32_b32 v16, -1, v16\nv_xor_b32 v%d, %s, v16", 1+g.IntN(7), g.small())
		}
		g.line("v_lshlrev_b32 v16, 2, %s\nds_bpermute_b32 %s, v16, %s", g.index(), g.datum(), g.any())
	default:
		g.line("v_add_u32_dpp %s, %s, %s %s", g.datum(), g.any(), g.any(), g.one("row_shr:1", "row_shl:5 bound_ctrl:1", "row_bcast:15 row_mask:0xa", "wave_ror:1"))
	}
}

// width is the size of an access, as the mnemonics have it.
type width struct {
	bytes                int
	load, store, ldsLoad string
}

func (g *generator) width() (w width, scale int) {
	w = [...]width{
		{4, "dword", "dword", "b32"}, {4, "dword", "dword", "b32"}, {4, "dword", "dword", "b32"},
		{8, "dwordx2", "dwordx2", "b64"}, {12, "dwordx3", "dwordx3", "b96"}, {16, "dwordx4", "dwordx4", "b128"},
		{1, "ubyte", "byte", "u8"}, {1, "sbyte_d16_hi", "byte_d16_hi", "i8"}, {2, "ushort", "short", "u16"}, {2, "sshort", "short", "i16"},
	}[g.IntN(10)]
	for 1<<scale < w.bytes || scale < 4 && g.IntN(6) == 0 {
		scale++
	}
	return w, scale
}

// access emits a load, a store or an atomic. Its operands are the address, the data, and the rest.
func (g *generator) access(prefix string, w width, address, rest string) {
	data := g.data((w.bytes + 3) / 4)
	switch n := g.IntN(8); {
	case n < 4:
		g.line("%s_load_%s %s, %s%s", prefix, w.load, data, address, rest)
	case n < 7 || prefix == "scratch" || w.bytes != 4 && w.bytes != 8:
		g.line("%s_store_%s %s, %s%s", prefix, w.store, address, data, rest)
	default:
		op, returns, source := g.one("add", "sub", "swap", "smin", "umax", "and", "or", "xor", "cmpswap"), "glc", data
		if op == "cmpswap" {
			source = g.data(w.bytes / 2)
		}
		if w.bytes == 8 {
			op += "_x2"
		}
		if g.target.ArchitectedScratch {
			returns = "sc0"
		}
		if g.IntN(2) == 0 {
			g.line("%s_atomic_%s %s, %s%s", prefix, op, address, source, rest)
		} else {
			g.line("%s_atomic_%s %s, %s, %s%s %s", prefix, op, data, address, source, rest, returns)
		}
	}
}

func (g *generator) global() {
	w, scale := g.width()
	offset := fmt.Sprint(" offset:", 16*g.IntN(200))
	g.line("v_and_b32 v16, %d, %s", indexMask, g.one(g.index(), g.index(), g.any()))
	switch g.IntN(7) {
	case 5: // elements that overlap, have gaps, or are not aligned
		g.line("v_and_b32 v16, 0x3ff, v16\nv_mul_u32_u24 v16, %d, v16", (1+g.IntN(13))<<(3*g.IntN(2)))
		g.line("global_load_%s %s, v16, s[0:1] offset:%d", w.load, g.data((w.bytes+3)/4), g.IntN(200))
		return
	case 6:
		g.neighbours(w, scale)
		return
	case 0:
		g.line("v_lshlrev_b32 v16, %d, v16", scale)
		g.access("global", w, "v16", ", s[0:1]"+offset)
		return
	case 1:
		g.line("v_lshlrev_b32 v16, %d, v16", scale)
		g.line("buffer_%s %s, v16, s[8:11], %s offen%s", g.one("load_"+w.load, "store_"+w.store), g.data((w.bytes+3)/4), g.one("0", "64"), offset)
		return
	case 2:
		g.line("v_mad_u64_u32 v[16:17], vcc, v16, %d, s[0:1]", 1<<scale)
	case 3:
		g.line("v_mov_b32 v17, v16\nv_mov_b32 v16, 0\nv_ashrrev_i64 v[16:17], %d, v[16:17]", 32-scale)
		g.line("v_mov_b32 v18, s1\nv_add_co_u32 v16, vcc, s0, v16\nv_addc_co_u32 v17, vcc, %s, vcc", g.one("v18, v17", "v17, v18"))
	default:
		g.line("v_ashrrev_i32 v17, 31, v16\nv_lshlrev_b64 v[16:17], %d, v[16:17]", scale)
		g.line("v_mov_b32 v18, s1\nv_add_co_u32 v16, s[16:17], s0, v16\nv_addc_co_u32 v17, vcc, v18, v17, s[16:17]")
	}
	switch g.IntN(6) {
	case 0: // some lanes, or all, go to LDS instead
		g.compare()
		g.line("v_mov_b32 v18, %#x\nv_and_b32 v19, 0x1ff0, v16", isa.SharedAperture>>32)
		g.line("v_cndmask_b32 v16, v16, v19, vcc\nv_cndmask_b32 v17, v17, v18, vcc")
		fallthrough
	case 1:
		g.access("flat", w, "v[16:17]", offset)
	default:
		g.access("global", w, "v[16:17]", ", off"+offset)
	}
}

// neighbours accesses elements near the index in v16, which is first moved near a limit of the
// planner's, or of its type. The pointer is moved back to match.
func (g *generator) neighbours(w width, scale int) {
	origins := []int64{0, 1<<30 - 100, -1<<30 - 100, 1<<31 - 8192, -1 << 31, 1<<31 - 100, 1<<32 - 8192}
	which := g.IntN(len(origins))
	origin := origins[which]
	signed := origin < 0 || which < 4 && g.IntN(2) == 0
	back := uint64(-origin << scale)
	g.line("s_add_u32 s16, s0, %#x\ns_addc_u32 s17, s1, %#x", uint32(back), uint32(back>>32))
	g.line("s_and_b32 s18, %s, 63\ns_add_i32 s18, s18, %#x\nv_add_u32 v18, s18, v16", g.parameter(), uint32(origin+8))
	for range 1 + g.IntN(3) {
		g.line("v_add_u32 v16, %d, v18\n%s", g.IntN(40)-8, map[bool]string{true: "v_ashrrev_i32 v17, 31, v16", false: "v_mov_b32 v17, 0"}[signed])
		g.line("v_lshlrev_b64 v[16:17], %d, v[16:17]", scale)
		g.line("v_mov_b32 v19, s17\nv_add_co_u32 v16, vcc, s16, v16\nv_addc_co_u32 v17, vcc, v19, v17, vcc")
		g.access("global", w, "v[16:17]", ", off")
	}
}

// lds strays out of range at times, which is no fault.
func (g *generator) lds() {
	w, scale := g.width()
	g.line("v_lshlrev_b32 v16, %d, %s", scale, g.one(g.index(), g.index(), g.index(), g.any()))
	if g.IntN(3) > 0 {
		g.line("v_and_b32 v16, %d, v16", ldsBytes/2-1)
	}
	data, offset := g.data((w.bytes+3)/4), 16*g.IntN(200)
	switch n := g.IntN(10); {
	case n < 3:
		g.line("ds_read_%s %s, v16 offset:%d", w.ldsLoad, data, offset)
	case n < 6 || w.bytes != 4 && w.bytes != 8:
		g.line("ds_write_b%d v16, %s offset:%d", 8*w.bytes, data, offset)
	case n == 6:
		first := g.IntN(70)
		g.line("ds_read2_b%d %s, v16 offset0:%d offset1:%d", 8*w.bytes, g.data(w.bytes/2), first, [...]int{first + 1, g.IntN(70)}[g.IntN(2)])
	case n == 7:
		g.line("ds_write2_b%d v16, %s, %s offset0:%d offset1:%d", 8*w.bytes, data, g.data(w.bytes/4), g.IntN(70), g.IntN(70))
	case n == 8:
		g.line("%s%d v16, %s offset:%d", g.one("ds_add_u", "ds_add_u", "ds_max_i", "ds_or_b"), 8*w.bytes, data, offset)
	default:
		g.line("%s%d %s, v16, %s offset:%d", g.one("ds_add_rtn_u", "ds_min_rtn_u", "ds_wrxchg_rtn_b"), 8*w.bytes, g.data(w.bytes/4), data, offset)
	}
}

func (g *generator) private() {
	w, _ := g.width()
	offset := fmt.Sprint(" offset:", 4*g.IntN(8))
	g.line("v_and_b32 v16, %s, %s", g.one("0x70", "0x7c", "0x7f"), g.one(g.index(), g.any()))
	switch g.IntN(4) {
	case 0:
		g.line("s_and_b32 s16, %s, 0x7c", g.parameter())
		g.access("scratch", w, "off", ", s16"+offset)
	case 1:
		g.access("scratch", w, "v16", ", off"+offset)
	case 2:
		g.line("v_mov_b32 v17, %#x", isa.PrivateAperture>>32)
		g.line("flat_%s%s", g.one(fmt.Sprintf("load_%s %s, v[16:17]", w.load, g.data((w.bytes+3)/4)),
			fmt.Sprintf("store_%s v[16:17], %s", w.store, g.data((w.bytes+3)/4))), offset)
	default:
		g.line("buffer_%s %s, %s%s", g.one("load_"+w.load, "store_"+w.store), g.data((w.bytes+3)/4),
			g.one("v16, s[12:15], 0 offen", "off, s[12:15], 0"), offset)
	}
}

func (g *generator) compare() {
	g.line("v_cmp_%s_%s vcc, %s, %s", g.one("lt", "le", "gt", "ge", "eq", "ne"), g.one("i32", "u32"),
		g.one(g.small(), g.parameter(), "100", g.any()), g.one(g.index(), g.index(), g.any()))
}

func savedMask(depth int) string { return fmt.Sprintf("s[%d:%d]", 20+2*depth, 21+2*depth) }

func (g *generator) divergentIf(depth int) {
	saved, otherwise, end := savedMask(depth), g.label(), g.label()
	skip := func(to string) {
		if g.IntN(3) > 0 {
			g.line("s_cbranch_execz %s", to)
		}
	}
	g.compare()
	g.line("s_and_saveexec_b64 %[1]s, vcc\ns_xor_b64 %[1]s, exec, %[1]s", saved)
	skip(otherwise)
	g.statements(1+g.IntN(6), depth+1)
	g.line("%s:\ns_andn2_saveexec_b64 %[2]s, %[2]s", otherwise, saved)
	skip(end)
	g.statements(g.IntN(3), depth+1)
	g.line("%s:\ns_or_b64 exec, exec, %s", end, saved)
}

func (g *generator) uniformIf(depth int) {
	end := g.label()
	if g.IntN(2) == 0 {
		g.compare()
		g.line("s_cbranch_%s %s", g.one("vccz", "vccnz"), end)
	} else {
		g.line("s_cmp_lt_i32 %s, %s\ns_cbranch_scc%d %s", g.parameter(), g.small(), g.IntN(2), end)
	}
	g.statements(1+g.IntN(5), depth+1)
	g.line("%s:", end)
}

func (g *generator) uniformLoop(depth int) {
	top := g.label()
	g.line("s_mov_b32 s%d, %d\n%s:", 40+depth, 1+g.IntN(5)+g.IntN(2)*g.IntN(16>>depth), top)
	g.statements(1+g.IntN(6), depth+1)
	g.line("s_add_i32 s%[1]d, s%[1]d, -1\ns_cmp_gt_i32 s%[1]d, 0\ns_cbranch_scc1 %s", 40+depth, top)
}

func (g *generator) divergentLoop(depth int) {
	saved, top := savedMask(depth), g.label()
	g.line("s_mov_b64 %s, exec\nv_and_b32 v%d, 3, %s\n%s:", saved, 20+depth, g.any(), top)
	g.statements(1+g.IntN(6), depth+1)
	g.line("v_add_u32 v%[1]d, -1, v%[1]d\nv_cmp_gt_i32 vcc, 0, v%[1]d\ns_andn2_b64 exec, exec, vcc", 20+depth)
	g.line("s_cbranch_execnz %s\ns_mov_b64 exec, %s", top, saved)
}

// escapeLoop is mostly arithmetic, and its lanes stay together for a while.
func (g *generator) escapeLoop(depth int) {
	saved, top, end, left := savedMask(depth), g.label(), g.label(), fmt.Sprint("v", 20+depth)
	g.line("s_mov_b64 %s, exec\nv_and_b32 %s, 7, %s\nv_add_u32 %[2]s, %[4]d, %[2]s\n%[5]s:", saved, left, g.any(), g.IntN(16>>depth), top)
	for range g.IntN(3) {
		[...]func(){g.dataArithmetic, g.indexArithmetic, g.scalar}[g.IntN(3)]()
	}
	g.line("v_add_u32 %[1]s, -1, %[1]s\nv_cmp_gt_i32 vcc, 0, %[1]s\ns_andn2_b64 exec, exec, vcc\ns_cbranch_execz %s", left, end)
	g.statements(g.IntN(3), depth+1)
	g.line("s_branch %s\n%s:\ns_mov_b64 exec, %s", top, end, saved)
}
