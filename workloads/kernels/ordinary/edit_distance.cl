// Levenshtein's distance from each word to a pattern, with a row of the table in private memory.
#define LONGEST 32

kernel void edit_distance(global const char *words, constant char *pattern, global int *distances,
                          int stride, int length)
{
    global const char *word = words + get_global_id(0) * stride;
    int row[LONGEST + 1];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; word[i] != '\0'; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (word[i] != pattern[j - 1]);
            diagonal = row[j];
            row[j] = min(replaced, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[get_global_id(0)] = row[length];
}
