// Mirrors a picture at its diagonal, and changes its brightness.
int brighten(int value, int percent)
{
    return value * percent / 100;
}

__attribute__((reqd_work_group_size(16, 16, 1)))
kernel void transpose(global const int *input, global int *output, int percent)
{
    local int tile[16][16];
    int column = get_local_id(0), row = get_local_id(1);
    int left = 16 * get_group_id(0), top = 16 * get_group_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    tile[row][column] = brighten(input[(top + row) * width + left + column], percent);
    barrier(CLK_LOCAL_MEM_FENCE);
    output[(left + row) * height + top + column] = tile[column][row];
}
