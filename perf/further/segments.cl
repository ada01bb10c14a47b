kernel void add_up(global int *sums, global const int *keys, global const int *values, int n)
{
    int i = get_global_id(0);
    if (i < n)
        atomic_add(&sums[keys[i]], values[i]);
}
