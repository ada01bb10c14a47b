#define RADIUS 3

kernel void convolve(global float *out, global const float *in, constant float *taps, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= size || y >= size)
        return;
    float sum = 0.0f;
    for (int j = -RADIUS; j <= RADIUS; j++)
        for (int i = -RADIUS; i <= RADIUS; i++)
            sum += *taps++ * in[clamp(y + j, 0, size - 1) * size + clamp(x + i, 0, size - 1)];
    out[y * size + x] = sum;
}
