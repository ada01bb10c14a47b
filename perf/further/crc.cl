kernel void crc(global uint *sums, global const uint *packets, constant uint *table, int words)
{
    uint sum = ~0u;
    for (int i = 0; i < words; i++) {
        sum ^= packets[get_global_id(0) * words + i];
        for (int byte = 0; byte < 4; byte++)
            sum = table[sum & 255] ^ sum >> 8;
    }
    sums[get_global_id(0)] = ~sum;
}
