// Blelloch's exclusive scan of each work-group's block, which has two elements for a work-item.
kernel void scan(global const int *in, global int *out, global int *totals, local int *block)
{
    int lid = get_local_id(0);
    int n = 2 * get_local_size(0);
    int base = get_group_id(0) * n;
    block[2 * lid] = in[base + 2 * lid];
    block[2 * lid + 1] = in[base + 2 * lid + 1];

    int stride = 1;
    for (int active = n >> 1; active > 0; active >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active)
            block[stride * (2 * lid + 2) - 1] += block[stride * (2 * lid + 1) - 1];
        stride <<= 1;
    }
    if (lid == 0) {
        totals[get_group_id(0)] = block[n - 1];
        block[n - 1] = 0;
    }
    for (int active = 1; active < n; active <<= 1) {
        stride >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active) {
            int left = stride * (2 * lid + 1) - 1, right = stride * (2 * lid + 2) - 1;
            int t = block[left];
            block[left] = block[right];
            block[right] += t;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + 2 * lid] = block[2 * lid];
    out[base + 2 * lid + 1] = block[2 * lid + 1];
}
