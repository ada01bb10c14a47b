#define GROUP 256

static float combine(local float *all, float value, bool greatest)
{
    int t = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    all[t] = value;
    for (int step = GROUP / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step)
            all[t] = greatest ? fmax(all[t], all[t + step]) : all[t] + all[t + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return all[0];
}

kernel void softmax(global float *out, global const float *in, int width)
{
    local float all[GROUP];
    in += get_group_id(0) * width;
    out += get_group_id(0) * width;
    float top = -INFINITY, sum = 0.0f;
    for (int i = get_local_id(0); i < width; i += GROUP)
        top = fmax(top, in[i]);
    top = combine(all, top, true);
    for (int i = get_local_id(0); i < width; i += GROUP)
        sum += exp(in[i] - top);
    sum = combine(all, sum, false);
    for (int i = get_local_id(0); i < width; i += GROUP)
        out[i] = exp(in[i] - top) / sum;
}
