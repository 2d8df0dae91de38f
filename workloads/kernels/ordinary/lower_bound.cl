// How many of the sorted values are below each key.
kernel void lower_bound(global const int *sorted, global const int *keys, global uint *ranks, uint n)
{
    int key = keys[get_global_id(0)];
    uint low = 0, high = n;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    ranks[get_global_id(0)] = low;
}
