; The range check of a raw buffer becomes a guard.
v_lshlrev_b32 v2, 2, v0
buffer_load_dword v3, v2, s[4:7], 0 offen
s_barrier
ds_write_b32 v0, v3
s_endpgm
