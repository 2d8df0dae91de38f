#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Each work-group reverses its values and divides them. The first work-item says so.
kernel void thirds(global double *values, local double *scratch, double divisor)
{
    scratch[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)] / divisor;
    if (get_global_id(0) == 0)
        printf("groups: %u\n", (uint)get_num_groups(0));
}
