// Each work-group's share of a dot product of doubles.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void ddot(global const double *x, global const double *y, global double *sums, local double *scratch, int n)
{
    int lid = get_local_id(0);
    double sum = 0.0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += x[i] * y[i];
    scratch[lid] = sum;
    for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s)
            scratch[lid] += scratch[lid + s];
    }
    if (lid == 0)
        sums[get_group_id(0)] = scratch[0];
}
