; A compare of shaped values is decided by a guard, so EXEC stays a constant.
v_cmp_gt_u32 vcc, s2, v0
s_and_saveexec_b64 s[8:9], vcc
s_cbranch_execz end
v_lshlrev_b32 v2, 2, v0
global_store_dword v2, v0, s[0:1]
end: s_endpgm
