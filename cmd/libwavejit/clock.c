//go:build linux

// The program's clocks. They run with the host's while the emulator has nothing to do. While it works they
// stand still, but for what a thread computes or sleeps meanwhile. While a thread is inside the emulator they are
// pinned: they then move only as the GPUs' timeline says, or a timer in one thread would spoil those of the rest.
//
// Reading takes no lock and does not enter Go, so it is safe in a signal handler and after a fork.

#define _GNU_SOURCE
#include "clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/time.h>

#include "interpose.h"

// A stopwatch is one word. Its lowest bit says that it has stopped. The rest is then its reading, and
// otherwise how far it is ahead of the host's clock.
typedef _Atomic int64_t stopwatch;

static int64_t reading_of(int64_t state, int64_t host) { return state & 1 ? state >> 1 : host + (state >> 1); }

static int64_t state_for(int64_t reading, int64_t host, bool stopped) { return stopped ? 2 * reading + 1 : 2 * (reading - host); }

static void set_stopped(stopwatch *watch, bool stopped, int64_t host) {
	int64_t old = *watch;
	while ((old & 1) != stopped && !atomic_compare_exchange_weak(watch, &old, state_for(reading_of(old, host), host, stopped))) continue;
}

static stopwatch shown, unpinned;
static _Atomic int64_t latest; // that any thread has been shown

static bool wanted;
static atomic_bool simulated;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards these two, and stopping and starting
static int callers;
static enum gpu_activity gpu;

static const clockid_t followed[] = {
	CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME, CLOCK_TAI,
};
static int64_t bases[CLOCK_TAI + 1];
static unsigned followed_bits;

// What a thread knew when it last read the clock, or crossed into the emulator or out of it.
static _Thread_local struct {
	struct reading then;
	int64_t host, processor;
	bool inside;
} self;

bool wavejit_clock_wanted(void) { return wanted; }

bool wavejit_clock_simulated(void) { return simulated; }

// A thread that is inside is in a signal handler, and must not wait for itself.
bool wavejit_clock_pinned(void) { return (unpinned & 1) && !self.inside; }

bool wavejit_clock_base(clockid_t clock, int64_t *base) {
	if (clock < 0 || clock > CLOCK_TAI || !(followed_bits >> clock & 1)) return false;
	*base = bases[clock];
	return true;
}

static void reach(int64_t time, int64_t host) {
	int64_t old = shown;
	while (reading_of(old, host) < time && !atomic_compare_exchange_weak(&shown, &old, state_for(time, host, old & 1))) continue;
}

static int64_t show(int64_t host) {
	int64_t now = reading_of(shown, host), old = latest;
	while (old < now && !atomic_compare_exchange_weak(&latest, &old, now)) continue;
	return MAX(old, now);
}

void wavejit_clock_reach(int64_t time) { reach(time, wavejit_host_time(CLOCK_MONOTONIC)); }

int64_t wavejit_clock_peek(void) { return show(wavejit_host_time(CLOCK_MONOTONIC)); }

// Returns for how much of the time that has passed the thread has had a processor. Asking takes a system
// call, which a short while is not worth: the thread cannot have been set aside in it.
static int64_t processor_time(int64_t passed) {
	const int64_t brief = 20000;
	int64_t before = self.processor;
	self.processor = passed < brief ? before + passed : wavejit_host_time(CLOCK_THREAD_CPUTIME_ID);
	return MAX(0, MIN(self.processor - before, passed));
}

// Moves the clock on by the calling thread's own work.
static void count_work(void) {
	int64_t host = wavejit_host_time(CLOCK_MONOTONIC), free_time = reading_of(unpinned, host);
	int64_t worked = processor_time(host - self.host);
	if (self.host && !self.inside) reach(self.then.shown + MIN(worked, free_time - self.then.unpinned), host);
	self.host = host;
	self.then = (struct reading){show(host), free_time};
}

struct reading wavejit_clock_read(void) {
	if (!simulated) {
		int64_t host = wavejit_host_time(CLOCK_MONOTONIC);
		return (struct reading){host, host};
	}
	count_work();
	return self.then;
}

