kernel void collatz(global int *lengths)
{
    int steps = 0;
    for (ulong x = get_global_id(0) + 1; x != 1; steps++)
        x = x & 1 ? 3 * x + 1 : x / 2;
    lengths[get_global_id(0)] = steps;
}
