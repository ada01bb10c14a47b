/* Marks regions of interest in a HIP or OpenCL program, in C or C++.
 *
 *     wavejit_roi_begin();
 *     ... launch kernels ...
 *     wavejit_roi_end();
 *
 * Under `wavejit exec` the kernels launched between the two calls get detailed timing. Each call
 * first waits for the work that the process has queued. Anywhere else the calls do nothing. There
 * is nothing to link, but for -ldl with a glibc older than 2.34.
 */
#ifndef WAVEJIT_H
#define WAVEJIT_H

#if defined(__linux__) && defined(__GNUC__)
#include <dlfcn.h>

static __inline__ void wavejit_call_(const char *name) {
	union {
		void *symbol;
		void (*function)(void);
	} found;
	void *process = dlopen((const char *)0, RTLD_LAZY);
	if (!process) return;
	found.symbol = dlsym(process, name);
	if (found.symbol)
		found.function();
	else
		dlerror(); /* leaves no error for the program to find */
	dlclose(process);
}

/* Has wavejit follow the caches from the start, even with --timing off. */
__attribute__((constructor)) static void wavejit_announce_(void) { wavejit_call_("wavejit_region_expect"); }

static __inline__ void wavejit_roi_begin(void) { wavejit_call_("wavejit_region_begin"); }
static __inline__ void wavejit_roi_end(void) { wavejit_call_("wavejit_region_end"); }
#else
#define wavejit_roi_begin() ((void)0)
#define wavejit_roi_end() ((void)0)
#endif

#endif
