//go:build linux

// A child that was forked after the GPU's first use has none of the threads that run kernels. HSA has no
// way to refuse a packet, so HIP would report success for work that never ran. Its functions that give
// the GPU work, or that tell how work ended, fail here instead. hsa.c ends a child that gets past them.

#include <stdint.h>

#include "hip.h"
#include "startup.h"

typedef uint64_t word;

// One signature serves for all, as in hsa.c, and the export has the base version, as in interpose.h.
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define REFUSE(name)                                                       \
	__asm__(".symver unless_forked_" #name ", " #name "@@");               \
	int unless_forked_##name(PARAMETERS) {                                 \
		static int (*_Atomic hip)(PARAMETERS);                             \
		if (wavejit_forked()) return wavejit_explain_fork(), hip_not_initialized; \
		if (!hip && !(hip = wavejit_in_hip(#name))) return hip_unknown_error; \
		return hip(a, b, c, d, e, f, g, h, i, j, k, l);                    \
	}

REFUSE(hipLaunchKernel) REFUSE(hipLaunchCooperativeKernel) REFUSE(hipModuleLaunchKernel) REFUSE(hipGraphLaunch)
REFUSE(hipMemcpy) REFUSE(hipMemcpyAsync) REFUSE(hipMemcpyWithStream) REFUSE(hipMemcpyHtoD) REFUSE(hipMemcpyDtoH)
REFUSE(hipMemset) REFUSE(hipMemsetAsync) REFUSE(hipMalloc) REFUSE(hipFree) REFUSE(hipHostFree)
REFUSE(hipDeviceSynchronize) REFUSE(hipStreamSynchronize) REFUSE(hipStreamDestroy)
REFUSE(hipEventSynchronize) REFUSE(hipGetLastError) REFUSE(hipPeekAtLastError)
