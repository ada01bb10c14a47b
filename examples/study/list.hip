// Links nodes in a scattered order, and has each work-item follow the list from a node of its own.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

struct Node {
    Node *next;
    long value;
};

constexpr int nodes = 1 << 16, walkers = 4096, steps = 64;

// One cycle through all the nodes.
__host__ __device__ int after(int i) { return (i * 20077 + 12345) % nodes; }

__global__ void link(Node *list)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    list[i] = {list + after(i), i};
}

__global__ void walk(long *sums, const Node *list)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    const Node *node = list + i;
    long sum = 0;
    for (int step = 0; step < steps; step++) {
        sum += node->value;
        node = node->next;
    }
    sums[i] = sum;
}

int main()
{
    Node *list;
    long *sums;
    if (hipMalloc(&list, nodes * sizeof *list) || hipMalloc(&sums, walkers * sizeof *sums))
        return 1;
    link<<<nodes / 256, 256>>>(list);
    for (int pass = 0; pass < 3; pass++)
        walk<<<walkers / 64, 64>>>(sums, list);

    std::vector<long> got(walkers);
    if (hipMemcpy(got.data(), sums, walkers * sizeof *sums, hipMemcpyDeviceToHost))
        return 1;
    int wrong = 0;
    for (int i = 0; i < walkers; i++) {
        for (int step = 0, at = i; step < steps; step++, at = after(at))
            got[i] -= at;
        wrong += got[i] != 0;
    }
    std::printf("%d of %d sums are wrong\n", wrong, walkers);
    return wrong != 0;
}
