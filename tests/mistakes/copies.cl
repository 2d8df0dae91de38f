// Async copies. A kernel has a mistake if one of its lines says "here".

kernel void in_and_out(global int *out)
{
    int i = get_local_id(0);
    local int tile[32];
    event_t done = async_work_group_copy(tile, out, 32, 0);
    wait_group_events(1, &done);
    tile[31 - i] += i;
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_strided_copy(out, tile, 32, 2, 0);
    wait_group_events(1, &done);
}

kernel void two_with_one_event(global int *out)
{
    int i = get_local_id(0);
    local int tile[32];
    event_t done = async_work_group_copy(tile, out, 16, 0);
    async_work_group_copy(tile + 16, out, 16, done);
    wait_group_events(1, &done);
    out[32 + i] = tile[i];
}

kernel void fill_then_copy(global int *out)
{
    int i = get_local_id(0);
    local int tile[32];
    tile[i] = 5;
    event_t done = async_work_group_copy(out, tile, 32, 0); // here
    wait_group_events(1, &done);
}

kernel void a_barrier_is_no_wait(global int *out)
{
    int i = get_local_id(0);
    local int tile[32];
    event_t done = async_work_group_copy(tile, out, 32, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[32 + i] = tile[i]; // here
    wait_group_events(1, &done);
}

kernel void differing_lengths(global int *out)
{
    local int tile[32];
    event_t done = async_work_group_copy(tile, out, get_local_id(0) + 1, 0); // here
    wait_group_events(1, &done);
}

kernel void only_some_make_it(global int *out)
{
    local int tile[32];
    if (get_local_id(0) < 16) async_work_group_copy(tile, out, 16, 0); // here
}

kernel void never_awaited(global int *out)
{
    local int tile[32];
    async_work_group_copy(tile, out, 32, 0); // here
}

kernel void no_such_event(global int *out)
{
    event_t done = 0;
    wait_group_events(1, &done); // here
}

kernel void a_result_that_nothing_has_written(global int *out)
{
    local int tile[32];
    event_t done = async_work_group_copy(out, tile, 32, 0); // here
    wait_group_events(1, &done);
}
