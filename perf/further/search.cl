kernel void search(global int *places, global const int *table, global const int *keys, int size, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    int key = keys[i], low = 0, high = size;
    while (low < high) {
        int middle = (low + high) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[i] = low;
}
