// Races and barriers. A kernel has a mistake if one of its lines says "here".

void meet(cl_mem_fence_flags flags) { barrier(flags); }

kernel void reset_then_count(global int *out)
{
    int i = get_local_id(0);
    local int count;
    if (i == 0) count = 0; // here
    atomic_inc(&count);
}

kernel void reset_across_groups(global int *out)
{
    if (get_global_id(0) == 0) out[0] = 0; // here
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_add(out, 3);
}

kernel void count_then_read(global int *out)
{
    atomic_inc(out);
    if (get_global_id(0) == 63) out[1] = out[0]; // here
}

kernel void own_word_both_ways(global int *out)
{
    int i = get_local_id(0);
    out[i] = 0;
    atomic_inc(out + i);
    out[i] += 1;
}

kernel void global_memory_with_the_local_flag(global int *out)
{
    int i = get_local_id(0);
    out[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[32 + i] = out[31 - i]; // here
}

kernel void local_memory_with_the_global_flag(global int *out)
{
    int i = get_local_id(0);
    local int tile[32];
    tile[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = tile[31 - i]; // here
}

kernel void wrong_flag_in_a_variable(global int *out)
{
    int i = get_local_id(0);
    out[i] = i;
    meet(CLK_LOCAL_MEM_FENCE);
    out[32 + i] = out[31 - i]; // here
}

kernel void right_flag_in_a_variable(global int *out)
{
    int i = get_local_id(0);
    out[i] = i;
    meet(CLK_GLOBAL_MEM_FENCE);
    out[32 + i] = out[31 - i];
}

kernel void a_fence_makes_up_for_a_flag(global int *out)
{
    int i = get_local_id(0);
    out[i] = i;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[32 + i] = out[31 - i];
}

kernel void elements_of_one_vector(global int *out)
{
    int i = get_local_id(0);
    global ushort4 *v = (global ushort4 *)out;
    if (i == 0) v->x = 1;
    if (i == 1) v->y += 2;
    if (i == 2) v->zw = 3;
}

kernel void different_iterations(global int *out)
{
    int i = get_local_id(0);
    for (int round = 0; round < 2; round++)
        if (round == i / 16) barrier(CLK_LOCAL_MEM_FENCE); // here
}

kernel void different_calls(global int *out)
{
    int i = get_local_id(0);
    if (i < 16) meet(CLK_LOCAL_MEM_FENCE); // here
    else meet(CLK_LOCAL_MEM_FENCE);
}

kernel void a_call_in_different_iterations(global int *out)
{
    int i = get_local_id(0);
    for (int round = 0; round < 2; round++)
        if (round == i / 16) meet(CLK_LOCAL_MEM_FENCE); // here
}

kernel void uneven_loops_beside_barriers(global int *out)
{
    int i = get_local_id(0);
    for (int round = 0; round < 3; round++) {
        for (int j = 0; j < i; j++) out[i]++;
        if (round == 1) continue;
        for (int j = 0; j < 2; j++) meet(CLK_LOCAL_MEM_FENCE);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void a_fence_is_no_barrier_before_atomics(global int *out)
{
    int i = get_local_id(0);
    local int bins[32];
    bins[i] = 0; // here
    mem_fence(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&bins[i % 16]);
}

kernel void a_fence_is_no_barrier_after_atomics(global int *out)
{
    atomic_inc(out);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 31) out[1] = out[0]; // here
}

kernel void the_last_to_arrive_may_read_all(global int *out)
{
    int i = get_local_id(0);
    out[2 + i] = i;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(out) < 31) return;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int j = 0; j < 32; j++) out[1] += out[2 + j];
}
