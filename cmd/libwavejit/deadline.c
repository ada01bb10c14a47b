//go:build linux

// Sleeps, timeouts and deadlines on the clock of clock.c. The kernel knows only the host's clock, so each deadline
// is turned into one of the host's. A wait that times out has moved the program's clock to its deadline. It lasts
// longer on the host by as much as that clock was pinned meanwhile.
//
// The C library calls its own functions directly, so each that takes a time is here in its own right.

#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <unistd.h>

#include "clock.h"
#include "interpose.h"

#define MILLISECOND (SECOND / 1000)

struct wait {
	struct reading began;
	int64_t deadline; // as CLOCK_MONOTONIC is shown
	clockid_t clock;
	struct timespec on_host;
};

// What is invalid, or centuries away, is left to the C library.
static bool is_ordinary(const struct timespec *t) {
	const time_t farthest = INT64_MAX / SECOND / 2;
	return t && t->tv_sec >= 0 && t->tv_sec < farthest && t->tv_nsec >= 0 && t->tv_nsec < SECOND;
}

static int64_t nanoseconds(const struct timespec *t) { return t->tv_sec * SECOND + t->tv_nsec; }

// These two return false for a wait that is the host's affair.
static bool wait_until(struct wait *w, clockid_t clock, const struct timespec *deadline) {
	int64_t base;
	if (!wavejit_clock_wanted() || !is_ordinary(deadline) || !wavejit_clock_base(clock, &base)) return false;
	*w = (struct wait){wavejit_clock_read(), nanoseconds(deadline) - base, clock, *deadline};
	return true;
}

static bool wait_for(struct wait *w, const struct timespec *duration) {
	if (!wavejit_clock_wanted() || !is_ordinary(duration) || !nanoseconds(duration)) return false;
	struct reading now = wavejit_clock_read();
	*w = (struct wait){now, now.shown + nanoseconds(duration), CLOCK_MONOTONIC, as_timespec(now.shown + nanoseconds(duration))};
	return true;
}

// Counts the time waited so far, and returns what is left.
static int64_t left_of(const struct wait *w) {
	int saved = errno;
	struct reading now = wavejit_clock_read();
	int64_t reached = MIN(w->deadline, w->began.shown + (now.unpinned - w->began.unpinned));
	if (wavejit_clock_simulated()) wavejit_clock_reach(reached);
	errno = saved;
	return MAX(0, w->deadline - MAX(now.shown, reached));
}

static const struct timespec *host_deadline(struct wait *w) {
	if (wavejit_clock_simulated()) {
		int64_t left = left_of(w);
		if (left > 0 && wavejit_clock_pinned()) left = MAX(left, MILLISECOND); // spares the processor
		w->on_host = as_timespec(wavejit_host_time(w->clock) + left);
	}
	return &w->on_host;
}

// For a wait whose deadline on the host has come: whether the program's has too.
static bool is_over(const struct wait *w) {
	if (!wavejit_clock_simulated() || left_of(w) == 0) return true;
	if (!wavejit_clock_is_inside()) return false;
	wavejit_clock_reach(w->deadline); // a signal handler has interrupted the thread that pins the clock
	return true;
}

// Defines a function whose call can be made again after it has timed out.
#define RETRYING(result, name, clock, timed_out, call, ...)    \
	INTERPOSE(result, name, __VA_ARGS__) {                     \
		struct wait w;                                         \
		if (!wait_until(&w, clock, at)) return NEXT(name) call; \
		for (;;) {                                             \
			at = host_deadline(&w);                            \
			result r = NEXT(name) call;                        \
			if (!(timed_out) || is_over(&w)) return r;         \
		}                                                      \
	}
#define BY_RESULT (r == ETIMEDOUT)
#define BY_ERRNO (r < 0 && errno == ETIMEDOUT)
#define AT const struct timespec *at

