//go:build linux

// Simulated time passes only while the program waits for it. These are the waits of HIP's that HSA's calls do not show.

#include <stdint.h>

#include "_cgo_export.h"
#include "clock.h"
#include "hip.h"
#include "interpose.h"
#include "startup.h"

// Where the code of HIP lies. It is empty until that has started HSA.
uintptr_t wavejit_hip_code_start, wavejit_hip_code_end;

// HIP waits for some commands by yielding until a handler of its own has run.
INTERPOSE(int, sched_yield, void) {
	uintptr_t caller = (uintptr_t)__builtin_return_address(0);
	if (caller < wavejit_hip_code_start || caller >= wavejit_hip_code_end || wavejit_forked()) return NEXT(sched_yield)();
	wavejit_clock_enter();
	bool waited = wavejitYield();
	wavejit_clock_leave();
	return waited ? 0 : NEXT(sched_yield)();
}

static _Thread_local bool in_query;

bool wavejit_in_query(void) { return in_query; }

// HIP also looks at signals for its own ends. These tell the program's looks from those, and are otherwise as in fork.c.
#define QUERY(name)                                                               \
	__asm__(".symver noting_" #name ", " #name "@@");                             \
	int noting_##name(void *a, void *b, void *c) {                                \
		static int (*_Atomic hip)(void *, void *, void *);                        \
		if (wavejit_forked()) return wavejit_explain_fork(), hip_not_initialized; \
		if (!hip && !(hip = wavejit_in_hip(#name))) return hip_unknown_error;     \
		in_query = true;                                                          \
		int error = hip(a, b, c);                                                 \
		in_query = false;                                                         \
		return error;                                                             \
	}

QUERY(hipEventQuery) QUERY(hipStreamQuery) QUERY(hipEventElapsedTime)
