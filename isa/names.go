package isa

import (
	"strings"
	"sync"
)

// respell undoes the renamings of later generations that follow a pattern.
var respell = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		"_nc_", "_", "_num_", "_", "_dx9_zero_", "_legacy_",
		"_and_not1_", "_andn2_", "_or_not1_", "_orn2_", "_and_not0_", "_andn1_", "_or_not0_", "_orn1_",
		"_pk_rtz_", "_pkrtz_", "_pk_norm_", "_pknorm_",
		"_legacy_f16", "_f16", "_legacy_u16", "_u16", "_legacy_i16", "_i16",
	)
})

// synonyms has a line for each name of an Op, followed by the other mnemonics with that meaning.
// A mnemonic in brackets has an operand that the assembly leaves out: its result is also its last source.
const synonyms = `
illegal v_illegal s_code_end v_mfma_ld_scale_b32
s_hint s_wakeup s_icache_inv s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm s_inst_prefetch s_clause
s_hint s_set_inst_prefetch_distance s_delay_alu s_waitcnt_depctr s_wait_alu s_wait_event s_version ds_nop
s_hint s_atc_probe s_atc_probe_buffer s_dcache_discard s_dcache_discard_x2 s_buffer_prefetch_data
s_hint s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data s_prefetch_data_pc_rel
s_mov_b32 s_movk_i32
s_cmov_b32 s_cmovk_i32
s_add_u32 s_add_co_u32
s_sub_u32 s_sub_co_u32
s_add_i32 s_add_co_i32 s_addk_i32 s_addk_co_i32
s_sub_i32 s_sub_co_i32
s_addc_u32 s_add_co_ci_u32
s_subb_u32 s_sub_co_ci_u32
s_mul_i32 s_mulk_i32
s_ff1_i32_b32 s_ctz_i32_b32
s_ff1_i32_b64 s_ctz_i32_b64
s_flbit_i32_b32 s_clz_i32_u32
s_flbit_i32_b64 s_clz_i32_u64
s_flbit_i32 s_cls_i32
s_flbit_i32_i64 s_cls_i32_i64
s_bitset0_b32 [s_bitset0_b32]
s_bitset0_b64 [s_bitset0_b64]
s_bitset1_b32 [s_bitset1_b32]
s_bitset1_b64 [s_bitset1_b64]
s_fma_f32 [s_fmac_f32] s_fmaak_f32 s_fmamk_f32
s_fma_f16 [s_fmac_f16]
s_cvt_f32_f16 s_cvt_hi_f32_f16
s_setreg_b32 s_setreg_imm32_b32 s_round_mode s_denorm_mode
s_cbranch_cdbg s_cbranch_cdbgsys s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user
s_rfe_b64 s_rfe_restore_b64
s_endpgm s_endpgm_saved s_endpgm_ordered_ps_done
s_barrier s_barrier_wait
s_named_barrier s_barrier_init s_barrier_join s_barrier_leave
s_sleep s_sleep_var
s_sendmsg_rtn s_sendmsg_rtn_b32 s_sendmsg_rtn_b64
cache_invalidate s_dcache_inv s_dcache_inv_vol s_gl1_inv buffer_inv buffer_invl2 buffer_gl0_inv buffer_gl1_inv global_inv
cache_writeback s_dcache_wb s_dcache_wb_vol buffer_wbl2 buffer_wbinvl1 buffer_wbinvl1_vol global_wb global_wbinv
gds ds_ordered_count ds_add_gs_reg_rtn ds_sub_gs_reg_rtn
interpolate lds_param_load lds_direct_load ds_param_load ds_direct_load
export exp
v_nop v_clrexcp v_pipeflush
v_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32
v_addc_co_u32 v_addc_u32 v_add_co_ci_u32
v_subb_co_u32 v_subb_u32 v_sub_co_ci_u32
v_subbrev_co_u32 v_subbrev_u32 v_subrev_co_ci_u32
v_mad_u64_u32 v_mad_co_u64_u32
v_mad_i64_i32 v_mad_co_i64_i32
v_ffbh_u32 v_clz_i32_u32
v_ffbl_b32 v_ctz_i32_b32
v_ffbh_i32 v_cls_i32
v_mad_f32 [v_mac_f32] v_madak_f32 v_madmk_f32
v_mad_f16 [v_mac_f16] v_madak_f16 v_madmk_f16
v_fma_f32 [v_fmac_f32] v_fmaak_f32 v_fmamk_f32
v_fma_f16 [v_fmac_f16] v_fmaak_f16 v_fmamk_f16
v_fma_f64 [v_fmac_f64]
v_fma_legacy_f32 [v_fmac_legacy_f32]
v_pk_fma_f16 [v_pk_fmac_f16]
v_fma_mix_f16 v_fma_mixlo_f16 v_fma_mixhi_f16
v_mad_mix_f16 v_mad_mixlo_f16 v_mad_mixhi_f16
v_dot2_f32_f16 [v_dot2c_f32_f16] [v_dot2acc_f32_f16]
v_dot2_f32_bf16 [v_dot2c_f32_bf16] [v_dot2acc_f32_bf16]
v_dot2_i32_i16 [v_dot2c_i32_i16]
v_dot4_i32_i8 [v_dot4c_i32_i8]
v_dot8_i32_i4 [v_dot8c_i32_i4]
v_dot4_f32_fp8 v_dot4_f32_fp8_fp8 v_dot4_f32_fp8_bf8 v_dot4_f32_bf8_fp8 v_dot4_f32_bf8_bf8
v_cvt_pkaccum_u8_f32 [v_cvt_pkaccum_u8_f32]
v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32
v_cvt_flr_i32_f32 v_cvt_floor_i32_f32
v_cvt_f32_fp8 v_cvt_f32_bf8
v_cvt_pk_f32_fp8 v_cvt_pk_f32_bf8
v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32
v_cvt_sr_fp8_f32 v_cvt_sr_bf8_f32
`

