// Kernels that each lean on one mechanism of the timing model.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define UNROLLED(n) _Pragma("unroll") for (int u = 0; u < n; u++)
#define ROLLED(n) _Pragma("nounroll") for (int r = 0; r < n; r++)

kernel void nothing(void) {}

// Follows a chain of pointers for 32 * rounds steps.
kernel void chase(global ulong *out, global const ulong *first, int rounds)
{
    ulong at = first[get_local_id(0)];
    ROLLED(rounds) UNROLLED(32) at = *(global const ulong *)at;
    *out = at;
}

kernel void sum(global float *out, global const float4 *in)
{
    float4 v = in[get_global_id(0)];
    if (v.x + v.y + v.z + v.w == 12345.0f)
        *out = 1.0f;
}

kernel void triad(global double2 *a, global const double2 *b, global const double2 *c)
{
    size_t i = get_global_id(0);
    a[i] = b[i] * 3.0 + c[i];
}

kernel void increment(global uint *data) { data[get_global_id(0)] += 1; }

// Neighbouring workgroups, which run on different dies, read the same lines.
kernel void overlap(global float *out, global const float *in)
{
    size_t i = get_global_id(0);
    out[i] = in[i] + in[i + 256] + in[i + 512] + in[i + 768];
}

// Every workgroup reads its own words, passes times over.
kernel void reread(global float *out, global const float *in, int words, int passes)
{
    float total = 0.0f;
    in += get_group_id(0) * words + get_local_id(0);
    ROLLED(passes)
        for (int i = 0; i < words; i += 256)
            total += in[i];
    out[get_global_id(0)] = total;
}

kernel void strided(global float *out, global const float *in, int stride)
{
    out[get_global_id(0)] = in[get_global_id(0) * stride];
}

kernel void fma32(global float *out, float a, int rounds)
{
    float2 x[8];
    UNROLLED(8) x[u] = (float2)(get_local_id(0), u);
    ROLLED(rounds) UNROLLED(64) x[u % 8] = __builtin_elementwise_fma(x[u % 8], (float2)a, (float2)a);
    UNROLLED(7) x[7] += x[u];
    out[get_global_id(0)] = x[7].x + x[7].y;
}

kernel void fma64(global double *out, double a, int rounds)
{
    double x[8];
    UNROLLED(8) x[u] = get_local_id(0) + u;
    ROLLED(rounds) UNROLLED(64) x[u % 8] = __builtin_fma(x[u % 8], a, a);
    UNROLLED(7) x[7] += x[u];
    out[get_global_id(0)] = x[7];
}

#if defined(__gfx90a__) || defined(__gfx942__)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define MATRIX_LOOP(name, Input, Result, product)                    \
    kernel void name(global Result *out, int rounds)                 \
    {                                                                \
        Input a = get_local_id(0);                                   \
        Result c = 0;                                                \
        ROLLED(rounds) UNROLLED(8) c = product(a, a, c, 0, 0, 0);    \
        out[get_global_id(0)] = c;                                   \
    }
MATRIX_LOOP(mfma16, half4, float4, __builtin_amdgcn_mfma_f32_16x16x16f16)
MATRIX_LOOP(mfma64, double, double4, __builtin_amdgcn_mfma_f64_16x16x4f64)
#endif

kernel void banks(global uint *out, int stride, int rounds)
{
    local volatile uint words[4096];
    uint at = get_local_id(0) % 64 * stride, total = 0;
    ROLLED(rounds) UNROLLED(16) total |= words[at + u];
    out[get_global_id(0)] = total;
}

// A chain of loads that hit L1. Its LDS limits how many workgroups share a compute unit.
kernel void latent(global uint *out, global const uint *zeros, local uint *ballast)
{
    uint at = 0;
    ROLLED(64) at = zeros[at + get_local_id(0)];
    ballast[get_local_id(0)] = at;
    out[get_global_id(0)] = at;
}

kernel void shuffle_chain(global int *out, int rounds)
{
    int lane = get_local_id(0);
    ROLLED(rounds) lane = __builtin_amdgcn_ds_bpermute(4 * (lane + 1), lane);
    out[get_global_id(0)] = lane;
}

kernel void count(global uint *counters, int spacing)
{
    __atomic_fetch_add(&counters[get_global_id(0) * spacing], 1, __ATOMIC_RELAXED);
}

// Times 32 * rounds steps of a chase by the shader clock.
kernel void stopwatch(global ulong *out, global const volatile ulong *first, int rounds)
{
    ulong at = first[get_local_id(0)], began = __builtin_readcyclecounter();
    ROLLED(rounds) UNROLLED(32) at = *(global const volatile ulong *)at;
    out[2] = at;
    out[0] = began;
    out[1] = __builtin_readcyclecounter();
}

// Every other workgroup waits for the setter.
kernel void handshake(global int *flag, uint setter)
{
    if (get_group_id(0) == setter)
        __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
    while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) {}
}

// One workgroup loops for longer than the rest.
kernel void straggle(global float *out, uint which, int usual, int longer)
{
    float x = get_local_id(0);
    ROLLED((get_group_id(0) == which ? longer : usual)) UNROLLED(8) x = x * x + 0.25f;
    out[get_global_id(0)] = x;
}

kernel void spill(global uint *out, int n)
{
    volatile uint words[64];
    ROLLED(n) words[r % 64] = r;
    out[get_global_id(0)] = words[get_local_id(0) % 64];
}

