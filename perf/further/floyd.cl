kernel void relax(global int *lengths, int n, int via)
{
    int to = get_global_id(0), from = get_global_id(1);
    int length = lengths[from * n + via] + lengths[via * n + to];
    if (length < lengths[from * n + to])
        lengths[from * n + to] = length;
}
