kernel void insert(global int *table, global int *distinct, global const int *keys, int bits, int n)
{
    if (get_global_id(0) >= n)
        return;
    int key = keys[get_global_id(0)];
    for (uint slot = key * 2654435761u >> (32 - bits);; slot = (slot + 1) & ((1 << bits) - 1)) {
        int found = atomic_cmpxchg(&table[slot], -1, key);
        if (found == -1)
            atomic_inc(distinct);
        if (found == -1 || found == key)
            return;
    }
}