// A barrier, a multiplication, a square root and a float addition in each round.
kernel void mixed(global float *out, global const uint *in, int rounds)
{
    uint n = in[get_local_id(0)];
    float x = n;
    ROLLED(rounds) UNROLLED(24) {
        n *= n + u;
        x = __builtin_amdgcn_sqrtf(x + n);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = x;
}

kernel void scalar_chase(global uint *out, constant uint *zeros, int rounds)
{
    uint at = 0;
    ROLLED(rounds) at = zeros[at + (r % 3 * 4 + r % 2) * 32];
    *out = at;
}

// Reads two lines that fall in one set of any small cache, with vector and with scalar loads.
kernel void conflicts(global float *out, global const float *vector, constant float *scalar, int rounds)
{
    float total = 0.0f;
    ROLLED(rounds) total += vector[r % 2 * 16384 + get_local_id(0)] + scalar[r % 2 * 16384];
    out[get_global_id(0)] = total;
}

kernel void count_keys(global uint *bins, global const uint *keys) { __sync_fetch_and_add(&bins[keys[get_global_id(0)]], 1); }

__attribute__((noinline)) void count_key(global uint *bins, global const uint *key) { __sync_fetch_and_add(&bins[*key], 1); }
kernel void count_keys_by_call(global uint *bins, global const uint *keys) { count_key(bins, &keys[get_global_id(0)]); }

// Eight of 2,048 workgroups share each tile: neighbours, or with swizzled set those of one die in eight.
kernel void tiles(global float *out, global const float4 *in, int swizzled) {
  int group = get_group_id(0);
  if (swizzled) group = group % 8 * 256 + group / 8;
  float4 sum = 0;
  for (int i = get_local_id(0); i < 2048; i += 256) sum += in[group / 8 * 2048 + i];
  out[get_global_id(0)] = sum.x + sum.y + sum.z + sum.w;
}

kernel void wrapped(global float *out, global const float *in) { out[get_global_id(0)] = in[get_global_id(0) * 64 & 0x3fffff]; }

// A barrier for a grid of 64 workgroups, so many times.
kernel void meet(volatile global uint *arrived, int rounds) {
  for (int round = 1; round <= rounds; round++) {
    if (get_local_id(0) == 0) {
      __sync_fetch_and_add(arrived, 1);
      while (*arrived < round * 64) {
      }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// Each wave notes when it ended a long sum. The one that is favoured raises its priority first.
kernel void race(global ulong *ends, uint favoured, int rounds)
{
    if (__builtin_amdgcn_readfirstlane(get_local_id(0)) / 64 == favoured)
        __builtin_amdgcn_s_setprio(3);
    float x = get_local_id(0);
    ROLLED(rounds) UNROLLED(32) x = x * x + 0.25f;
    if (x != 1.0f)
        ends[get_local_id(0) / 64] = __builtin_readcyclecounter();
}

// Each round's only vector instruction needs that of the round before.
kernel void carried(global float *out, int rounds)
{
    float x = get_local_id(0);
    ROLLED(rounds) x = x * x + 0.25f;
    out[get_global_id(0)] = x;
}

// sum, with enough instructions to be sampled.
kernel void slow_sum(global float *out, global const float4 *in)
{
    float4 v = in[get_global_id(0)];
    UNROLLED(64) v.x = v.x * v.y + v.z;
    if (v.x + v.w == 12345.0f)
        *out = 1.0f;
}

// Each four lanes read one word, stride words after that of the four before.
kernel void slow_stride(global float *out, global const float *in, int stride)
{
    float x = in[get_global_id(0) / 4 * stride];
    UNROLLED(32) x = x * x + 0.25f;
    if (x == 12345.0f)
        *out = 1.0f;
}

#define LARGE_GROUPS __attribute__((amdgpu_flat_work_group_size(1, 1024)))

// Streams of one double for each work-item. Their LDS limits how many workgroups share a compute unit.
#define STREAM(name, statement)                                                                    \
    kernel LARGE_GROUPS void name(global double *a, global const double *restrict b, global const double *restrict c, \
                     global const double *restrict d, local double *ballast, uint count)            \
    {                                                                                              \
        uint i = get_global_id(0);                                                                 \
        if (i < count) statement;                                                                  \
        if (count == 1) ballast[i] = 0;                                                            \
    }
STREAM(stream_init, a[i] = 0.5)
STREAM(stream_read, if (b[i] == 7.0) a[i] = 1)
STREAM(stream_scale, a[i] = 1.5 * b[i])
STREAM(stream_triad, a[i] = b[i] * c[i] + d[i])

// Every workgroup, of 512 work-items, reads the same vectors again and again.
kernel LARGE_GROUPS void laps(global float4 *out, global const float4 *in, int vectors, int rounds)
{
    float4 total = 0;
    int at = 0;
    ROLLED(rounds) UNROLLED(8) {
        total += in[at + get_local_id(0)];
        at = at + 512 == vectors ? 0 : at + 512;
    }
    out[get_local_id(0)] = total;
}

#define SPACED(name, Type)                                                     \
    kernel LARGE_GROUPS void name(global Type *out, global const Type *in, int stride, int zero) \
    {                                                                          \
        Type total = 0;                                                        \
        in += get_local_id(0) % 64 * stride;                                   \
        ROLLED(40) {                                                           \
            UNROLLED(8) total += in[4 * u];                                    \
            in += zero;                                                        \
        }                                                                      \
        out[get_local_id(0)] = total;                                          \
    }
SPACED(spaced_floats, float)
SPACED(spaced_doubles, double)

// As in a GEMM, a long loop is followed by stores that each touch many lines.
kernel void scatter_at_end(global float *out, int rounds)
{
    float x = get_local_id(0);
    ROLLED(rounds) x = x * x * 0.25f + 0.5f;
    global float *mine = out + (get_group_id(0) * 256 + get_local_id(0)) * 64;
    UNROLLED(8) ((volatile global float *)mine)[u * 8] = x;
}
