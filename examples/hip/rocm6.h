// Debian's HIP 5.2 headers expect this function of the device libraries, and ROCm 6.4's lack it.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
extern "C" __attribute__((device, used, weak)) void __atomic_work_item_fence(unsigned, int, int) {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}
#endif
