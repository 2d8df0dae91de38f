// Beyond the border, the nearest pixel counts.
static int neighbour(int at, int step, int size)
{
    return step < 0 ? max(at + step, 0) : step > 0 ? min(at + step, size - 1) : at;
}

// The absolute difference between the 5x5 and the 3x3 Gaussian blur of 8-bit pixels.
kernel void diff_of_gauss(global const uchar *input, global uchar *output, int width, int height)
{
    const uint five[] = {1, 4, 6, 4, 1}, three[] = {0, 1, 2, 1, 0};
    int x = get_global_id(0), y = get_global_id(1);
    uint wide = 128, narrow = 8;
    #pragma unroll
    for (int dy = -2; dy <= 2; dy++) {
        #pragma unroll
        for (int dx = -2; dx <= 2; dx++) {
            int row = neighbour(y, dy, height), column = neighbour(x, dx, width);
            uint pixel = input[row * width + column];
            wide += five[dy + 2] * five[dx + 2] * pixel;
            narrow += three[dy + 2] * three[dx + 2] * pixel;
        }
    }
    output[y * width + x] = abs_diff(wide / 256, narrow / 16);
}
