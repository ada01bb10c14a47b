; A loop's body jumps to itself, and its dead carries and condition codes are never computed.
loop: v_add_co_u32 v2, vcc, v2, v1
s_add_u32 s3, s3, 1
s_cmp_lt_u32 s3, s2
s_cbranch_scc1 loop
ds_write_b32 v0, v2
s_endpgm
