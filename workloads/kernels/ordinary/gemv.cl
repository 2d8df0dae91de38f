// y += a x, with a row for each work-item. The sum is kept in memory.
kernel void gemv(global const float *a, global const float *x, global float *y, int rows, int columns)
{
    int i = get_global_id(0);
    if (i < rows) {
        for (int j = 0; j < columns; j++)
            y[i] += a[i * columns + j] * x[j];
    }
}
