//go:build linux

// The OpenCL ICD's entry points. All arguments of the API are integers or pointers, and the caller
// owns those on the stack, so one function type of the greatest length serves every slot.

#define _GNU_SOURCE
#include "opencl.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"
#include "clock.h"
#include "startup.h"

typedef uintptr_t word;

enum { OUT_OF_RESOURCES = -5 };

// The slots that this file treats specially.
enum { GET_PLATFORM_IDS = 0, GET_PLATFORM_INFO = 1, GET_EXTENSION = 65, GET_PLATFORM_EXTENSION = 107, SVM_ALLOC = 126 };

static int error_args[OPENCL_SLOTS];

static word refuse_after_fork(int slot, word *args) {
	wavejit_explain_fork();
	if (error_args[slot] < 0) return OUT_OF_RESOURCES;
	int32_t *error = (int32_t *)args[error_args[slot]];
	if (error) *error = OUT_OF_RESOURCES;
	return 0;
}

static word call(int slot, word *args) {
	if (wavejit_forked()) return refuse_after_fork(slot, args);
	wavejit_clock_enter();
	word result = wavejitOpenCLCall(slot, args);
	wavejit_clock_leave();
	return result;
}

#define DEFINE(slot) \
	static word entry##slot(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
			word l, word m, word n) { \
		word args[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n}; \
		return call(slot, args); \
	}
#define NAME(slot) entry##slot,
#define TEN(X, tens) X(tens##0) X(tens##1) X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7) X(tens##8) X(tens##9)
#define EACH_SLOT(X) \
	TEN(X, ) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7) TEN(X, 8) TEN(X, 9) \
	TEN(X, 10) TEN(X, 11) TEN(X, 12) TEN(X, 13) TEN(X, 14)

EACH_SLOT(DEFINE)

static void *dispatch_table[OPENCL_SLOTS] = {EACH_SLOT(NAME)};

uintptr_t opencl_dispatch_table(void) { return (uintptr_t)dispatch_table; }

static void *find_extension(const char *name);

static void *find_platform_extension(void *platform, const char *name) { return platform ? find_extension(name) : NULL; }

static void *no_svm(void) { return NULL; }

static void start(void) {
	dispatch_table[GET_EXTENSION] = find_extension;
	dispatch_table[GET_PLATFORM_EXTENSION] = find_platform_extension;
	dispatch_table[SVM_ALLOC] = no_svm;
	wavejit_clock_enter();
	wavejitOpenCLInit(error_args);
	wavejit_clock_leave();
}

static void *find_extension(const char *name) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start);
	if (name && !strcmp(name, "clIcdGetPlatformIDsKHR")) return dispatch_table[GET_PLATFORM_IDS];
	if (name && !strcmp(name, "clGetPlatformInfo")) return dispatch_table[GET_PLATFORM_INFO];
	return NULL;
}

// The one symbol that an ICD loader needs.
void *clGetExtensionFunctionAddress(const char *name) { return find_extension(name); }

void opencl_callback(word function, const word *args) {
	bool was_inside = wavejit_clock_step_out();
	((void (*)(word, word, word, word))function)(args[0], args[1], args[2], args[3]);
	wavejit_clock_step_back(was_inside);
}

void opencl_print(const void *text, size_t size) {
	fwrite(text, 1, size, stdout);
	fflush(stdout);
}
