// Uninitialized values. A kernel has a mistake if one of its lines says "here".

typedef struct { int low, high; } Range;
typedef struct { char tag; int value; } Padded;

int second(int a, int b) { return b; }

kernel void copied_member(global int *out)
{
    Range range;
    range.low = 1;
    Range copy = range;
    out[0] = copy.high; // here
}

kernel void member_copied_to_a_buffer(global int *out)
{
    Range range;
    range.low = 1;
    *(global Range *)out = range; // here
}

kernel void through_a_call(global int *out)
{
    int x;
    out[0] = second(1, x); // here
}

kernel void through_a_built_in_function(global int *out)
{
    float x;
    out[0] = sin(x); // here
}

kernel void through_local_memory(global int *out)
{
    int i = get_local_id(0);
    local int shared[2];
    int x;
    shared[i] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[1 - i]; // here
}

kernel void as_a_condition(global int *out)
{
    int values[2];
    values[out[1]] = 1;
    if (values[1] > 0) out[0] = 1; // here
}

kernel void left_from_the_last_iteration(global int *out)
{
    for (int i = 0; i < 2; i++) {
        int x;
        if (i == 0) x = 1;
        out[i] = x; // here
    }
}

kernel void one_byte_of_a_vector(global int *out)
{
    char4 v;
    v.xyw = 1;
    char4 w = v;
    out[0] = w.z; // here
}

kernel void counter_without_a_reset(global int *out)
{
    local int count;
    atomic_inc(&count); // here
}

kernel void set_bytes_of_a_vector(global int *out)
{
    char4 v;
    v.xyw = 1;
    char4 w = v + (char)2;
    out[0] = w.x + w.y * w.w;
}

kernel void passed_and_never_used(global int *out)
{
    int x, y = x + 1;
    out[0] = second(y, 2) + (x & 0) + select(x, 1, 1);
}

kernel void padding(global int *out)
{
    Padded p;
    p.tag = 1;
    p.value = 2;
    *(global Padded *)out = p;
}

kernel void halo_that_is_never_used(global int *out)
{
    int i = get_local_id(0);
    local int tile[5], copy[4];
    tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    copy[i] = tile[i + 1];
    if (i < 3) out[i] = copy[i];
}
