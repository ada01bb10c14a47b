; Two products on one accumulator are one call, in place, and the factor that they share is converted once.
v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3]
v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[6:7], a[0:3]
s_barrier
s_movrels_b32 s100, s0
s_endpgm
