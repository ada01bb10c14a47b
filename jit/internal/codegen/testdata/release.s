; The second store may tell another workgroup of the first, so it waits for every slice of that.
v_lshlrev_b32 v2, 2, v0
global_store_dword v2, v1, s[0:1]
s_waitcnt vmcnt(0)
global_store_dword v2, v0, s[0:1] offset:1024
s_endpgm
