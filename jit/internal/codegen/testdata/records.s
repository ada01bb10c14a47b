; Two dwords for each lane are vector moves and a transposition.
v_lshlrev_b32 v2, 3, v0
ds_read_b64 v[4:5], v2
v_add_f32 v4, v4, v5
s_barrier
ds_write_b32 v0, v4
s_endpgm
