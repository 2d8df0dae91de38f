// Sorts each work-group's keys.
#define GROUP 128

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void bitonic(global uint *keys)
{
    local uint block[GROUP];
    uint lid = get_local_id(0);
    block[lid] = keys[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint size = 2; size <= get_local_size(0); size <<= 1) {
        for (uint stride = size / 2; stride > 0; stride >>= 1) {
            uint partner = lid ^ stride;
            if (partner > lid) {
                uint a = block[lid], b = block[partner];
                bool ascending = (lid & size) == 0;
                if ((a > b) == ascending) {
                    block[lid] = b;
                    block[partner] = a;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    keys[get_global_id(0)] = block[lid];
}
