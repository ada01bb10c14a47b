/* Runs kernels on an emulated GPU from any language that can call C. Link or load libwavejit.so.
 *
 * Every function may be called from any thread, and returns a wavejit_status. It also sets *reply to
 * NULL or to a JSON object, which the caller gives to wavejit_free. reply itself may be NULL. After a
 * failure the object has "status" and "error", a message, and the GPU stays usable.
 */
#ifndef WAVEJIT_API_H
#define WAVEJIT_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
	WAVEJIT_OK,
	WAVEJIT_FAILED,        /* for a cause that has no status of its own */
	WAVEJIT_INVALID,       /* bad options, code, source, arguments or sizes */
	WAVEJIT_NOT_FOUND,     /* no such kernel */
	WAVEJIT_OUT_OF_MEMORY,
	WAVEJIT_CLOSED,        /* a handle that was released, or never given out */
	WAVEJIT_FAULT,         /* the kernel went wrong: the reply has "fault" */
	WAVEJIT_FINDINGS,      /* it finished, and checking found errors: "record" has them */
	WAVEJIT_INTERRUPTED,   /* by SIGINT: see WAVEJIT_STOP_ON_SIGINT */
	WAVEJIT_FORKED         /* the process was forked after the library's first use */
} wavejit_status;

/* A GPU, a module or a kernel. Handles are never reused. */
typedef uint64_t wavejit_handle;

/* Opens a GPU. options is a JSON object with keys named after the flags of `wavejit run`, such as
 * {"gpu": "mi300x", "timing": "detailed", "check": true, "set": ["l2.size=8MiB"]}.
 * The reply has "handle" and "gpu", its figures. */
wavejit_status wavejit_open(const char *options, char **reply);

/* Loads a copy of a code object, an offload bundle, or a HIP executable or library. The reply has "handle". */
wavejit_status wavejit_load(wavejit_handle gpu, const void *code, size_t size, char **reply);

/* Compiles with clang, and loads the result. source is a JSON object with "path" or "text", and may have
 * "language" ("cl", "hip" or "s"; by default the path's extension) and "options", a list of clang's.
 * The reply has "handle", and any warnings in "stderr". */
wavejit_status wavejit_compile(wavejit_handle gpu, const char *source, char **reply);

/* Finds a kernel by its symbol or its C++ name. The reply has "handle" and "kernel", its resources. */
wavejit_status wavejit_find(wavejit_handle module, const char *name, char **reply);

typedef enum {
	WAVEJIT_SIGNED,   /* a number is converted to the type that the kernel's metadata gives */
	WAVEJIT_UNSIGNED,
	WAVEJIT_REAL,
	WAVEJIT_BYTES,    /* a struct or a vector: size bytes at address */
	WAVEJIT_POINTER,  /* address, which should lie in borrowed memory */
	WAVEJIT_LOCAL,    /* a pointer to size bytes of LDS */
	/* No argument, but size bytes at address that the kernel may read and write during this launch.
	 * They are timed as a buffer of the GPU. Touching any other byte of the program is a fault. */
	WAVEJIT_BORROW
} wavejit_kind;

typedef struct {
	uint64_t kind;
	union {
		int64_t as_signed;
		uint64_t as_unsigned;
		double as_real;
		const void *address;
	} value;
	uint64_t size;
} wavejit_argument;

enum {
	WAVEJIT_RECORD = 1,      /* reply with "record", a dispatch of a result record */
	WAVEJIT_COOPERATIVE = 2, /* fail unless the GPU holds all the workgroups at once */
	/* Have SIGINT stop the kernel, and then reach the program's handler, if the program has one. Only
	 * one thread of a process may use this. */
	WAVEJIT_STOP_ON_SIGINT = 4
};

/* argument_count wavejit_arguments follow it in memory. */
typedef struct {
	wavejit_handle kernel;
	uint64_t flags;
	int64_t dimensions;        /* 1 to 3 */
	int64_t grid[3], group[3]; /* in work-items */
	int64_t dynamic_lds;       /* the bytes of HIP's extern __shared__ array */
	uint64_t argument_count;
} wavejit_launch_header;

/* Runs a kernel to its end. The reply has what it printed in "stdout" and "stderr", and "record" if that
 * was asked for or the kernel went wrong. With nothing to tell, it is NULL. */
wavejit_status wavejit_launch(const wavejit_launch_header *launch, char **reply);

/* The reply has "total", the instructions and time of all launches so far. */
wavejit_status wavejit_total(wavejit_handle gpu, char **reply);

/* Has the next launch find every cache and TLB empty. */
wavejit_status wavejit_evict(wavejit_handle gpu, char **reply);

/* Releases a handle and all that came from it. A GPU stops its kernels, and a module waits for them. */
wavejit_status wavejit_release(wavejit_handle handle, char **reply);

void wavejit_free(char *reply);

#ifdef __cplusplus
}
#endif

#endif
