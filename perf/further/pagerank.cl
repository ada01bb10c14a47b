kernel void pull(global float *next, global const float *shares, global const int *starts,
                 global const int *sources, int n)
{
    int vertex = get_global_id(0);
    if (vertex >= n)
        return;
    float sum = 0.0f;
    for (int edge = starts[vertex]; edge < starts[vertex + 1]; edge++)
        sum += shares[sources[edge]];
    next[vertex] = 0.15f + 0.85f * sum;
}
