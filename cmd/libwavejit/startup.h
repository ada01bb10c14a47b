#pragma once

#include <stdbool.h>

// Reports whether this process was forked after Go had started. Go's threads are gone from such a
// child, so a call into Go ends it with a message.
bool wavejit_forked(void);

// Says on standard error, once, that a forked child cannot use the GPU.
void wavejit_explain_fork(void);
