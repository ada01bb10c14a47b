// Encrypts blocks with AES-256, one for each work-item, and checks them against FIPS-197, C.3.

#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstring>

constexpr int rounds = 14;

struct Block {
  uint8_t bytes[16];
};

__constant__ uint8_t round_keys[16 * (rounds + 1)];

// Multiplies by x in the cipher's field.
__host__ __device__ uint8_t twice(uint8_t a) { return a << 1 ^ (a >> 7) * 0x1b; }

__host__ __device__ uint8_t multiply(uint8_t a, uint8_t b) {
  uint8_t product = 0;
  for (; b; b >>= 1, a = twice(a)) product ^= (b & 1) * a;
  return product;
}

// The S-box: the inverse, which is the 254th power, and then an affine map.
__host__ __device__ uint8_t substitute(uint8_t a) {
  uint8_t inverse = 1;
  for (int bit = 1; bit < 8; bit++) {
    a = multiply(a, a);
    inverse = multiply(inverse, a);
  }
  unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
  return spread ^ spread >> 8 ^ 0x63;
}

// Needs workgroups of 256, to fill the S-box.
__global__ void encrypt(Block *blocks) {
  __shared__ uint8_t box[256];
  box[threadIdx.x] = substitute(threadIdx.x);
  __syncthreads();

  Block &block = blocks[blockIdx.x * blockDim.x + threadIdx.x];
  Block state = block;
  for (int i = 0; i < 16; i++) state.bytes[i] ^= round_keys[i];
  for (int round = 1; round <= rounds; round++) {
    uint8_t shifted[16];
    for (int i = 0; i < 16; i++) shifted[i] = box[state.bytes[(i + 4 * (i % 4)) % 16]];
    for (int i = 0; i < 16; i++) {
      const uint8_t *column = shifted + i / 4 * 4;
      uint8_t mixed = shifted[i];
      if (round < rounds) mixed ^= column[0] ^ column[1] ^ column[2] ^ column[3] ^ twice(shifted[i] ^ column[(i + 1) % 4]);
      state.bytes[i] = mixed ^ round_keys[16 * round + i];
    }
  }
  block = state;
}

// Extends the 32 bytes at the start of keys to all the rounds.
static void expand(uint8_t *keys) {
  uint8_t constant = 1;
  for (int i = 32; i < 16 * (rounds + 1); i++) {
    uint8_t before = keys[i - 4];
    if (i % 32 < 4) before = substitute(keys[i / 4 * 4 - 4 + (i + 1) % 4]);
    if (i % 32 / 4 == 4) before = substitute(before);
    if (i % 32 == 0) before ^= constant, constant = twice(constant);
    keys[i] = keys[i - 32] ^ before;
  }
}

int main() {
  const int count = 1024;
  const uint8_t want[] = {0x8e, 0xa2, 0xb7, 0xca, 0x51, 0x67, 0x45, 0xbf, 0xea, 0xfc, 0x49, 0x90, 0x4b, 0x49, 0x60, 0x89};
  uint8_t keys[sizeof round_keys];
  for (int i = 0; i < 32; i++) keys[i] = i;
  expand(keys);

  Block *blocks;
  if (hipMemcpyToSymbol(HIP_SYMBOL(round_keys), keys, sizeof keys) != hipSuccess ||
      hipMallocManaged(&blocks, count * sizeof(Block)) != hipSuccess) {
    return 1;
  }
  for (int i = 0; i < 16 * count; i++) blocks[i / 16].bytes[i % 16] = 0x11 * (i % 16);
  encrypt<<<count / 256, 256>>>(blocks);
  if (hipDeviceSynchronize() != hipSuccess) return 1;

  int right = 0;
  for (int i = 0; i < count; i++) right += std::memcmp(&blocks[i], want, sizeof want) == 0;
  std::printf("%d of %d blocks match FIPS-197\n", right, count);
  return right != count;
}
