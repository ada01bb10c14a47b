// Code that is compiled and loaded at run time.

#include <hip/hiprtc.h>

FEATURE(modules) {
  const char *source = R"(
    extern "C" {
    __device__ int offset = 1;
    __global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x + offset; }
    })";
  hipDeviceProp_t properties;
  HIP(hipGetDeviceProperties(&properties, 0));
  std::string target = std::string("--gpu-architecture=") + properties.gcnArchName;
  const char *options[] = {target.c_str()};
  hiprtcProgram program;
  size_t size;
  CHECK(hiprtcCreateProgram(&program, source, "squares.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  CHECK(hiprtcCompileProgram(program, 1, options) == HIPRTC_SUCCESS);
  CHECK(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::vector<char> code(size);
  CHECK(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);
  CHECK(hiprtcDestroyProgram(&program) == HIPRTC_SUCCESS);

  for (int offset : {100, 200}) {
    hipModule_t module;
    hipFunction_t squares;
    hipDeviceptr_t variable;
    HIP(hipModuleLoadData(&module, code.data()));
    HIP(hipModuleGetFunction(&squares, module, "squares"));
    HIP(hipModuleGetGlobal(&variable, &size, module, "offset"));
    CHECK(size == sizeof offset);
    HIP(hipMemcpyHtoD(variable, &offset, size));
    Array<int> out(100);
    void *args[] = {&out.data};
    HIP(hipModuleLaunchKernel(squares, 1, 1, 1, 100, 1, 1, 0, nullptr, args, nullptr));
    CHECK(out.read() == sequence(100, [&](int i) { return i * i + offset; }));
    HIP(hipModuleUnload(module));
  }
}
