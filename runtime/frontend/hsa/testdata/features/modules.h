// Code that is compiled and loaded at run time.

#include <hip/hiprtc.h>

static std::vector<char> compile_module(const std::string &source) {
  hipDeviceProp_t properties;
  HIP(hipGetDeviceProperties(&properties, 0));
  std::string target = std::string("--gpu-architecture=") + properties.gcnArchName;
  const char *options[] = {target.c_str()};
  hiprtcProgram program;
  size_t size;
  CHECK(hiprtcCreateProgram(&program, source.c_str(), "module.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  CHECK(hiprtcCompileProgram(program, 1, options) == HIPRTC_SUCCESS);
  CHECK(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::vector<char> code(size);
  CHECK(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);
  CHECK(hiprtcDestroyProgram(&program) == HIPRTC_SUCCESS);
  return code;
}

FEATURE(modules) {
  std::vector<char> code = compile_module(R"(
    extern "C" {
    __device__ int offset = 1;
    __global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x + offset; }
    })");
  for (int offset : {100, 200}) {
    size_t size;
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

__global__ void apply(int *values, void (*function)(int *)) { function(&values[item()]); }

// The second module takes the place of the first, with another function at the same address.
FEATURE(callbacks) {
  for (int factor : {5, 7}) {
    std::vector<char> code = compile_module("__device__ void scale(int *value) { *value *= " + std::to_string(factor) + "00; }\n"
                                            "extern \"C\" { __device__ void (*pointer)(int *) = scale; __global__ void use(int *v) { pointer(v); } }");
    hipModule_t module;
    hipDeviceptr_t variable;
    size_t size;
    void (*function)(int *);
    HIP(hipModuleLoadData(&module, code.data()));
    HIP(hipModuleGetGlobal(&variable, &size, module, "pointer"));
    HIP(hipMemcpyDtoH(&function, variable, sizeof function));
    Array<int> values(sequence(1 << 16, [](int i) { return i; }));
    apply<<<values.count / 256, 256>>>(values.data, function);
    CHECK(values.read() == sequence(values.count, [&](int i) { return 100 * factor * i; }));
    HIP(hipModuleUnload(module));
  }
}
