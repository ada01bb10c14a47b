kernel void median(global uchar *out, global const uchar *in, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size || y >= size)
        return;
    uchar v[9];
    for (int k = 0; k < 9; k++)
        v[k] = in[(y + k / 3) * (size + 2) + x + k % 3];
#pragma unroll
    for (int i = 0; i < 5; i++)
#pragma unroll
        for (int j = i + 1; j < 9; j++) {
            uchar least = min(v[i], v[j]);
            v[j] = max(v[i], v[j]);
            v[i] = least;
        }
    out[y * size + x] = v[4];
}
