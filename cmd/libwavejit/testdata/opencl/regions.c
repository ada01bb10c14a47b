// Launches a kernel four times without waiting, the middle two in a region of interest.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "../../../../include/wavejit.h"

int main(int argc, char **argv) {
	(void)argv;
	if (argc > 1) { // no OpenCL is needed to see that the calls are harmless
		wavejit_roi_begin();
		wavejit_roi_end();
		return 0;
	}
	const char *source = "kernel void advance(global int *x) { x[get_global_id(0)] += 1; }";
	const size_t items = 4096;
	cl_platform_id platform;
	cl_device_id device;
	clGetPlatformIDs(1, &platform, NULL);
	clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	clBuildProgram(program, 1, &device, "", NULL, NULL);
	cl_kernel kernel = clCreateKernel(program, "advance", NULL);
	cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, items * sizeof(int), NULL, NULL);
	clSetKernelArg(kernel, 0, sizeof x, &x);
	for (int i = 0; i < 4; i++) {
		if (i == 1) wavejit_roi_begin();
		if (i == 3) wavejit_roi_end();
		if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)) return 1;
	}
	return clFinish(queue) != CL_SUCCESS;
}
