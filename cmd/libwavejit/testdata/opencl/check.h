// What the OpenCL test programs share. Each file defines `cases`, and runs the one that it is given.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EQUAL(want, got) equal((long long)(want), (long long)(got), #got, __LINE__)
#define TRUE(condition) EQUAL(1, !!(condition))
#define OK(call) EQUAL(CL_SUCCESS, call)
// MAKE and REFUSE take a function that has errcode_ret, and its other arguments.
#define MAKE(function, ...) ({ cl_int e = 1; void *made = function(__VA_ARGS__, &e); equal(0, e, #function, __LINE__); made; })
#define REFUSE(code, function, ...) do { cl_int e = 1; TRUE(!function(__VA_ARGS__, &e)); equal(code, e, #function, __LINE__); } while (0)
#define INFO(type, function, ...) ({ type value; size_t size; OK(function(__VA_ARGS__, sizeof value, &value, &size)); EQUAL(sizeof value, size); value; })
#define TEXT(function, ...) ({ static char text[8192]; OK(function(__VA_ARGS__, sizeof text, text, NULL)); text; })
#define NO_EVENTS 0, NULL, NULL
#define CASE(name) {#name, name}

static void equal(long long want, long long got, const char *what, int line) {
	if (want == got) return;
	fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, got, want);
	exit(99);
}

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static char context_error[1024];

static void CL_CALLBACK note_error(const char *text, const void *data, size_t size, void *to) {
	snprintf(to, sizeof context_error, "%s", text);
}

static void open_device(void) {
	OK(clGetPlatformIDs(1, &platform, NULL));
	OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
	context = MAKE(clCreateContext, NULL, 1, &device, note_error, context_error);
	cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
	queue = MAKE(clCreateCommandQueueWithProperties, context, device, properties);
}

static cl_program from_source(const char *source) { return MAKE(clCreateProgramWithSource, context, 1, &source, NULL); }

static const char *build_log(cl_program program) { return TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG); }

static cl_program build(const char *source, const char *options) {
	cl_program program = from_source(source);
	cl_int built = clBuildProgram(program, 0, NULL, options, NULL, NULL);
	if (built) fputs(build_log(program), stderr);
	OK(built);
	return program;
}

static const char common_source[] =
	"kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }\n"
	"kernel void poke(global int *x, long at) { x[at] = 1; }\n"
	"kernel void reverse(global int *x, local int *l) { size_t i = get_local_id(0);\n"
	"  l[i] = x[i]; barrier(CLK_LOCAL_MEM_FENCE); x[i] = l[get_local_size(0) - 1 - i]; }\n"
	"kernel __attribute__((reqd_work_group_size(512, 1, 1))) void wide(global int *x) { x[get_local_id(0)] = 5; }\n"
	"kernel void shape(global int *x) { atomic_inc(x); atomic_max(x + 1, (int)get_global_id(1));\n"
	"  x[2] = get_work_dim(); x[3] = get_local_size(0) * get_local_size(1); x[4] = get_global_offset(0); }\n";

static cl_kernel common_kernel(const char *name, cl_mem x) {
	cl_program program = build(common_source, NULL);
	cl_kernel kernel = MAKE(clCreateKernel, program, name);
	OK(clReleaseProgram(program));
	if (x) OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	return kernel;
}

static cl_kernel adder(cl_mem x, int n) {
	cl_kernel kernel = common_kernel("add", x);
	OK(clSetKernelArg(kernel, 1, sizeof n, &n));
	return kernel;
}

// Returns a buffer of the integers from 0.
static cl_mem iota(size_t count) {
	int *values = malloc(count * sizeof *values);
	for (size_t i = 0; i < count; i++) values[i] = i;
	cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values);
	free(values);
	return buffer;
}

static int element(cl_mem buffer, size_t index) {
	int value;
	OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, NO_EVENTS));
	return value;
}

static cl_event launch(cl_command_queue on, cl_kernel kernel, size_t items, cl_event after) {
	cl_event event;
	OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, !!after, after ? &after : NULL, &event));
	return event;
}

static cl_int status_of(cl_event event) { return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS); }

extern const struct test_case { const char *name; void (*run)(void); } cases[];

// Without an argument it lists the cases.
int main(int argc, char **argv) {
	for (const struct test_case *c = cases; c->name; c++) {
		if (argc == 1) {
			puts(c->name);
		} else if (!strcmp(argv[1], c->name)) {
			if (strcmp(c->name, "fork_first")) open_device();
			c->run();
			return 0;
		}
	}
	return argc > 1;
}