RETRYING(int, pthread_mutex_timedlock, CLOCK_REALTIME, BY_RESULT, (m, at), pthread_mutex_t *m, AT)
RETRYING(int, pthread_mutex_clocklock, clock, BY_RESULT, (m, clock, at), pthread_mutex_t *m, clockid_t clock, AT)
RETRYING(int, pthread_rwlock_timedrdlock, CLOCK_REALTIME, BY_RESULT, (l, at), pthread_rwlock_t *l, AT)
RETRYING(int, pthread_rwlock_timedwrlock, CLOCK_REALTIME, BY_RESULT, (l, at), pthread_rwlock_t *l, AT)
RETRYING(int, pthread_rwlock_clockrdlock, clock, BY_RESULT, (l, clock, at), pthread_rwlock_t *l, clockid_t clock, AT)
RETRYING(int, pthread_rwlock_clockwrlock, clock, BY_RESULT, (l, clock, at), pthread_rwlock_t *l, clockid_t clock, AT)
RETRYING(int, pthread_timedjoin_np, CLOCK_REALTIME, BY_RESULT, (t, out, at), pthread_t t, void **out, AT)
RETRYING(int, pthread_clockjoin_np, clock, BY_RESULT, (t, out, clock, at), pthread_t t, void **out, clockid_t clock, AT)
RETRYING(int, sem_timedwait, CLOCK_REALTIME, BY_ERRNO, (s, at), sem_t *s, AT)
RETRYING(int, sem_clockwait, clock, BY_ERRNO, (s, clock, at), sem_t *s, clockid_t clock, AT)
RETRYING(int, mtx_timedlock, CLOCK_REALTIME, r == thrd_timedout, (m, at), mtx_t *m, AT)
RETRYING(int, mq_timedsend, CLOCK_REALTIME, BY_ERRNO, (q, text, size, rank, at), mqd_t q, const char *text, size_t size, unsigned rank, AT)
RETRYING(ssize_t, mq_timedreceive, CLOCK_REALTIME, BY_ERRNO, (q, text, size, rank, at), mqd_t q, char *text, size_t size, unsigned *rank, AT)

// A second wait on a condition could miss a signal. So one that has timed out too soon is a spurious wake-up.
#define CONDITION(name, clock, timed_out, call, ...)            \
	INTERPOSE(int, name, __VA_ARGS__) {                         \
		struct wait w;                                          \
		if (!wait_until(&w, clock, at)) return NEXT(name) call; \
		at = host_deadline(&w);                                 \
		int r = NEXT(name) call;                                \
		return r == (timed_out) && !is_over(&w) ? 0 : r;        \
	}

// A condition's clock is private to the C library, but the two that it can have are decades apart. A deadline that
// is near neither means "never" or "at once", and gets no clock.
static clockid_t clock_of_condition(const struct timespec *at) {
	const int64_t year = 365 * 24 * 3600, none = -1;
	int64_t base;
	if (!is_ordinary(at) || !at->tv_sec || !wavejit_clock_base(CLOCK_REALTIME, &base)) return none;
	int64_t ahead = at->tv_sec - wavejit_clock_read().shown / SECOND;
	return llabs(ahead) < year ? CLOCK_MONOTONIC : llabs(ahead - base / SECOND) < year ? CLOCK_REALTIME : none;
}

CONDITION(pthread_cond_timedwait, clock_of_condition(at), ETIMEDOUT, (c, m, at), pthread_cond_t *c, pthread_mutex_t *m, AT)
CONDITION(pthread_cond_clockwait, clock, ETIMEDOUT, (c, m, clock, at), pthread_cond_t *c, pthread_mutex_t *m, clockid_t clock, AT)
CONDITION(cnd_timedwait, CLOCK_REALTIME, thrd_timedout, (c, m, at), cnd_t *c, mtx_t *m, AT)

INTERPOSE(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *time, struct timespec *remaining) {
	struct wait w;
	int64_t base;
	bool absolute = flags & TIMER_ABSTIME;
	if (!wavejit_clock_base(clock, &base) || !(absolute ? wait_until(&w, clock, time) : wait_for(&w, time)))
		return NEXT(clock_nanosleep)(clock, flags, time, remaining);
	int error;
	do error = NEXT(clock_nanosleep)(w.clock, TIMER_ABSTIME, host_deadline(&w), NULL);
	while (!error && !is_over(&w));
	struct timespec left = as_timespec(error == EINTR ? left_of(&w) : 0);
	if (error == EINTR && remaining && !absolute) *remaining = left;
	return error;
}

INTERPOSE(int, nanosleep, const struct timespec *duration, struct timespec *remaining) {
	if (!wavejit_clock_wanted()) return NEXT(nanosleep)(duration, remaining);
	int error = interposed_clock_nanosleep(CLOCK_MONOTONIC, 0, duration, remaining);
	return error ? (errno = error, -1) : 0;
}

INTERPOSE(int, usleep, useconds_t microseconds) {
	struct timespec duration = as_timespec(1000 * (int64_t)microseconds);
	return wavejit_clock_wanted() ? interposed_nanosleep(&duration, NULL) : NEXT(usleep)(microseconds);
}

