// Textures, surfaces and arrays, held to the rules of CUDA's guide on texture fetching. Prints "ok".

#include <algorithm>
#include <cmath>

#include "check.h"

constexpr int width = 70, height = 21, depth = 5;

// The texel at a place, in a texture that filters to the same function of its coordinates.
static float ramp(float x, float y, float z = 0) { return 1 + x + 128 * y + 4096 * z; }

static std::vector<float> ramps(int slices) {
  return sequence<float>(width * height * slices, [](int i) { return ramp(i % width, i / width % height, i / (width * height)); });
}

enum Kind { Fetch, Line, Plane, Layers, Volume, Gather };

__global__ void sample(Kind kind, hipTextureObject_t texture, const float3 *points, float *out) {
  float3 p = points[item()];
  switch (kind) {
  case Fetch: out[item()] = tex1Dfetch<float>(texture, int(p.x)); break;
  case Line: out[item()] = tex1D<float>(texture, p.x); break;
  case Plane: out[item()] = tex2D<float>(texture, p.x, p.y); break;
  case Layers: out[item()] = tex2DLayered<float>(texture, p.x, p.y, int(p.z)); break;
  case Volume: out[item()] = tex3D<float>(texture, p.x, p.y, p.z); break;
#ifndef __gfx90a__  // it has no such instruction
  case Gather: out[item()] = tex2Dgather<float4>(texture, p.x, p.y, 1).w; break;  // component 1 is red
#endif
  default: break;
  }
}

// Samples at points within half a side of the texture, which are odd 16ths of a texel.
template <typename F>
static void check_samples(Kind kind, hipResourceDesc resource, hipTextureDesc rules, F want) {
  hipTextureObject_t texture;
  HIP(hipCreateTextureObject(&texture, &resource, &rules, nullptr));
  auto around = [](int side) { return float(lrand48() % (16 * side) * 2 + 1) / 16 - side / 2; };
  auto points = sequence<float3>(4096, [&](int) { return make_float3(around(width), around(height), around(depth)); });
  auto scaled = [&](int i) { return make_float3(points[i].x / width, points[i].y / height, points[i].z / depth); };
  Array<float3> given(rules.normalizedCoords ? sequence<float3>(points.size(), scaled) : points);
  Array<float> out(points.size());
  sample<<<points.size() / 64, 64>>>(kind, texture, given.data, out.data);
  CHECK(out.read() == sequence<float>(points.size(), [&](int i) { return want(points[i]); }));
  HIP(hipDestroyTextureObject(texture));
}

static hipTextureDesc rules_of(hipTextureAddressMode mode, hipTextureFilterMode filter = hipFilterModePoint) {
  hipTextureDesc rules = {};
  std::fill_n(rules.addressMode, 3, mode);
  rules.filterMode = filter;
  rules.normalizedCoords = mode == hipAddressModeWrap || mode == hipAddressModeMirror;
  return rules;
}

static float clamped(float at, int side) { return std::min<float>(std::max<float>(at, 0), side - 1); }
static float nearest(float at, int side) { return clamped(std::floor(at), side); }
static float wrapped(float at, int side) { return int(std::floor(at) + side) % side; }
static float mirrored(float at, int side) { return at < 0 || at > side ? side - 1 - wrapped(at, side) : std::floor(at); }

