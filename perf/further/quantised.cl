#define LANES 32

kernel void gemv(global float *y, global const uint *weights, global const float *scales,
                 global const float *x, int words)
{
    local float partial[256];
    int t = get_local_id(0), row = get_global_id(0) / LANES;
    float sum = 0.0f;
    for (int i = t % LANES; i < words; i += LANES) {
        uint packed = weights[row * words + i];
        float block = 0.0f;
        for (int k = 0; k < 8; k++)
            block += ((int)(packed >> 4 * k & 15) - 8) * x[8 * i + k];
        sum += block * scales[(row * words + i) / 4];
    }
    partial[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t % LANES == 0) {
        for (int k = 1; k < LANES; k++)
            sum += partial[t + k];
        y[row] = sum;
    }
}
