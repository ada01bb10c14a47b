#define QUADS 16

kernel void pool(global float4 *out, global const float4 *table, global const int *picks, int each)
{
    int bag = get_global_id(0) / QUADS, quad = get_global_id(0) % QUADS;
    float4 sum = 0.0f;
    for (int i = 0; i < each; i++)
        sum += table[picks[bag * each + i] * QUADS + quad];
    out[get_global_id(0)] = sum;
}