static hipResourceDesc resource_of(hipArray_t array) {
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

static void check_linear_memory() {
  Array<float> row(ramps(1));
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {row.data, hipCreateChannelDesc<float>(), width * sizeof(float)};
  check_samples(Fetch, resource, {}, [](float3 p) { return p.x > -1 && p.x < width ? ramp(int(p.x), 0) : 0; });

  void *rows;
  size_t pitch;
  HIP(hipMallocPitch(&rows, &pitch, 3 * width * sizeof(float), height));
  HIP(hipMemcpy2D(rows, pitch, ramps(1).data(), width * sizeof(float), width * sizeof(float), height, hipMemcpyHostToDevice));
  resource.resType = hipResourceTypePitch2D;
  resource.res.pitch2D = {rows, hipCreateChannelDesc<float>(), width, height, pitch};
  check_samples(Plane, resource, rules_of(hipAddressModeClamp), [](float3 p) { return ramp(nearest(p.x, width), nearest(p.y, height)); });
  HIP(hipFree(rows));
}

static void check_planes(bool gathers) {
  hipArray_t array;
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  HIP(hipMallocArray(&array, &format, width, 0));
  HIP(hipMemcpy2DToArray(array, 0, 0, ramps(1).data(), width * sizeof(float), width * sizeof(float), 1, hipMemcpyHostToDevice));
  check_samples(Line, resource_of(array), rules_of(hipAddressModeWrap), [](float3 p) { return ramp(wrapped(p.x, width), 0); });
  HIP(hipFreeArray(array));

  HIP(hipMallocArray(&array, &format, width, height));
  HIP(hipMemcpy2DToArray(array, 0, 0, ramps(1).data(), width * sizeof(float), width * sizeof(float), height, hipMemcpyHostToDevice));
  hipResourceDesc plane = resource_of(array);
  check_samples(Plane, plane, rules_of(hipAddressModeMirror), [](float3 p) { return ramp(mirrored(p.x, width), mirrored(p.y, height)); });
  check_samples(Plane, plane, rules_of(hipAddressModeBorder), [](float3 p) {
    return p.x > 0 && p.x < width && p.y > 0 && p.y < height ? ramp(int(p.x), int(p.y)) : 0;
  });
  hipTextureDesc linear = rules_of(hipAddressModeClamp, hipFilterModeLinear);
  check_samples(Plane, plane, linear, [](float3 p) { return ramp(clamped(p.x - 0.5f, width), clamped(p.y - 0.5f, height)); });
  if (gathers) check_samples(Gather, plane, linear, [](float3 p) { return ramp(nearest(p.x - 0.5f, width), nearest(p.y - 0.5f, height)); });
  HIP(hipFreeArray(array));
}

static void check_volume(unsigned flags, bool filters) {
  hipArray_t array;
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  std::vector<float> texels = ramps(depth);
  hipMemcpy3DParms copy = {};
  copy.extent = make_hipExtent(width, height, depth);
  HIP(hipMalloc3DArray(&array, &format, copy.extent, flags));
  copy.srcPtr = make_hipPitchedPtr(texels.data(), width * sizeof(float), width, height);
  copy.dstArray = array;
  copy.kind = hipMemcpyHostToDevice;
  HIP(hipMemcpy3D(&copy));
  check_samples(flags ? Layers : Volume, resource_of(array), rules_of(hipAddressModeClamp), [](float3 p) {
    return ramp(nearest(p.x, width), nearest(p.y, height), nearest(p.z, depth));
  });
  if (filters)
    check_samples(Volume, resource_of(array), rules_of(hipAddressModeClamp, hipFilterModeLinear), [](float3 p) {
      return ramp(clamped(p.x - 0.5f, width), clamped(p.y - 0.5f, height), clamped(p.z - 0.5f, depth));
    });
  HIP(hipFreeArray(array));
}

__global__ void flip(hipSurfaceObject_t from, hipSurfaceObject_t to) {
  uchar4 texel;
  surf2Dread(&texel, from, threadIdx.x * sizeof texel, blockIdx.x);
  surf2Dwrite(texel, to, threadIdx.x * sizeof texel, height - 1 - blockIdx.x);
}

__global__ void read_alpha(hipTextureObject_t texture, float *out) { out[item()] = tex2D<float4>(texture, threadIdx.x, blockIdx.x).w; }

static void check_surfaces() {
  hipArray_t arrays[2];
  hipSurfaceObject_t surfaces[2];
  hipChannelFormatDesc format = hipCreateChannelDesc<uchar4>();
  for (int i = 0; i < 2; i++) {
    HIP(hipMallocArray(&arrays[i], &format, width, height, hipArraySurfaceLoadStore));
    hipResourceDesc resource = resource_of(arrays[i]);
    HIP(hipCreateSurfaceObject(&surfaces[i], &resource));
  }
  auto texels = sequence<unsigned>(width * height, [](int) { return mrand48(); }), flipped = texels;
  Array<unsigned> onDevice(texels);
  HIP(hipMemcpy2DToArray(arrays[0], 0, 0, onDevice.data, 4 * width, 4 * width, height, hipMemcpyDeviceToDevice));
  flip<<<height, width>>>(surfaces[0], surfaces[1]);
  HIP(hipMemcpy2DFromArray(flipped.data(), 4 * width, arrays[1], 0, 0, 4 * width, height, hipMemcpyDeviceToHost));
  CHECK(flipped == sequence<unsigned>(width * height, [&](int i) { return texels[(height - 1 - i / width) * width + i % width]; }));

  hipTextureObject_t texture;
  hipResourceDesc resource = resource_of(arrays[1]);
  hipTextureDesc rules = rules_of(hipAddressModeClamp);
  rules.readMode = hipReadModeNormalizedFloat;
  HIP(hipCreateTextureObject(&texture, &resource, &rules, nullptr));
  Array<float> alpha(width * height);
  read_alpha<<<height, width>>>(texture, alpha.data);
  CHECK(alpha.read() == sequence<float>(width * height, [&](int i) { return (flipped[i] >> 24) / 255.0f; }));
  HIP(hipDestroyTextureObject(texture));
  for (int i = 0; i < 2; i++) {
    HIP(hipDestroySurfaceObject(surfaces[i]));
    HIP(hipFreeArray(arrays[i]));
  }
}

int main() {
  hipDeviceProp_t properties;
  HIP(hipGetDeviceProperties(&properties, 0));
  bool full = !std::strstr(properties.gcnArchName, "gfx90a");  // for which HIP offers less
  check_linear_memory();
  check_planes(full);
  check_volume(hipArrayDefault, full);
  check_volume(hipArrayLayered, false);
  check_surfaces();
  std::puts("ok");
}
