#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void sweep(global double *out, global const double *in, int n)
{
    int x = get_global_id(0) + 1, y = get_global_id(1) + 1, plane = n * n;
    if (x >= n - 1 || y >= n - 1)
        return;
    for (int z = 1; z < n - 1; z++) {
        int i = z * plane + y * n + x;
        out[i] = (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - plane] + in[i + plane]) * (1.0 / 6);
    }
}
