#define MIX(a, b, d, by) x[a] += x[b], x[d] = rotate(x[d] ^ x[a], by##u)
#define QUARTER(a, b, c, d) MIX(a, b, d, 16), MIX(c, d, b, 12), MIX(a, b, d, 8), MIX(c, d, b, 7)

kernel void chacha(global uint *out, constant uint *state)
{
    uint block = get_global_id(0), x[16];
    for (int i = 0; i < 16; i++)
        x[i] = i == 12 ? block : state[i];
    for (int round = 0; round < 10; round++) {
        QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
        QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++)
        out[16 * block + i] = x[i] + (i == 12 ? block : state[i]);
}
