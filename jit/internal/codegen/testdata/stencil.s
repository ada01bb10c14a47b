; Neighbours share a pointer, a check and their prefetches.
v_lshlrev_b32 v2, 2, v0
global_load_dword v3, v2, s[0:1]
global_load_dword v4, v2, s[0:1] offset:4
v_add_f32 v3, v3, v4
ds_write_b32 v2, v3
s_endpgm
