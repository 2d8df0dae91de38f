// Beyond the border, the nearest pixel counts.
static int neighbour(int at, int step, int size)
{
    return step < 0 ? max(at + step, 0) : step > 0 ? min(at + step, size - 1) : at;
}

// Blurs 8-bit pixels with the weights 1 2 1 in both directions, rounding to nearest.
kernel void gauss_3x3(global const uchar *input, global uchar *output, int width, int height)
{
    const uint weights[] = {1, 2, 1};
    int x = get_global_id(0), y = get_global_id(1);
    uint sum = 8;
    #pragma unroll
    for (int dy = -1; dy <= 1; dy++) {
        #pragma unroll
        for (int dx = -1; dx <= 1; dx++) {
            int row = neighbour(y, dy, height), column = neighbour(x, dx, width);
            sum += weights[dy + 1] * weights[dx + 1] * input[row * width + column];
        }
    }
    output[y * width + x] = sum / 16;
}
