kernel void assign(global int *nearest, global const float *points, global const float *centres,
                   int n, int count, int dimensions)
{
    int i = get_global_id(0), best = 0;
    if (i >= n)
        return;
    float least = INFINITY;
    for (int c = 0; c < count; c++) {
        float distance = 0.0f;
        for (int d = 0; d < dimensions; d++) {
            float gap = points[d * n + i] - centres[c * dimensions + d];
            distance += gap * gap;
        }
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    nearest[i] = best;
}
