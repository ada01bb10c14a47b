// Cases that check themselves against the OpenCL 1.2 specification.
#include <pthread.h>
#include <stdatomic.h>
#include <sys/sysinfo.h>

#include "check.h"

static void devices_have_no_count(void) {
	for (int i = 0; i < 3; i++) OK(clReleaseDevice(device));
	OK(clRetainDevice(device));
	EQUAL(1, INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_REFERENCE_COUNT));
	TRUE(!strcmp("wavejit", TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME)));
}

static int destroyed[3], destructors;

static void CL_CALLBACK note_destruction(cl_mem buffer, void *which) { destroyed[destructors++] = (intptr_t)which; }

static void objects_live_while_in_use(void) {
	cl_mem parent = iota(256);
	cl_mem part = MAKE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){128, 256}));
	OK(clSetMemObjectDestructorCallback(parent, note_destruction, (void *)1));
	OK(clSetMemObjectDestructorCallback(parent, note_destruction, (void *)2));
	cl_kernel kernel = adder(part, 100);
	cl_event gate = MAKE(clCreateUserEvent, context);
	launch(queue, kernel, 64, gate);
	int got[256];
	OK(clEnqueueReadBuffer(queue, parent, CL_FALSE, 0, sizeof got, got, NO_EVENTS));
	OK(clReleaseKernel(kernel));
	OK(clReleaseMemObject(parent));
	OK(clReleaseMemObject(part));
	OK(clReleaseContext(context));
	EQUAL(0, destructors);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(queue));
	for (int i = 0; i < 256; i++) EQUAL(i + (i >= 32 && i < 96 ? 100 : 0), got[i]);
	TRUE(destructors == 2 && destroyed[0] == 2 && destroyed[1] == 1);
	EQUAL(CL_INVALID_MEM_OBJECT, clRetainMemObject(parent));
	EQUAL(CL_INVALID_KERNEL, clReleaseKernel(kernel));
}

static void host_pointers_and_mapping(void) {
	static int values[64];
	cl_mem lent = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof values, values);
	cl_mem pinned = MAKE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, sizeof values, NULL);
	for (int i = 0; i < 2; i++) {
		cl_mem buffer = i ? pinned : lent;
		int *view = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE, 8, 4, NO_EVENTS);
		TRUE(i || view == values + 2);
		*view = 40;
		EQUAL(1, INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT));
		OK(clEnqueueUnmapMemObject(queue, buffer, view, NO_EVENTS));
		EQUAL(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, view, NO_EVENTS));
		launch(queue, adder(buffer, 2), 64, NULL);
		view = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, sizeof values, NO_EVENTS);
		EQUAL(42, view[2]);
	}
}

static void rectangles_and_fills(void) {
	cl_mem cube = iota(4 * 4 * 4);
	int got[2][2][2];
	size_t zero[3] = {0}, inner[] = {4, 1, 1}, region[] = {8, 2, 2};
	OK(clEnqueueReadBufferRect(queue, cube, CL_TRUE, inner, zero, region, 16, 64, 0, 0, got, NO_EVENTS));
	for (int i = 0; i < 8; i++) EQUAL(21 + i / 4 * 16 + i / 2 % 2 * 4 + i % 2, got[i / 4][i / 2 % 2][i % 2]);
	OK(clEnqueueWriteBufferRect(queue, cube, CL_TRUE, zero, zero, region, 16, 64, 0, 0, got, NO_EVENTS));
	EQUAL(42, element(cube, 21));
	size_t beside[] = {8, 0, 0}, outside[] = {0, 0, 3}, wrapping[] = {0, 0, 1ul << 58};
	OK(clEnqueueCopyBufferRect(queue, cube, cube, zero, beside, region, 16, 64, 16, 64, NO_EVENTS));
	EQUAL(42, element(cube, 23));
	EQUAL(CL_MEM_COPY_OVERLAP, clEnqueueCopyBufferRect(queue, cube, cube, zero, inner, region, 16, 64, 16, 64, NO_EVENTS));
	EQUAL(CL_INVALID_VALUE, clEnqueueReadBufferRect(queue, cube, CL_TRUE, outside, zero, region, 16, 64, 0, 0, got, NO_EVENTS));
	EQUAL(CL_INVALID_VALUE, clEnqueueReadBufferRect(queue, cube, CL_TRUE, wrapping, zero, region, 16, 64, 0, 0, got, NO_EVENTS));

	cl_mem large = iota(50000);
	int pattern[] = {-1, -2};
	OK(clEnqueueFillBuffer(queue, large, pattern, sizeof pattern, 8, 4 * 49996, NO_EVENTS));
	pattern[0] = 0;
	TRUE(element(large, 1) == 1 && element(large, 49996) == -1 && element(large, 49997) == -2 && element(large, 49998) == 49998);
}

static void launch_shapes(void) {
	cl_mem x = MAKE(clCreateBuffer, context, 0, 4096, NULL);
	OK(clEnqueueFillBuffer(queue, x, "", 1, 0, 4096, NO_EVENTS));
	size_t offset[] = {7, 100}, global[] = {30, 34};
	OK(clEnqueueNDRangeKernel(queue, common_kernel("shape", x), 2, offset, global, NULL, NO_EVENTS));
	TRUE(element(x, 0) == 30 * 34 && element(x, 1) == 133 && element(x, 2) == 2 && element(x, 4) == 7);
	TRUE(element(x, 3) > 1 && 30 * 34 % element(x, 3) == 0);

	size_t wide = 512, narrow = 128;
	OK(clEnqueueNDRangeKernel(queue, common_kernel("wide", x), 1, NULL, &wide, &wide, NO_EVENTS));
	EQUAL(5, element(x, 511));
	cl_kernel reverse = common_kernel("reverse", x = iota(narrow));
	OK(clSetKernelArg(reverse, 1, 4 * narrow, NULL));
	OK(clEnqueueNDRangeKernel(queue, reverse, 1, NULL, &narrow, &narrow, NO_EVENTS));
	EQUAL(127, element(x, 0));
}

static void out_of_order_queue(void) {
	cl_command_queue loose = MAKE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	cl_mem x = iota(1);
	cl_event gate = MAKE(clCreateUserEvent, context), marker;
	cl_event held = launch(loose, adder(x, 1), 1, gate);
	OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &marker));
	cl_event overtaking = launch(loose, adder(x, 10), 1, NULL);
	OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
	cl_event behind = launch(loose, adder(x, 100), 1, NULL);
	OK(clWaitForEvents(1, &overtaking));
	EQUAL(10, element(x, 0));
	TRUE(status_of(held) > CL_RUNNING && status_of(marker) > CL_RUNNING && status_of(behind) > CL_RUNNING);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	EQUAL(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(loose));
	EQUAL(111, element(x, 0));
	EQUAL(CL_COMPLETE, status_of(marker));
}

static void CL_CALLBACK note_status(cl_event event, cl_int status, void *to) { *(atomic_int *)to = status; }

static void CL_CALLBACK launch_again(cl_event event, cl_int status, void *kernel) {
	launch(queue, kernel, 1, NULL);
	OK(clReleaseEvent(event));
}

static void callbacks_and_failures(void) {
	cl_mem x = iota(1);
	cl_kernel kernel = adder(x, 1);
	cl_event gate = MAKE(clCreateUserEvent, context), doomed = launch(queue, kernel, 1, gate);
	atomic_int seen = 9;
	OK(clSetEventCallback(doomed, CL_COMPLETE, note_status, &seen));
	OK(clSetUserEventStatus(gate, -7));
	EQUAL(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &doomed));
	TRUE(seen < 0 && status_of(doomed) < 0 && element(x, 0) == 0);

	gate = MAKE(clCreateUserEvent, context);
	cl_event chained = launch(queue, kernel, 1, gate);
	OK(clSetEventCallback(chained, CL_RUNNING, note_status, &seen));
	OK(clSetEventCallback(chained, CL_COMPLETE, launch_again, kernel));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(queue));
	TRUE(seen == CL_RUNNING && element(x, 0) == 2);
	OK(clSetEventCallback(gate, CL_COMPLETE, note_status, &seen));
	EQUAL(CL_COMPLETE, seen);
}

static cl_program reload(cl_program program) {
	size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
	const unsigned char *binary = malloc(size);
	OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
	size_t truncated = 9;
	REFUSE(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &truncated, &binary, NULL);
	return MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL);
}

static void compile_link_and_binaries(void) {
	cl_program header = from_source("int twice(int);"), callee = from_source("int twice(int x) { return FACTOR * abs(x); }");
	cl_program parts[] = {from_source("#include \"lib/twice.h\"\nkernel void k(global int *x) { x[1] = twice(-21); }"), NULL};
	const char *name = "lib/twice.h";
	OK(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
	OK(clCompileProgram(callee, 0, NULL, "-D FACTOR=\"(1 + 1)\"", 0, NULL, NULL, NULL, NULL));
	parts[1] = reload(MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &callee, NULL, NULL));
	EQUAL(CL_PROGRAM_BINARY_TYPE_LIBRARY, INFO(cl_uint, clGetProgramBuildInfo, parts[1], device, CL_PROGRAM_BINARY_TYPE));
	cl_int error;
	cl_program unresolved = clLinkProgram(context, 0, NULL, NULL, 1, parts, NULL, NULL, &error);
	TRUE(error == CL_LINK_PROGRAM_FAILURE && strstr(build_log(unresolved), "twice"));
	cl_program whole = reload(MAKE(clLinkProgram, context, 0, NULL, NULL, 2, parts, NULL, NULL));

	OK(clBuildProgram(whole, 0, NULL, NULL, NULL, NULL));
	cl_kernel kernel = MAKE(clCreateKernel, whole, "k");
	cl_mem x = iota(2);
	OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	EQUAL(42, element(x, 1));
}

