// The OpenCL C forms of three kernels in workloads/kernels, with the same index types.

kernel void vec_add(global const uint *a, global const uint *b, global uint *sum) {
    uint i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

kernel void mat_mul(global const uint *a, global const uint *b, global uint *c, uint depth, uint columns) {
    uint column = get_global_id(0), row = get_global_id(1), sum = 0;
    for (uint k = 0; k < depth; k++) {
        sum += a[row * depth + k] * b[k * columns + column];
    }
    c[row * columns + column] = sum;
}

// The taps are unrolled, as they are in HSAIL.
#define TAP(y, x) input[(uint)((y) * width + (x))]
#define ROW(y) (TAP(y, x0) + 4 * TAP(y, x1) + 6 * TAP(y, x) + 4 * TAP(y, x3) + TAP(y, x4))

kernel void gauss_5x5(global const uchar *input, global uchar *output, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    int x0 = max(x - 2, 0), x1 = max(x - 1, 0), x3 = min(x + 1, width - 1), x4 = min(x + 2, width - 1);
    int y0 = max(y - 2, 0), y1 = max(y - 1, 0), y3 = min(y + 1, height - 1), y4 = min(y + 2, height - 1);
    uint sum = 128 + ROW(y0) + 4 * ROW(y1) + 6 * ROW(y) + 4 * ROW(y3) + ROW(y4);
    output[(uint)(y * width + x)] = sum >> 8;
}
