; A compare's mask goes straight to its select, and bitwise operations fuse.
v_cmp_lt_f32 vcc, v2, v3
v_xor_b32 v4, v2, v1
v_and_b32 v4, v4, v3
v_cndmask_b32 v2, v2, v4, vcc
s_barrier
ds_write_b32 v0, v2
s_endpgm
