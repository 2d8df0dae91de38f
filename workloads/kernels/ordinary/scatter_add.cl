// Adds floats to cells, by the usual loop around a compare-and-swap.
void add_float(volatile global float *cell, float value)
{
    uint seen = atomic_or((volatile global uint *)cell, 0), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((volatile global uint *)cell, expected, as_uint(as_float(expected) + value));
    } while (seen != expected);
}

kernel void scatter_add(global const int *indices, global const float *values, global float *cells)
{
    int i = get_global_id(0);
    add_float(cells + indices[i], values[i]);
}
