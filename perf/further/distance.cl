#define LONGEST 64

kernel void edits(global int *distances, global const uchar *words, constant uchar *query, int length)
{
    int row[LONGEST + 1];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < length; i++) {
        uchar letter = words[get_global_id(0) * length + i];
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int above = row[j];
            row[j] = min(min(above, row[j - 1]) + 1, diagonal + (letter != query[j - 1]));
            diagonal = above;
        }
    }
    distances[get_global_id(0)] = row[length];
}
