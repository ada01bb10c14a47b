; A contiguous load and store share one pointer and one bounds check.
v_lshlrev_b32 v2, 2, v0
global_load_dword v3, v2, s[0:1]
v_mul_f32 v3, s2, v3
global_store_dword v2, v3, s[0:1]
s_endpgm
