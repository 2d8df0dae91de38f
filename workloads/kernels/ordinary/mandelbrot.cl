// Escape times. Without contraction, every device counts the same iterations.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global ushort *counts, float step, int limit)
{
    int column = get_global_id(0), row = get_global_id(1);
    float cx = column * step - 2.0f, cy = row * step - 1.5f;
    float x = 0.0f, y = 0.0f;
    int n = 0;
    while (n < limit && x * x + y * y <= 4.0f) {
        float t = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = t;
        n++;
    }
    counts[row * get_global_size(0) + column] = n;
}
