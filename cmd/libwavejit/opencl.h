#pragma once

#include <stddef.h>
#include <stdint.h>

// The slots of the dispatch table, with room to spare past OpenCL 3.0's.
enum { OPENCL_SLOTS = 150 };

#pragma GCC visibility push(hidden)

uintptr_t opencl_dispatch_table(void);
void opencl_callback(uintptr_t function, const uintptr_t *args);
void opencl_print(const void *text, size_t size);

#pragma GCC visibility pop