INTERPOSE(unsigned, sleep, unsigned seconds) {
	struct timespec duration = {seconds};
	if (!wavejit_clock_wanted()) return NEXT(sleep)(seconds);
	return interposed_nanosleep(&duration, &duration) ? duration.tv_sec : 0;
}

INTERPOSE(int, thrd_sleep, const struct timespec *duration, struct timespec *remaining) {
	if (!wavejit_clock_wanted()) return NEXT(thrd_sleep)(duration, remaining);
	int error = interposed_clock_nanosleep(CLOCK_MONOTONIC, 0, duration, remaining);
	return error == EINTR ? -1 : error ? -2 : 0;
}

// C++'s futures and atomics, Abseil and Rust make the call themselves.
INTERPOSE(long, syscall, long number, long a, long op, long c, long timeout, long e, long f) {
	struct wait w;
	int command = op & FUTEX_CMD_MASK;
	bool relative = command == FUTEX_WAIT, dated = (op & FUTEX_CLOCK_REALTIME) || command == FUTEX_LOCK_PI;
	bool absolute = command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI || command == FUTEX_WAIT_REQUEUE_PI;
	const struct timespec *time = (void *)timeout;
	if (number != SYS_futex || !(relative ? wait_for(&w, time) : absolute && wait_until(&w, dated ? CLOCK_REALTIME : CLOCK_MONOTONIC, time)))
		return NEXT(syscall)(number, a, op, c, timeout, e, f);
	for (;;) {
		struct timespec at = *host_deadline(&w);
		if (relative) at = as_timespec(MAX(0, nanoseconds(&at) - wavejit_host_time(CLOCK_MONOTONIC)));
		long r = NEXT(syscall)(number, a, op, c, (long)&at, e, f);
		if (!BY_ERRNO || is_over(&w)) return r;
	}
}

// A wait for files keeps to the host's time, since what it waits for is outside. The clock counts it.
#define FOR_FILES(name, duration, call, ...)  \
	INTERPOSE(int, name, __VA_ARGS__) {       \
		struct wait w;                        \
		bool timed = wait_for(&w, duration);  \
		int r = NEXT(name) call;              \
		if (timed) left_of(&w);               \
		return r;                             \
	}
#define OF_MILLISECONDS(ms) (&(struct timespec){ms / 1000, ms % 1000 * MILLISECOND})
#define OF_TIMEVAL(t) (t ? &(struct timespec){t->tv_sec, 1000 * t->tv_usec} : NULL)

FOR_FILES(poll, OF_MILLISECONDS(ms), (files, n, ms), struct pollfd *files, nfds_t n, int ms)
FOR_FILES(ppoll, t, (files, n, t, mask), struct pollfd *files, nfds_t n, const struct timespec *t, const sigset_t *mask)
FOR_FILES(epoll_wait, OF_MILLISECONDS(ms), (set, out, n, ms), int set, struct epoll_event *out, int n, int ms)
FOR_FILES(epoll_pwait, OF_MILLISECONDS(ms), (set, out, n, ms, mask), int set, struct epoll_event *out, int n, int ms, const sigset_t *mask)
FOR_FILES(select, OF_TIMEVAL(t), (n, in, out, odd, t), int n, fd_set *in, fd_set *out, fd_set *odd, struct timeval *t)
FOR_FILES(pselect, t, (n, in, out, odd, t, mask), int n, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *t, const sigset_t *mask)

// A timer runs on the host's time, from when it is set. A value of zero disarms it.
static const struct itimerspec *timer_on_host(const struct itimerspec *setting, bool absolute, struct itimerspec *room) {
	if (!wavejit_clock_simulated() || !absolute || !setting || !is_ordinary(&setting->it_value) || !nanoseconds(&setting->it_value)) return setting;
	int64_t behind = wavejit_host_time(CLOCK_MONOTONIC) - wavejit_clock_read().shown;
	*room = (struct itimerspec){setting->it_interval, as_timespec(MAX(1, nanoseconds(&setting->it_value) + behind))};
	return room;
}

INTERPOSE(int, timerfd_settime, int timer, int flags, const struct itimerspec *setting, struct itimerspec *old) {
	struct itimerspec room;
	return NEXT(timerfd_settime)(timer, flags, timer_on_host(setting, flags & TFD_TIMER_ABSTIME, &room), old);
}

INTERPOSE(int, timer_settime, timer_t timer, int flags, const struct itimerspec *setting, struct itimerspec *old) {
	struct itimerspec room;
	return NEXT(timer_settime)(timer, flags, timer_on_host(setting, flags & TIMER_ABSTIME, &room), old);
}
