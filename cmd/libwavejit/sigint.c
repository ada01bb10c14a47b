//go:build linux

// Lets SIGINT stop a launch. An interpreter's own handler only sets a flag, which it cannot look at
// while its thread is running a kernel.

#include <semaphore.h>
#include <signal.h>
#include <stddef.h>

#include "api.h"

uint32_t sigint_seen;

static struct sigaction programs;
static sem_t arrivals;

__attribute__((constructor)) static void prepare(void) { sem_init(&arrivals, 0, 0); }

static void on_sigint(int number, siginfo_t *info, void *context) {
	if (programs.sa_flags & SA_SIGINFO)
		programs.sa_sigaction(number, info, context);
	else
		programs.sa_handler(number);
	__atomic_store_n(&sigint_seen, 1, __ATOMIC_SEQ_CST);
	sem_post(&arrivals);
}

bool sigint_watch(void) {
	const struct sigaction ours = {.sa_sigaction = on_sigint, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
	struct sigaction current;
	sigaction(SIGINT, NULL, &current);
	if (current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN || current.sa_sigaction == on_sigint) return false;
	programs = current;
	__atomic_store_n(&sigint_seen, 0, __ATOMIC_SEQ_CST);
	sigaction(SIGINT, &ours, NULL);
	return true;
}

void sigint_unwatch(void) {
	sigaction(SIGINT, &programs, NULL);
	__atomic_store_n(&sigint_seen, 0, __ATOMIC_SEQ_CST);
}

void sigint_await(void) {
	while (sem_wait(&arrivals) != 0) continue;
}
