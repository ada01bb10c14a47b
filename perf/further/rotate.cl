kernel void turn(global float *out, global const float *in, int size, float c, float s)
{
    int x = get_global_id(0), y = get_global_id(1);
    float middle = 0.5f * size, dx = x - middle, dy = y - middle;
    float u = clamp(middle + c * dx - s * dy, 0.0f, size - 2.0f);
    float v = clamp(middle + s * dx + c * dy, 0.0f, size - 2.0f);
    int i = (int)v * size + (int)u;
    u -= floor(u), v -= floor(v);
    out[y * size + x] = mix(mix(in[i], in[i + 1], u), mix(in[i + size], in[i + size + 1], u), v);
}
