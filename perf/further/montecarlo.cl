kernel void darts(global int *hits, global const ulong *seeds, int throws)
{
    ulong state = seeds[get_global_id(0)];
    int inside = 0;
    for (int i = 0; i < throws; i++) {
        state = state * 6364136223846793005UL + 1;
        uint x = state >> 49, y = (state >> 34) & 0x7fff;
        inside += x * x + y * y < 1u << 30;
    }
    hits[get_global_id(0)] = inside;
}
