#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

// `item` is one of a group's `items`, and `id` one of `all_items`.
#if DIMENSIONS == 1
#define IDS                                                                                   \
    const uint x = get_local_id(0), y = 0, item = x, items = get_local_size(0);               \
    const uint group = get_group_id(0), id = get_global_id(0), all_items = get_global_size(0);
#else
#define FLAT(index, size) ((index(2) * size(1) + index(1)) * size(0) + index(0))
#define PRODUCT(size) (size(0) * size(1) * size(2))
#define IDS                                                                                   \
    const uint x = get_local_id(0), y = get_local_id(1);                                      \
    const uint item = FLAT(get_local_id, get_local_size), items = PRODUCT(get_local_size);    \
    const uint group = FLAT(get_group_id, get_num_groups);                                    \
    const uint id = FLAT(get_global_id, get_global_size), all_items = PRODUCT(get_global_size);
#endif

static uint scramble(ulong bits) {
    uint word = (uint)bits * 0x9e3779b1u + (uint)(bits >> 32);
    return word ^ word >> 15;
}

static uint add_by_exchange(global uint *counter, uint amount) {
    uint old, seen = 0;
    do {
        old = seen;
        seen = atomic_cmpxchg(counter, old, old + amount);
    } while (seen != old);
    return old;
}

static uint reduce(local uint *values, uint item, uint items, uint value) {
    values[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = 128; step > 0; step /= 2) {
        if (item < step && item + step < items) values[item] += values[item + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return values[0];
}

static uint scan(local uint *values, uint item, uint items, uint value) {
    for (uint step = 1; step < items; step *= 2) {
        values[item] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item >= step) value += values[item - step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return value;
}

static uint reverse(local uint *values, uint item, uint items, uint value) {
    values[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return values[items - 1 - item];
}

