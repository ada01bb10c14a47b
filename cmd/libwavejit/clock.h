#pragma once

// The clock that a program sees under `wavejit exec`. All times are nanoseconds, on the scale of
// CLOCK_MONOTONIC unless a clock is named.

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

// What the emulated GPUs are doing. These are the values of timeline.Activity.
enum gpu_activity { GPU_IDLE, GPU_BUSY, GPU_NEEDS_HOST };

// Whether the process is to see simulated time, and whether it has used the GPU, and so does.
bool wavejit_clock_wanted(void);
bool wavejit_clock_simulated(void);

// The calling thread enters the emulator, whose time does not count, or leaves it.
void wavejit_clock_enter(void);
void wavejit_clock_leave(void);
bool wavejit_clock_is_inside(void);

// These go round what is the program's own time, on any thread of the emulator's: a callback, or a wait
// for another thread. The second takes what the first has returned.
bool wavejit_clock_step_out(void);
void wavejit_clock_step_back(bool was_inside);

void wavejit_clock_set_activity(enum gpu_activity activity);

// These two leave out the calling thread's latest work, and so are for the emulator's own use.
int64_t wavejit_clock_peek(void);
void wavejit_clock_reach(int64_t time);

// A reading has what the program's clock shows, and for how long in all it has been free to move.
struct reading {
	int64_t shown, unpinned;
};
struct reading wavejit_clock_read(void);

// Whether the clock stands still for all threads, until the emulator has done something.
bool wavejit_clock_pinned(void);

// Whether a clock is one that follows the simulated time, and how far it is ahead of CLOCK_MONOTONIC.
bool wavejit_clock_base(clockid_t clock, int64_t *base);

int64_t wavejit_host_time(clockid_t clock);

static inline struct timespec as_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }
