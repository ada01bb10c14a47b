// Cases whose output, status or records the Go tests check.
#include <signal.h>
#include <sys/wait.h>

#include "check.h"

static cl_ulong time_of(cl_event event, cl_profiling_info which) { return INFO(cl_ulong, clGetEventProfilingInfo, event, which); }

// Prints the start and end of two kernels, on two queues, with a long pause between them.
static void timeline(void) {
	cl_command_queue second = MAKE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
	cl_mem x = iota(1 << 16);
	cl_kernel kernel = adder(x, 1);
	cl_event events[3];
	OK(clEnqueueFillBuffer(queue, x, "", 1, 0, 4 << 16, 0, NULL, &events[0]));
	events[1] = launch(queue, kernel, 1 << 16, NULL);
	OK(clFinish(queue));
	usleep(200000);
	events[2] = launch(second, kernel, 1 << 10, NULL);
	OK(clFinish(second));
	cl_ulong previous = 0;
	for (int i = 0; i < 3; i++) {
		cl_ulong start = time_of(events[i], CL_PROFILING_COMMAND_START), end = time_of(events[i], CL_PROFILING_COMMAND_END);
		cl_ulong submit = time_of(events[i], CL_PROFILING_COMMAND_SUBMIT);
		TRUE(time_of(events[i], CL_PROFILING_COMMAND_QUEUED) <= submit && submit <= start && previous <= start && start < end);
		previous = end;
		if (i) printf("%lu %lu\n", start, end);
	}
}

// Prints the same lines from a kernel, and then from C.
static void prints(void) {
	cl_program program = build(
		"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
		"kernel void k(int i, float f, long l) {\n"
		"  printf(\"%08x %s %5.2f %ld|%-6d|%+i %#o %X %u %c %%\\n\", i, \"text\", f, l, i, i, 8, 255u, i, 'w');\n"
		"  printf(\"%e %G %a %.17g %10.3s|%hhd %hu %lx %f\\n\", f, f * 1e-9f, f, (double)f / 3, \"abcdef\", (char)i, (ushort)i, l, f / 0);\n"
		"  printf(\"%v4hlf %4.1v3hlf %v2lf %v2hf\\n\", (float4)(1, 2, 3, f), (float3)(f, 0, -1), (double2)(f, 2), (half2)(f, 0.5f));\n"
		"  printf(\"%v2hhd %#v4hhx %v3hd %v8hlu %v2ld %v3hhu\\n\", (char2)(i, 1), (uchar4)(1, 2, 254, i), (short3)(i, 2, 3), (uint8)(7), (long2)(l, i), (uchar3)(i));\n"
		"  printf(\"a:b\\t\\\\ \\\"%s\\\" %s%s %%s %-4s|\\n\", \"\", \"four\", \"%s\", i < 0 ? \"yes\" : \"no\");\n"
		"  printf(\"plain\\n\");\n"
		"}", getenv("BUILD_OPTIONS"));
	cl_kernel kernel = MAKE(clCreateKernel, program, "k");
	int i = -42;
	float f = 2.75f;
	long l = -5000000000;
	OK(clSetKernelArg(kernel, 0, sizeof i, &i));
	OK(clSetKernelArg(kernel, 1, sizeof f, &f));
	OK(clSetKernelArg(kernel, 2, sizeof l, &l));
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	OK(clFinish(queue));
	puts("--");
	printf("%08x %s %5.2f %ld|%-6d|%+i %#o %X %u %c %%\n", i, "text", f, l, i, i, 8, 255u, i, 'w');
	printf("%e %G %a %.17g %10.3s|%hhd %hu %lx %f\n", f, f * 1e-9f, f, (double)f / 3, "abcdef", (char)i, (unsigned short)i, l, f / 0.0);
	puts("1.000000,2.000000,3.000000,2.750000  2.8, 0.0,-1.0 2.750000,2.000000 2.750000,0.500000");
	puts("-42,1 0x1,0x2,0xfe,0xd6 -42,2,3 7,7,7,7,7,7,7,7 -5000000000,-42 214,214,214");
	puts("a:b\t\\ \"\" four%s %s yes |\nplain");
}

// Aims a kernel at the program's own memory.
static void faults(void) {
	static int lent[4], guarded = 7;
	cl_kernel kernel = common_kernel("poke", MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof lent, lent));
	cl_long at = ((intptr_t)&guarded - (intptr_t)lent) / 4;
	OK(clSetKernelArg(kernel, 1, sizeof at, &at));
	cl_event event = launch(queue, kernel, 1, NULL);
	EQUAL(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &event));
	TRUE(status_of(event) < 0 && *(volatile int *)&guarded == 7 && strstr(context_error, "poke"));
	cl_mem x = iota(1);
	launch(queue, adder(x, 3), 1, NULL);
	EQUAL(3, element(x, 0));
}

static void add_twice(void) {
	cl_mem x = iota(64);
	for (int i = 0; i < 2; i++) launch(queue, adder(x, 1), 64, NULL);
	EQUAL(2, element(x, 0));
}

static void crashes(void) {
	add_twice();
	*(volatile int *)0 = 0;
}

static void in_child(void (*run)(void)) {
	pid_t child = fork();
	if (!child) {
		run();
		exit(0);
	}
	int status;
	TRUE(waitpid(child, &status, 0) == child && status == 0);
}

static void open_and_add(void) {
	open_device();
	add_twice();
}

static void is_refused(void) {
	REFUSE(CL_OUT_OF_RESOURCES, clCreateBuffer, context, 0, 4, NULL);
	EQUAL(CL_OUT_OF_RESOURCES, clFinish(queue));
}

static void fork_first(void) {
	in_child(open_and_add);
	open_and_add();
	in_child(is_refused);
}

static void leave(int signal) { _exit(17); }

static void awaits_signal(void) {
	add_twice();
	signal(SIGTERM, leave);
	puts("ready");
	fflush(stdout);
	pause();
}

static void two_devices(void) {
	cl_device_id devices[2];
	OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
	context = MAKE(clCreateContext, NULL, 2, devices, NULL, NULL);
	queue = MAKE(clCreateCommandQueue, context, devices[0], 0);
	cl_mem x = iota(1);
	cl_kernel kernel = adder(x, 1);
	launch(queue, kernel, 1, launch(MAKE(clCreateCommandQueue, context, devices[1], 0), kernel, 1, NULL));
	EQUAL(2, element(x, 0));
}

static void lacks_compiler(void) {
	cl_program program = from_source(common_source);
	EQUAL(CL_COMPILER_NOT_AVAILABLE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	TRUE(strstr(build_log(program), "apt install"));
}

// Runs the code object in $BINARY.
static void runs_binary(void) {
	static unsigned char data[1 << 20];
	const unsigned char *binary = data;
	size_t size = fread(data, 1, sizeof data, fopen(getenv("BINARY"), "rb"));
	cl_program program = MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL);
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	cl_kernel kernel = MAKE(clCreateKernel, program, "k");
	cl_mem x = iota(1);
	OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	launch(queue, kernel, 1, NULL);
	EQUAL(42, element(x, 0));
}

const struct test_case cases[] = {
	CASE(timeline), CASE(prints), CASE(faults), CASE(crashes), CASE(fork_first), CASE(awaits_signal), CASE(two_devices),
	CASE(lacks_compiler), CASE(runs_binary), {0},
};
