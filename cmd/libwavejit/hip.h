#pragma once

#include <stdbool.h>

// Values of hipError_t.
enum { hip_not_initialized = 3, hip_unknown_error = 999 };

// Returns HIP's own definition of a symbol that this library gets in front of, or null.
void *wavejit_in_hip(const char *symbol);

// Reports whether the calling thread is within exit.
bool wavejit_inside_exit(void);