static void build_errors_and_argument_info(void) {
	cl_program bad = from_source("kernel void k() {\n  nonsense; }");
	EQUAL(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(bad, 0, NULL, NULL, NULL, NULL));
	TRUE(strstr(build_log(bad), ":2:3: error") && strstr(build_log(bad), "nonsense"));
	REFUSE(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, bad, "k");
	const char *options[] = {"-no-such-option", "stray", "-D", "-DA='", "-cl-std=CL9.9"};
	for (int i = 0; i < 5; i++) EQUAL(CL_INVALID_BUILD_OPTIONS, clBuildProgram(bad, 0, NULL, options[i], NULL, NULL));

	cl_program good = build("kernel void k(constant uint4 *restrict table, float3 v) {}", "-cl-kernel-arg-info");
	cl_kernel kernel = MAKE(clCreateKernel, good, "k");
	TRUE(!strcmp("table", TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME)));
	TRUE(!strcmp("uint4*", TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME)));
	EQUAL(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT, INFO(cl_ulong, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER));
	EQUAL(CL_KERNEL_ARG_ADDRESS_CONSTANT, INFO(cl_uint, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
	EQUAL(CL_KERNEL_ARG_ADDRESS_PRIVATE, INFO(cl_uint, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
	EQUAL(CL_INVALID_OPERATION, clBuildProgram(good, 0, NULL, NULL, NULL, NULL));
}

static void rebuilding_under_a_queued_launch(void) {
	cl_program program = build("kernel void k(global int *x) { *x = N; }", "-DN=7");
	cl_kernel kernel = MAKE(clCreateKernel, program, "k");
	cl_mem x = iota(1);
	OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	cl_event gate = MAKE(clCreateUserEvent, context);
	launch(queue, kernel, 1, gate);
	OK(clReleaseKernel(kernel));
	OK(clBuildProgram(program, 0, NULL, "-DN=8", NULL, NULL));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	EQUAL(7, element(x, 0));
}

static void source_that_drivers_accept(void) {
	const char *source = "\xef\xbb\xbf" "inline twice(int x) { return 2 * x; }\r\n"
		"kernel void k(global float *x) { global int *p = x; long at = p; *p = twice(21); }";
	cl_program program = build(source, "-cl-opt-disable");
	TRUE(strstr(build_log(program), "warning: incompatible pointer types"));
	cl_kernel kernel = MAKE(clCreateKernel, program, "k");
	cl_mem x = iota(1);
	OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	EQUAL(42, element(x, 0));
	EQUAL(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(from_source(source), 0, NULL, "-Werror", NULL, NULL));
}

// Compiled objects and libraries in the first stored format: a line of text, then the bitcode in $BITCODE.
static void stored_binaries(void) {
	for (int kind = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT; kind <= CL_PROGRAM_BINARY_TYPE_LIBRARY; kind++) {
		static unsigned char data[1 << 16];
		const unsigned char *binary = data;
		size_t size = sprintf((char *)data, "wavejit-opencl 1 kind %d for gfx942\n", kind);
		size += fread(data + size, 1, sizeof data - size, fopen(getenv("BITCODE"), "rb"));
		cl_program part = MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL);
		EQUAL(kind, INFO(cl_uint, clGetProgramBuildInfo, part, device, CL_PROGRAM_BINARY_TYPE));
		MAKE(clCreateKernel, MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &part, NULL, NULL), "stored");
	}
}

static void misuse(void) {
	cl_mem x = iota(1024);
	cl_kernel kernel = common_kernel("reverse", x);
	size_t n = 1024, odd = 100, large = 512, huge = 2048, none = 0, fine = 64;
	int word;
	EQUAL(CL_INVALID_KERNEL_ARGS, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, NULL, NO_EVENTS));
	EQUAL(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 2, 4, &word));
	EQUAL(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 1, 4, &word));
	EQUAL(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 4, &x));
	EQUAL(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof queue, &queue));
	OK(clSetKernelArg(kernel, 1, 1ul << 32, NULL));
	EQUAL(CL_OUT_OF_RESOURCES, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &fine, NO_EVENTS));
	OK(clSetKernelArg(kernel, 1, 4096, NULL));
	EQUAL(CL_INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, kernel, 4, NULL, &n, NULL, NO_EVENTS));
	EQUAL(CL_INVALID_GLOBAL_WORK_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &none, NULL, NO_EVENTS));
	EQUAL(CL_INVALID_GLOBAL_OFFSET, clEnqueueNDRangeKernel(queue, kernel, 1, &(size_t){SIZE_MAX}, &n, NULL, NO_EVENTS));
	EQUAL(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &odd, NO_EVENTS));
	EQUAL(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &large, NO_EVENTS));
	EQUAL(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, common_kernel("wide", x), 1, NULL, &n, &fine, NO_EVENTS));
	EQUAL(CL_INVALID_WORK_ITEM_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &huge, &huge, NO_EVENTS));
	EQUAL(CL_INVALID_EVENT_WAIT_LIST, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, NULL, 1, NULL, NULL));
	EQUAL(CL_INVALID_COMMAND_QUEUE, clFinish((cl_command_queue)x));
	EQUAL(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, x, CL_TRUE, SIZE_MAX - 1, 4, &word, NO_EVENTS));
	EQUAL(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, x, x, 0, 4, 8, NO_EVENTS));
	cl_mem sealed = MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 256, NULL);
	EQUAL(CL_INVALID_OPERATION, clEnqueueReadBuffer(queue, sealed, CL_TRUE, 0, 4, &word, NO_EVENTS));
	REFUSE(CL_INVALID_VALUE, clCreateSubBuffer, sealed, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){0, 4}));
	REFUSE(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, x, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){4, 4}));
	cl_context other = MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_GPU, NULL, NULL);
	EQUAL(CL_INVALID_CONTEXT, clEnqueueCopyBuffer(queue, x, MAKE(clCreateBuffer, other, 0, 4, NULL), 0, 0, 4, NO_EVENTS));
	REFUSE(CL_INVALID_OPERATION, clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
	REFUSE(CL_INVALID_OPERATION, clCreateImage, context, 0, NULL, NULL, NULL);
	TRUE(!clSVMAlloc(context, 0, 4, 0));
	OK(clReleaseMemObject(x));
	EQUAL(CL_INVALID_KERNEL_ARGS, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, NULL, NO_EVENTS));
}

