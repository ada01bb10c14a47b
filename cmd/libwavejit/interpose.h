#pragma once

#include <dlfcn.h>

// Defines interposed_NAME, and exports it as NAME, in front of the C library's. The export has the base
// version, which satisfies a reference to any version on any host. The body calls on with NEXT(NAME).
//
// The next definition is looked up as the library loads, since dlsym is not safe in a signal handler,
// unless another library's constructor calls the function before that.
#define INTERPOSE(result, name, ...)                                        \
	static result (*_Atomic next_##name)(__VA_ARGS__);                      \
	__attribute__((constructor)) static void find_##name(void) {            \
		next_##name = dlsym(RTLD_NEXT, #name);                              \
	}                                                                       \
	__asm__(".symver interposed_" #name ", " #name "@@");                   \
	result interposed_##name(__VA_ARGS__)

#define NEXT(name) (next_##name ? next_##name : (find_##name(), next_##name))
