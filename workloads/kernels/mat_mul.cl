// c = a b, where a has `depth` columns, and b and c have `columns`. All are stored row by row.
kernel void mat_mul(global const uint *a, global const uint *b, global uint *c, uint depth, uint columns)
{
    uint column = get_global_id(0), row = get_global_id(1), sum = 0;
    for (uint k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * columns + column];
    c[row * columns + column] = sum;
}
