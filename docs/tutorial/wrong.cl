// Mirrors a picture at its diagonal, and changes its brightness.
int brighten(int value, int percent)
{
    int factor = percent / 100;
    return value * factor;
}

kernel void transpose(global const int *input, global int *output, int percent)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    int value = input[y * width + x];
    output[x * width + y] = brighten(value, percent);
}
