kernel void convert(global uchar4 *out, global const uchar *rgb, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    int luma = (77 * r + 150 * g + 29 * b) >> 8;
    out[i] = convert_uchar4_sat((int4)(luma, b - luma + 128, r - luma + 128, 255));
}
