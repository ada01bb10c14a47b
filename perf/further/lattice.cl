kernel void step9(global float *out, global const float *in, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], density = 0.0f, ux = 0.0f, uy = 0.0f;
    for (int k = 0; k < 9; k++) {
        int dx = k % 3 - 1, dy = k / 3 - 1;
        f[k] = in[(k * size + (y - dy + size) % size) * size + (x - dx + size) % size];
        density += f[k], ux += dx * f[k], uy += dy * f[k];
    }
    ux /= density, uy /= density;
    for (int k = 0; k < 9; k++) {
        int dx = k % 3 - 1, dy = k / 3 - 1;
        float along = dx * ux + dy * uy, weight = (dx ? 1 : 4) * (dy ? 1 : 4) / 36.0f;
        float rest = weight * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (ux * ux + uy * uy));
        out[(k * size + y) * size + x] = 0.5f * (f[k] + rest);
    }
}
