// Cases that end badly, of which the command must tell.
#include <signal.h>
#include <sys/resource.h>

#include "check.h"

// No file may grow after the first launch, as on a full disk.
static void runs_out_of_room(void) {
	cl_mem x = iota(1);
	cl_kernel kernel = adder(x, 1);
	launch(queue, kernel, 1, NULL);
	OK(clFinish(queue));
	signal(SIGXFSZ, SIG_IGN);
	TRUE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
	for (int i = 0; i < 4000; i++) launch(queue, kernel, 1, NULL);
	EQUAL(4001, element(x, 0));
}

static void hangs_up(void) {
	static volatile cl_long count __attribute__((aligned(4096)));
	cl_program program = build("kernel void endless(global volatile long *p) { for (long i = 1; i < 1L << 50; i++) *p = i; }", "");
	cl_kernel kernel = MAKE(clCreateKernel, program, "endless");
	cl_mem x = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof count, (void *)&count);
	OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	launch(queue, kernel, 1, NULL);
	OK(clFlush(queue));
	while (!count) usleep(1000);
	signal(SIGHUP, SIG_DFL);
	raise(SIGHUP);
}

static cl_kernel queue_up(const char *source) {
	cl_kernel kernel = MAKE(clCreateKernel, build(source, ""), "k");
	cl_mem x = iota(1);
	OK(clSetKernelArg(kernel, 0, sizeof x, &x));
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	return kernel;
}

static void exits_with_work(void) {
	cl_kernel kernel = queue_up("kernel void k(global volatile int *p) { while (++*p % 1000000); printf(\"%d\\n\", *p); }");
	OK(clEnqueueTask(queue, kernel, NO_EVENTS));
	exit(0);
}

static void exits_on_a_waiter(void) {
	queue_up("kernel void k(global volatile int *p) { while (!*p); }");
	exit(0);
}

static void waits_for_a_waiter(void) {
	queue_up("kernel void k(global volatile int *p) { while (!*p); }");
	clFinish(queue);
}

static void exits_behind_an_event(void) {
	static cl_int value;
	cl_event gate = MAKE(clCreateUserEvent, context);
	OK(clEnqueueReadBuffer(queue, iota(1), CL_FALSE, 0, sizeof value, &value, 1, &gate, NULL));
	exit(0);
}

const struct test_case cases[] = {
	CASE(runs_out_of_room), CASE(hangs_up), CASE(exits_with_work), CASE(exits_on_a_waiter), CASE(waits_for_a_waiter),
	CASE(exits_behind_an_event), {0},
};