// The caller holds the lock. Nothing stops while the GPUs wait for the program, which may be waiting for the clock.
static void update_watches(int64_t host) {
	bool free = gpu == GPU_NEEDS_HOST;
	set_stopped(&shown, !free && (callers > 0 || gpu == GPU_BUSY), host);
	set_stopped(&unpinned, !free && callers > 0, host);
	reach(latest, host); // another thread may have read it since host was taken
}

static void cross(bool inwards) {
	count_work();
	self.inside = inwards;
	pthread_mutex_lock(&lock);
	callers += inwards ? 1 : -1;
	update_watches(self.host);
	pthread_mutex_unlock(&lock);
}

void wavejit_clock_enter(void) {
	if (!wanted || self.inside) return;
	if (!simulated) simulated = true;
	cross(true);
}

void wavejit_clock_leave(void) {
	if (self.inside) cross(false);
}

bool wavejit_clock_is_inside(void) { return self.inside; }

bool wavejit_clock_step_out(void) {
	bool was_inside = self.inside;
	if (was_inside) {
		cross(false);
	} else if (simulated) {
		self.host = 0; // what one of Go's threads has done so far is the emulator's work
		count_work();
	}
	return was_inside;
}

void wavejit_clock_step_back(bool was_inside) {
	if (was_inside)
		cross(true);
	else if (simulated)
		count_work();
}

void wavejit_clock_set_activity(enum gpu_activity activity) {
	pthread_mutex_lock(&lock);
	gpu = activity;
	update_watches(wavejit_host_time(CLOCK_MONOTONIC));
	pthread_mutex_unlock(&lock);
}

// A child goes on from its parent's time, with none of the threads that held the clock.
static void run_on_in_child(void) {
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	callers = 0, gpu = GPU_IDLE, self.inside = false, self.host = 0;
	update_watches(wavejit_host_time(CLOCK_MONOTONIC));
}

// Each base is taken after CLOCK_MONOTONIC, so that no clock steps back when it begins to follow that.
__attribute__((constructor)) static void prepare(void) {
	if (!getenv("WAVEJIT_SIMULATED_CLOCK")) return;
	for (size_t i = 0; i < sizeof followed / sizeof *followed; i++) {
		clockid_t clock = followed[i];
		int64_t monotonic = wavejit_host_time(CLOCK_MONOTONIC);
		if (clock == CLOCK_REALTIME_COARSE)
			bases[clock] = bases[CLOCK_REALTIME];
		else if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)
			bases[clock] = wavejit_host_time(clock) - monotonic;
		followed_bits |= 1u << clock;
	}
	pthread_atfork(NULL, NULL, run_on_in_child);
	wanted = true;
}

static struct timespec shown_by(clockid_t clock) { return as_timespec(wavejit_clock_read().shown + bases[clock]); }

INTERPOSE(int, clock_gettime, clockid_t clock, struct timespec *now) {
	int64_t base;
	if (!simulated || !now || !wavejit_clock_base(clock, &base)) return NEXT(clock_gettime)(clock, now);
	*now = shown_by(clock);
	return 0;
}

int64_t wavejit_host_time(clockid_t clock) {
	struct timespec now = {0};
	NEXT(clock_gettime)(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

INTERPOSE(int, gettimeofday, struct timeval *now, void *zone) {
	int result = simulated && !zone ? 0 : NEXT(gettimeofday)(now, zone);
	if (simulated && now && !result) {
		struct timespec exact = shown_by(CLOCK_REALTIME);
		TIMESPEC_TO_TIMEVAL(now, &exact);
	}
	return result;
}

INTERPOSE(time_t, time, time_t *out) {
	if (!simulated) return NEXT(time)(out);
	time_t now = shown_by(CLOCK_REALTIME).tv_sec;
	return out ? *out = now : now;
}

INTERPOSE(int, timespec_get, struct timespec *now, int base) {
	if (!simulated || base != TIME_UTC) return NEXT(timespec_get)(now, base);
	*now = shown_by(CLOCK_REALTIME);
	return base;
}
