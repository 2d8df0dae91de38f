// Collects the indices of the values above a threshold, in any order.
kernel void compact(global const int *values, global uint *chosen, volatile global uint *count, int threshold)
{
    uint i = get_global_id(0);
    if (values[i] > threshold)
        chosen[atomic_inc(count)] = i;
}