static void memory_runs_out(void) {
	cl_int error = CL_SUCCESS;
	cl_mem last = NULL;
	const size_t size = 256 << 20;
	cl_ulong total = 0, limit = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE);
	for (cl_mem next; (next = clCreateBuffer(context, 0, size, NULL, &error)); last = next) TRUE((total += size) <= limit);
	EQUAL(CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
	struct sysinfo host;
	OK(sysinfo(&host));
	TRUE(total <= (host.totalram + host.totalswap) * host.mem_unit / 8 * 7); // the rest keeps the OOM killer away
	OK(clReleaseMemObject(last));
	MAKE(clCreateBuffer, context, 0, size, NULL);
}

static void *hammer(void *unused) {
	cl_command_queue own = MAKE(clCreateCommandQueue, context, device, 0);
	for (int round = 0; round < 20; round++) {
		cl_mem x = iota(64);
		cl_kernel kernel = adder(x, 1);
		cl_event last = NULL;
		for (int i = 0; i < 20; i++) {
			cl_event next = launch(i % 2 ? own : queue, kernel, 64, last);
			if (last) OK(clReleaseEvent(last));
			last = next;
		}
		OK(clReleaseKernel(kernel));
		OK(clWaitForEvents(1, &last));
		EQUAL(83, element(x, 63));
		OK(clReleaseMemObject(x));
	}
	OK(clReleaseCommandQueue(own));
	return NULL;
}

static void many_threads(void) {
	pthread_t threads[8];
	adder(NULL, 0); // so that the threads find the program in the cache
	for (int i = 0; i < 8; i++) OK(pthread_create(&threads[i], NULL, hammer, NULL));
	for (int i = 0; i < 8; i++) OK(pthread_join(threads[i], NULL));
}

static void long_backlog(void) {
	cl_mem x = iota(1);
	cl_kernel kernel = adder(x, 1);
	cl_event gate = MAKE(clCreateUserEvent, context);
	OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
	for (int i = 0; i < 40000; i++) {
		OK(clEnqueueTask(queue, kernel, NO_EVENTS));
		if (i == 20000) OK(clSetUserEventStatus(gate, CL_COMPLETE));
	}
	EQUAL(40000, element(x, 0));
}

const struct test_case cases[] = {
	CASE(devices_have_no_count), CASE(objects_live_while_in_use), CASE(host_pointers_and_mapping), CASE(rectangles_and_fills),
	CASE(launch_shapes), CASE(out_of_order_queue), CASE(callbacks_and_failures), CASE(compile_link_and_binaries),
	CASE(build_errors_and_argument_info), CASE(misuse), CASE(memory_runs_out), CASE(many_threads), CASE(long_backlog),
	CASE(source_that_drivers_accept), CASE(stored_binaries), CASE(rebuilding_under_a_queued_launch), {0},
};
