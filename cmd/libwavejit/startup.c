//go:build linux

// Starts Go at the first call into it, and not when the library is loaded. The library is preloaded
// into every process under `wavejit exec`: those that never use the GPU must get no threads and no
// signal handlers, and one that forks before its first use must leave its children able to start.
//
// startup.ld takes Go's constructor off the loader's list, and the linker's --wrap leads here the
// wait with which every exported Go function begins.

#define _GNU_SOURCE
#include "startup.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "_cgo_export.h"

typedef void constructor(int argc, char **argv, char **envp);

// Weak, so that the package also links without the Makefile's flags.
extern constructor *const wavejit_go_constructors[] __attribute__((weak));
extern constructor *const wavejit_go_constructors_end[] __attribute__((weak));
extern uintptr_t __real__cgo_wait_runtime_init_done(void) __attribute__((weak));
extern typeof(pthread_create) __real_pthread_create __attribute__((weak));

extern char **environ;

static bool forked;
static atomic_bool started;

static void note_fork(void) { forked = true; }

bool wavejit_forked(void) { return forked; }

void wavejit_explain_fork(void) {
	static atomic_flag explained = ATOMIC_FLAG_INIT;
	if (!atomic_flag_test_and_set(&explained))
		fputs("wavejit: a process forked after the GPU's first use cannot use it: fork earlier, or exec\n", stderr);
}

// Returns what Go expects of a process's first stack: argv, the environment as the program has it
// by now, and the auxiliary vector.
static char **initial_stack(void) {
	static const unsigned long wanted[] = {AT_PAGESZ, AT_HWCAP, AT_HWCAP2, AT_SYSINFO_EHDR, AT_SECURE};
	const size_t entries = sizeof wanted / sizeof *wanted;
	size_t variables = 0;
	while (environ && environ[variables]) variables++;
	char **stack = calloc(2 + variables + 1 + 2 * (entries + 1), sizeof *stack), **at = stack;
	if (!stack) abort();
	*at = "libwavejit";
	at += 2;
	for (size_t i = 0; i < variables; i++) {
		// These choose what Go programs are built for, and the assembler exits on values it does not know.
		if (strncmp(environ[i], "GOARM=", 6) && strncmp(environ[i], "GOOS=", 5) && strncmp(environ[i], "GOPPC64=", 8))
			*at++ = strdup(environ[i]);
	}
	at++;
	for (size_t i = 0; i < entries; i++) {
		*at++ = (char *)wanted[i];
		*at++ = (char *)getauxval(wanted[i]);
	}
	return stack;
}

static void start_go(void) {
	static char **volatile stack; // where a leak checker can see that it is in use
	stack = initial_stack();
	pthread_atfork(NULL, NULL, note_fork);
	for (constructor *const *run = wavejit_go_constructors; run != wavejit_go_constructors_end; run++)
		(*run)(1, stack, stack + 2);
	started = true;
}

// This follows the program's own exit handlers, one of which may be what a kernel waits for.
__attribute__((destructor)) static void finish_work(void) {
	if (started && !forked) wavejitBeforeExit();
}

// Go starts its threads here. The name tells them from the program's: see runtime/internal/stall.
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
	int error = __real_pthread_create(thread, attributes, run, argument);
	if (!error) pthread_setname_np(*thread, "wavejit-runtime");
	return error;
}

// Go handles signals on a thread's alternate stack, and makes one only if there is none at the thread's
// first call. The program may take its own away later, as Python's faulthandler and Rust do at exit.
static void keep_signal_stack(void) {
	static _Thread_local enum { unknown, of_go, of_program } owner;
	static _Thread_local void *spare;
	const size_t size = 64 << 10;
	stack_t stack;
	if (owner == of_go || sigaltstack(NULL, &stack)) return;
	bool absent = stack.ss_flags & SS_DISABLE;
	if (owner == unknown)
		owner = absent ? of_go : of_program;
	else if (absent && (spare || (spare = malloc(size))))
		sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = size}, NULL);
}

uintptr_t __wrap__cgo_wait_runtime_init_done(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (forked) {
		wavejit_explain_fork();
		_exit(1);
	}
	pthread_once(&once, start_go);
	keep_signal_stack();
	return __real__cgo_wait_runtime_init_done();
}
