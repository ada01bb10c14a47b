// What Debian's HIP 5.2 headers expect of the compiler and the device libraries, and clang-22 and
// ROCm 6.4's lack.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
extern "C" __attribute__((device, used, weak)) void __atomic_work_item_fence(unsigned, int, int) {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}
#endif

// For hip_fp16.h.
#define __llvm_amdgcn_rcp_f16(x) (_Float16(1) / (x))
#define __llvm_amdgcn_rcp_2f16(x) __h2div(__float2half2_rn(1), x)
