; The 64-bit arithmetic of a shaped address is done once for the wave.
v_add_u32 v2, s2, v0
v_ashrrev_i32 v3, 31, v2
v_lshl_add_u64 v[2:3], v[2:3], 2, s[0:1]
global_store_dword v[2:3], v0, off
s_endpgm
