; An address with no shape is checked lane by lane.
global_load_dword v3, v1, s[0:1]
s_barrier
ds_write_b32 v0, v3
s_endpgm
