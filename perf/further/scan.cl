#define BLOCK 512

kernel void scan(global int *out, global const int *in)
{
    local int tree[BLOCK];
    int t = get_local_id(0), first = get_group_id(0) * BLOCK;
    tree[t] = in[first + t];
    tree[t + BLOCK / 2] = in[first + t + BLOCK / 2];
    for (int step = 1; step < BLOCK; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = step * (2 * t + 2) - 1;
        if (right < BLOCK)
            tree[right] += tree[right - step];
    }
    if (t == 0)
        tree[BLOCK - 1] = 0;
    for (int step = BLOCK / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = step * (2 * t + 2) - 1;
        if (right < BLOCK) {
            int left = tree[right - step];
            tree[right - step] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + t] = tree[t];
    out[first + t + BLOCK / 2] = tree[t + BLOCK / 2];
}
