; A uniform LDS read is an operand of the multiply-add.
v_mov_b32 v2, s2
ds_read_b32 v3, v2
v_fmac_f32 v4, v3, v1
s_barrier
ds_write_b32 v0, v4
s_endpgm
