// A sparse matrix in ELLPACK form, times a vector. Column -1 pads a short row.
kernel void spmv_ell(global const int *columns, global const float *values, global const float *x,
                     global float *y, uint width)
{
    size_t row = get_global_id(0), rows = get_global_size(0);
    float sum = 0.0f;
    for (uint k = 0; k < width; k++) {
        int column = columns[k * rows + row];
        if (column >= 0)
            sum += values[k * rows + row] * x[column];
    }
    y[row] = sum;
}
