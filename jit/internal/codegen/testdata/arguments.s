; Scalar loads from one base share a check.
s_load_dword s8, s[0:1], 8
s_load_dword s9, s[0:1], 24
s_waitcnt lgkmcnt(0)
s_mul_i32 s8, s8, s9
s_barrier
v_mov_b32 v2, s8
ds_write_b32 v0, v2
s_endpgm
