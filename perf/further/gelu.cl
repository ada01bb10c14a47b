kernel void gelu(global half *out, global const half *in, global const float *bias, int width, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float x = vload_half(i, in) + bias[i % width];
    vstore_half(0.5f * x * (1.0f + tanh(0.7978846f * (x + 0.044715f * x * x * x))), i, out);
}
