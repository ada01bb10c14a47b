; At the level Everything a shaped access saves one scalar.
v_lshlrev_b32 v2, 2, v0
ds_write_b32 v2, v1
s_endpgm
