// The C++ bindings retain and release a device whenever its wrapper is copied.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <iostream>

int main() {
	std::vector<cl::Device> devices(3, cl::Device::getDefault());
	devices.resize(1);
	std::vector<int> values{1, 2, 3};
	cl::Buffer buffer(values.begin(), values.end(), false);
	cl::Program program("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }", true);
	cl::KernelFunctor<cl::Buffer>(program, "twice")(cl::EnqueueArgs(cl::NDRange(3)), buffer);
	cl::copy(buffer, values.begin(), values.end());
	std::cout << devices[0].getInfo<CL_DEVICE_NAME>() << ": " << values[2] << "\n";
}
