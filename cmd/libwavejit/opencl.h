#pragma once

#include <stddef.h>
#include <stdint.h>

// The slots of the dispatch table, with room to spare past OpenCL 3.0's.
enum { OPENCL_SLOTS = 150 };

#pragma GCC visibility push(hidden)

uintptr_t opencl_dispatch_table(void);
void opencl_callback(uintptr_t function, const uintptr_t *args);
void opencl_print(const void *text, size_t size);

// Each returns text to be freed, or NULL.
char *opencl_format_integer(const char *conversion, uint64_t value);
char *opencl_format_real(const char *conversion, double value);
char *opencl_format_string(const char *conversion, const char *value);

#pragma GCC visibility pop
