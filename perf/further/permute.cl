kernel void move(global uint *keys_out, global float *values_out, global const uint *keys,
                 global const float *values, global const int *places, int n)
{
    int i = get_global_id(0);
    if (i < n) {
        keys_out[places[i]] = keys[i];
        values_out[places[i]] = values[i];
    }
}
