kernel void match(global uchar *found, global const uchar *text, global const uchar *pattern, int length, int n)
{
    int start = get_global_id(0), k = 0;
    if (start >= n)
        return;
    while (k < length && text[start + k] == pattern[k])
        k++;
    found[start] = k == length;
}
