// The total and the greatest amount of each key.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

kernel void group_by(global const ushort *keys, global const uint *amounts, global ulong *totals,
                     global uint *greatest)
{
    size_t i = get_global_id(0);
    atom_add(&totals[keys[i]], (ulong)amounts[i]);
    atomic_max(&greatest[keys[i]], amounts[i]);
}
