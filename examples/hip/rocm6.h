// What Debian's HIP 5.2 headers expect of the compiler and the device libraries, and clang-22 and
// ROCm 6.4's lack.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
// The builtin takes only constants. Once this is inlined, one fence is left.
#define ROCM6_FENCE(scope)                                          \
  switch (order) {                                                  \
    case __ATOMIC_RELAXED: return;                                  \
    case __ATOMIC_ACQUIRE: return __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope); \
    case __ATOMIC_RELEASE: return __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope); \
    case __ATOMIC_ACQ_REL: return __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, scope); \
    default: return __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope); \
  }

extern "C" __attribute__((device, used, always_inline)) inline void __atomic_work_item_fence(unsigned, int order, int scope) {
  switch (scope) {
    case __OPENCL_MEMORY_SCOPE_WORK_ITEM: return;
    case __OPENCL_MEMORY_SCOPE_SUB_GROUP: ROCM6_FENCE("wavefront")
    case __OPENCL_MEMORY_SCOPE_WORK_GROUP: ROCM6_FENCE("workgroup")
    case __OPENCL_MEMORY_SCOPE_DEVICE: ROCM6_FENCE("agent")
    default: ROCM6_FENCE("")
  }
}
#undef ROCM6_FENCE
#endif

// For hip_fp16.h.
#define __llvm_amdgcn_rcp_f16(x) (_Float16(1) / (x))
#define __llvm_amdgcn_rcp_2f16(x) __h2div(__float2half2_rn(1), x)
