#define STEPS 255

kernel void price(global float *prices, global const float *spots)
{
    local float values[STEPS + 1];
    int t = get_local_id(0);
    values[t] = fmax(spots[get_group_id(0)] * exp(0.01f * (2 * t - STEPS)) - 1.0f, 0.0f);
    for (int step = STEPS; step > 0; step--) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float value = t < step ? 0.5f * values[t] + 0.499f * values[t + 1] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step)
            values[t] = value;
    }
    if (t == 0)
        prices[get_group_id(0)] = values[0];
}
