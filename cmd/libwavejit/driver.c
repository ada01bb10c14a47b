//go:build linux

// Under `wavejit exec`, leads every path of the amdgpu driver to the files of runtime/internal/driver,
// and every name of the HSA runtime to this library. Tools then see the emulated GPUs, and no real one.
// None of this starts Go.

#define _GNU_SOURCE
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "interpose.h"

// The beginnings of the driver's paths. 00ad is the PCI domain of the emulated GPUs.
static const char *const prefixes[] = {
	"/dev/kfd", "/dev/dri/", "/sys/module/amdgpu/", "/sys/class/kfd/", "/sys/devices/virtual/kfd/", "/sys/class/drm/",
	"/sys/bus/pci/drivers/amdgpu/", "/sys/bus/pci/devices/00ad:", "/sys/class/pci_bus/00ad:", "/sys/devices/pci00ad:",
	"/proc/modules",
};

static const char *root(void) { return getenv("WAVEJIT_DRIVER"); }

// A folder may be named without its last slash.
static bool has_prefix(const char *path, const char *prefix) {
	while (*prefix && *path == *prefix) path++, prefix++;
	return !*prefix || (!*path && !strcmp(prefix, "/"));
}

// Returns the room that path needs once moved under the root, or 0 if it is not the driver's.
static size_t room_for(const char *path) {
	if (!path || *path != '/') return 0;
	for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
		if (has_prefix(path, prefixes[i])) return root() && strlen(path) < PATH_MAX ? strlen(root()) + strlen(path) + 1 : 0;
	}
	return 0;
}

static const char *move_to(char *room, const char *path) {
	strcpy(stpcpy(room, root()), path);
	return room;
}

#define MOVED(path) (room_for(path) ? move_to(alloca(room_for(path)), path) : path)

// Takes the root off the front of a path that has been moved.
static char *restore(char *path) {
	size_t length = root() ? strlen(root()) : 0;
	if (path && length && !strncmp(path, root(), length) && room_for(path + length)) memmove(path, path + length, strlen(path + length) + 1);
	return path;
}

// The parameters of these functions, after the path, are up to four integers or pointers. So one
// signature serves for all, as in hsa.c, and even for open's optional mode.
#define WITH_PATH(name)                                                     \
	INTERPOSE(long, name, const char *path, long a, long b, long c, long d) { \
		return NEXT(name)(MOVED(path), a, b, c, d);                         \
	}
#define WITH_PATH_SECOND(name)                                                          \
	INTERPOSE(long, name, long first, const char *path, long a, long b, long c, long d) { \
		return NEXT(name)(first, MOVED(path), a, b, c, d);                              \
	}

WITH_PATH(open) WITH_PATH(open64) WITH_PATH(__open_2) WITH_PATH(__open64_2) WITH_PATH(fopen) WITH_PATH(fopen64)
WITH_PATH(opendir) WITH_PATH(scandir) WITH_PATH(scandir64) WITH_PATH(chdir) WITH_PATH(access) WITH_PATH(euidaccess)
WITH_PATH(stat) WITH_PATH(stat64) WITH_PATH(lstat) WITH_PATH(lstat64) WITH_PATH(readlink) WITH_PATH(__readlink_chk)
WITH_PATH(getxattr) WITH_PATH(lgetxattr) WITH_PATH(listxattr) WITH_PATH(llistxattr)
WITH_PATH_SECOND(openat) WITH_PATH_SECOND(openat64) WITH_PATH_SECOND(faccessat) WITH_PATH_SECOND(readlinkat)
WITH_PATH_SECOND(fstatat) WITH_PATH_SECOND(fstatat64) WITH_PATH_SECOND(statx)
// What stat was called in programs built before glibc 2.33.
WITH_PATH_SECOND(__xstat) WITH_PATH_SECOND(__xstat64) WITH_PATH_SECOND(__lxstat) WITH_PATH_SECOND(__lxstat64)

INTERPOSE(char *, realpath, const char *path, char *resolved) {
	return room_for(path) ? restore(NEXT(realpath)(MOVED(path), resolved)) : NEXT(realpath)(path, resolved);
}

INTERPOSE(char *, __realpath_chk, const char *path, char *resolved, size_t size) {
	return room_for(path) ? restore(NEXT(__realpath_chk)(MOVED(path), resolved, size)) : NEXT(__realpath_chk)(path, resolved, size);
}

static const char *this_library_for(const char *name) {
	const char *slash = name ? strrchr(name, '/') : NULL;
	return name && root() && has_prefix(slash ? slash + 1 : name, "libhsa-runtime64.so") ? "libhsa-runtime64.so.1" : name;
}

// dlopen searches the run path of whoever its return address names, so this must be a tail call.
#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
__attribute__((optimize("O2"))) void *interposed_dlopen(const char *name, int flags);
#endif

INTERPOSE(void *, dlopen, const char *name, int flags) { TAIL_CALL return NEXT(dlopen)(this_library_for(name), flags); }