// meaning is what a mnemonic stands for.
type meaning struct {
	op          Op
	name        string // of the Op, as a mnemonic
	accumulates bool
}

// squashed turns a mnemonic, or the name of an Op, into the letters that they have in common.
func squashed(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var meanings = sync.OnceValue(func() map[string]meaning {
	all := make(map[string]meaning, 2*NumOps)
	for op := range NumOps {
		all[squashed(op.String())] = meaning{op: op}
	}
	for line := range strings.Lines(strings.TrimSpace(synonyms)) {
		names := strings.Fields(line)
		for _, name := range names[1:] {
			all[squashed(strings.Trim(name, "[]"))] = meaning{all[squashed(names[0])].op, names[0], name[0] == '['}
		}
	}
	return all
})

// meaningOf looks up a mnemonic that has an Op of its own, or shares one through synonyms.
func meaningOf(mnemonic string) (meaning, bool) {
	name := respell().Replace(strings.Replace(mnemonic, "v_dual_", "v_", 1))
	m, ok := meanings()[squashed(name)]
	if m.name == "" {
		m.name = name
	}
	return m, ok
}

// typeWords gives the types that mnemonics name. Elements that fill a register count as U32.
var typeWords = map[string]Type{
	"b32": U32, "u32": U32, "i32": I32, "f32": F32, "b64": U64, "u64": U64, "i64": I64, "f64": F64,
	"b16": U16, "u16": U16, "i16": I16, "f16": F16, "bf16": BF16, "u24": U32, "i24": I32,
	"u8": U32, "i8": U32, "u4": U32, "i4": U32, "iu8": U8, "iu4": U4,
	"ubyte0": U32, "ubyte1": U32, "ubyte2": U32, "ubyte3": U32,
	"xf32": XF32, "fp8": FP8, "bf8": BF8, "fp6": FP6, "bf6": BF6, "fp4": FP4,
}

// oddSignatures gives the types of the result and the sources, where the name of the Op misleads.
// The last type serves for all further sources.
var oddSignatures = map[Op][]Type{
	SAshrI32: {I32, I32, U32}, SBfeI32: {I32, I32, U32}, SCvtPkrtzF16F32: {U32, F32},
	SSextI32I16: {I32, U32}, SPackLlB32B16: {U32}, SPackLhB32B16: {U32}, SPackHlB32B16: {U32}, SPackHhB32B16: {U32},

	VAshrrevI32: {I32, U32, I32}, VAshrrevI16: {I16, U16, I16}, VPkAshrrevI16: {I16, U16, I16}, VBfeI32: {I32, I32, U32},
	VLdexpF32: {F32, F32, I32}, VLdexpF64: {F64, F64, I32}, VLdexpF16: {F16, F16, I16},
	VMadU32U16: {U32, U16, U16, U32}, VMadI32I16: {I32, I16, I16, I32}, VMadI64I32: {I64, I32, I32, I64},
	VSadU16: {U32}, VQsadPkU16U8: {U32}, VMqsadPkU16U8: {U32}, VSatPkU8I16: {U16, U32},
	VAshrPkI8I32: {U16, I32, I32, U32}, VAshrPkU8I32: {U16, I32, I32, U32},

	VCvtPkU8F32: {U32, F32, U32}, VCvtPkaccumU8F32: {U32, F32, U32}, VCvtPkU16U32: {U32}, VCvtPkI16I32: {U32, I32},
	VCvtPknormI16F32: {U32, F32}, VCvtPknormU16F32: {U32, F32}, VCvtPknormI16F16: {U32, F16}, VCvtPknormU16F16: {U32, F16},
	VCvtPkrtzF16F32: {U32, F32}, VCvtPkF16F32: {U32, F32}, VCvtPkBf16F32: {U32, F32},
	VCvtPkI16F32: {U32, F32}, VCvtPkU16F32: {U32, F32},
	VCvtSrF16F32: {F16, F32, U32}, VCvtSrBf16F32: {BF16, F32, U32},

	VDot2F32F16: {F32, F16, F16, F32}, VDot2F32Bf16: {F32, BF16, BF16, F32},
	VDot2I32I16: {I32, I16, I16, I32}, VDot2U32U16: {U32, U16, U16, U32},
	VDot4I32I8: {I32, U32, U32, I32}, VDot8I32I4: {I32, U32, U32, I32},
	VDot4I32Iu8: {I32, U8, U8, I32}, VDot8I32Iu4: {I32, U4, U4, I32},
}

// typesIn returns the types that a mnemonic names, in their order.
func typesIn(mnemonic string) (types []Type) {
	for word := range strings.SplitSeq(mnemonic, "_") {
		if t, ok := typeWords[word]; ok {
			types = append(types, t)
		}
	}
	return types
}

// conditions gives the relations of each compare. For integers, Unordered does not count.
var conditions = map[string]Cond{
	"f": 0, "lt": Less, "eq": Equal, "le": Less | Equal, "gt": Greater, "lg": Less | Greater, "ne": Less | Greater,
	"ge": Greater | Equal, "o": Less | Equal | Greater, "u": Unordered,
	"nge": Unordered | Less, "nlg": Unordered | Equal, "ngt": Unordered | Less | Equal, "nle": Unordered | Greater,
	"neq": Unordered | Less | Greater, "nlt": Unordered | Greater | Equal,
	"t": Unordered | Less | Equal | Greater, "tru": Unordered | Less | Equal | Greater,
}

func (t Type) is16Bit() bool { return t >= U16 && t <= BF16 }

func (t Type) is64Bit() bool { return t >= U64 && t <= F64 }

func (t Type) isFloat() bool { return t == F16 || t == F32 || t == F64 }
