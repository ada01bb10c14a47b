; The divisor is pinned and its reciprocal folded, so the remainder has a shape and the load is plain.
v_cvt_f32_u32 v2, s2
v_rcp_iflag_f32 v2, v2
v_mul_f32 v2, 0x4f7ffffe, v2
v_cvt_u32_f32 v2, v2
v_mul_hi_u32 v2, v0, v2
v_mul_lo_u32 v2, v2, s2
v_sub_u32 v2, v0, v2
v_lshlrev_b32 v2, 2, v2
global_load_dword v3, v2, s[0:1]
ds_write_b32 v2, v3
s_endpgm
