// The softmax of each row, with a work-group for a row.
float reduce_group(local float *scratch, float value, bool takes_max)
{
    int lid = get_local_id(0);
    scratch[lid] = value;
    for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < s)
            scratch[lid] = takes_max ? fmax(scratch[lid], scratch[lid + s]) : scratch[lid] + scratch[lid + s];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float result = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

kernel void softmax(global const float *in, global float *out, local float *scratch, int columns)
{
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;
    int first = get_local_id(0), step = get_local_size(0);

    float greatest = -INFINITY;
    for (int j = first; j < columns; j += step)
        greatest = fmax(greatest, in[j]);
    greatest = reduce_group(scratch, greatest, true);

    float sum = 0.0f;
    for (int j = first; j < columns; j += step) {
        out[j] = exp(in[j] - greatest);
        sum += out[j];
    }
    sum = reduce_group(scratch, sum, false);

    for (int j = first; j < columns; j += step)
        out[j] /= sum;
}
