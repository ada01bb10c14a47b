//go:build linux

// The functions of HIP's own that the preloaded library gets in front of. runtime/frontend/hsa says why.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "hip.h"
#include "startup.h"

bool wavejit_hsa_called;

static int note_hip(struct dl_phdr_info *library, size_t size, void *path) {
	const char *slash = strrchr(library->dlpi_name, '/');
	if (!slash || strncmp(slash, "/libamdhip64", strlen("/libamdhip64"))) return 0;
	*(const char **)path = library->dlpi_name;
	return 1;
}

void *wavejit_in_hip(const char *symbol) {
	void *found = dlsym(RTLD_NEXT, symbol), *library;
	const char *path; // the program may have loaded it privately, and Python's wheels change the name's ending
	if (!found && dl_iterate_phdr(note_hip, &path) && (library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD))) found = dlsym(library, symbol);
	return found;
}

static bool hsa_is_live(void) { return __atomic_load_n(&wavejit_hsa_called, __ATOMIC_RELAXED) && !wavejit_forked(); }

bool wavejit_inside_exit(void) {
	void *frames[32];
	for (int i = backtrace(frames, sizeof frames / sizeof *frames) - 1; i >= 0; i--) {
		Dl_info frame;
		if (dladdr((char *)frames[i] - 1, &frame) && frame.dli_sname && !strcmp(frame.dli_sname, "exit")) return true;
	}
	return false;
}

int hipEventRecord(void *event, void *stream) {
	static int (*_Atomic hip)(void *, void *);
	if (wavejit_forked()) return wavejit_explain_fork(), hip_not_initialized;
	if (!hip && !(hip = wavejit_in_hip(__func__))) return hip_unknown_error;
	bool held = hsa_is_live() && wavejitBeforeEventRecord();
	int error = hip(event, stream);
	if (held) wavejitAfterEventRecord();
	return error;
}

int hipHostUnregister(void *memory) {
	int (*hip)(void *) = wavejit_in_hip(__func__);
	if (hsa_is_live()) wavejitBeforeHostUnregister((uintptr_t)memory);
	return hip ? hip(memory) : hip_unknown_error;
}

// A forked child must not reach HIP's destructors, which wait for threads that it does not have.
static void exit_at_once(int status, void *unused) {
	fflush(NULL);
	_exit(status);
}

// This is null unless HIP was loaded with the program.
extern int hipInit(unsigned flags) __attribute__((weak));

// Where HIP is loaded, once the program has begun to exit.
static void *exiting_hip;

static void *library_of(void *address) {
	Dl_info info;
	return dladdr(address, &info) ? info.dli_fbase : NULL;
}

// The compiler has each module call this when it is unloaded. At exit that comes before the destructors
// of its globals, which may yet stop a kernel. HIP would wait for that kernel, so the module stays.
void __hipUnregisterFatBinary(void *module) {
	void (*hip)(void *) = wavejit_in_hip(__func__);
	if (wavejit_hsa_called && wavejit_forked() && wavejit_inside_exit() && !on_exit(exit_at_once, NULL)) return;
	if (hsa_is_live() && wavejit_inside_exit()) {
		if (hipInit && (exiting_hip = library_of(hip))) return;
		wavejitBeforeExit(); // a HIP from dlopen is destroyed without notice
	}
	if (hip) hip(module);
}

#ifdef __aarch64__
__asm__(".symver wavejit_finalize, __cxa_finalize@GLIBC_2.17");
#else
__asm__(".symver wavejit_finalize, __cxa_finalize@GLIBC_2.2.5");
#endif

// Each library has __cxa_finalize destroy its globals. HIP's turn comes after that of all its users.
void wavejit_finalize(void *library) {
	void (*finalize)(void *) = dlsym(RTLD_NEXT, "__cxa_finalize");
	if (exiting_hip && hsa_is_live() && library_of(library) == exiting_hip) wavejitBeforeExit();
	finalize(library);
}
