; Lanes can see each other between these accesses, so there are two passes.
v_lshlrev_b32 v2, 2, v0
ds_write_b32 v2, v1
ds_read_b32 v3, v2 offset:4
s_barrier
ds_write_b32 v0, v3
s_endpgm
