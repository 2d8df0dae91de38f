#include "check.h"

typedef struct { char tag; float3 position; short pair[2]; long id; } Particle;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;

constant int primes[] = {2, 3, 5, 7};
constant Packed packed[] = {{1, 100000}, {2, -5}};
constant char *constant words[] = {"one", "three"};

__attribute__((noinline)) Particle moved(Particle particle, float by)
{
    particle.position += by;
    particle.pair[particle.tag] = 9;
    return particle;
}

inline int collatz(int n)
{
    int steps = 0;
    for (; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

CHECKS(structs)
{
    Particle before = {1 + zero, (float3)(1, 2, 3), {4, 5}, 1L << 40};
    Particle after = moved(before, 0.5f);
    SAME(after.position, (float3)(1.5f, 2.5f, 3.5f));
    CHECK(after.pair[0] == 4 && after.pair[1] == 9 && after.id == 1L << 40 && before.pair[1] == 5);
    CHECK(primes[zero + 3] == 7 && packed[zero].value == 100000 && packed[zero + 1].value == -5);
    CHECK(words[zero][2] == 'e' && words[zero + 1][1] == 'h');
}

CHECKS(control_flow)
{
    int id = get_global_id(0), a = 1, b = 2, steps[] = {0, 1, 7, 2, 5, 8, 16, 3};
    CHECK(collatz(id % 8 + 1) == steps[id % 8]);
    for (int i = zero; i < id; i++) {
        int old = a;
        a = b, b = old;
    }
    CHECK(a == 1 + id % 2 && b == 2 - id % 2);
    int divisor = zero + 7, dividend = failed[id] + 100;
    CHECK(dividend / divisor == 14 && dividend % divisor == 2);
    int cleared[50] = {0};
    switch (id & 3) {
    case 0: cleared[id] = 4;
    case 1: cleared[id + 1] += 2; break;
    case 2: cleared[id + 2] = 5; break;
    default: cleared[id] = -1;
    }
    CHECK(cleared[id + zero] + cleared[id + 1] + cleared[id + 2] == (int4)(6, 2, 5, -1)[id & 3]);
}

CHECKS(narrow_and_wide_integers)
{
    char c = zero - 128;
    uchar2 u = (uchar2)(200, 3) + (uchar)zero;
    long l = zero - 7000000000L;
    SAME(u + u, (uchar2)(144, 6));
    SAME((u + u) / (uchar)2, (uchar2)(72, 3));
    SAME((char2)(c) >> (char)7, (char2)(-1));
    CHECK(l / 3 == -2333333333L && l % 1000000007 == -999999958 && (ulong)l >> 60 == 15);
    CHECK(abs(c) == 128 && clz(u.y) == 6 && popcount(c) == 1 && rotate(u.x, (uchar)9) == 145);
    CHECK(add_sat(c, c) == -128 && sub_sat(u.y, u.x) == 0 && mad_sat(l, l, l) == LONG_MAX);
    CHECK(mul_hi(l, l) == 2 && hadd(l, 1L) == -3500000000L && upsample(c, u.x) == -32568);
    uint high = 0x12345678 + zero, low = 0x9abcdef0 + zero, by = zero;
    CHECK((by ? high << by | low >> (32 - by) : high) == 0x12345678);
    SAME(as_uchar4(high), (uchar4)(0x78, 0x56, 0x34, 0x12));
    CHECK(as_ulong((uint2)(low, high)) == 0x123456789abcdef0);
}

CHECKS(conversions)
{
    float4 f = (float4)(-1.5f, 2.5f, 300.7f, NAN) + zero;
    SAME(convert_uchar4_sat_rte(f), (uchar4)(0, 2, 255, 0));
    SAME(convert_int3_rtn(f.xyz), (int3)(-2, 2, 300));
    SAME(convert_long3_rtp(f.xyz), (long3)(-1, 3, 301));
    int odd = 16777217 + zero;
    CHECK(convert_float_rtp(odd) == 16777218 && convert_float_rtz(odd) == 16777216);
    CHECK(convert_uint_sat(-odd) == 0 && convert_short_sat(odd) == 32767 && convert_long_sat(~0UL + zero) == LONG_MAX);
    CHECK(convert_float_rtn(0.1 + zero) == 0x1.999998p-4f && (float)(0.1 + zero) == 0.1f);
    ushort bits[4] = {0};
    vstore_half3_rtz((float3)(1, -65535, 0.1f) + zero, 0, (half *)bits);
    SAME(vload4(zero, bits), (ushort4)(0x3c00, 0xfbff, 0x2e66, 0));
    CHECK(vload_half(1 + zero, (half *)bits) == -65504);
}

CHECKS(vectors)
{
    float4 v = (float4)(1, 2, 2, 4) + zero;
    CHECK(dot(v, v) == 25 && length(v) == 5 && distance(v.xyz, 2 * v.xyz) == 3);
    CHECK(fabs(length(v * 1e30f) - 5e30f) < 1e24f && fabs(length(v * 1e-30f) - 5e-30f) < 1e-36f);
    CHECK(fast_distance(normalize(v * 1e30f), v / 5) < 1e-6f && fast_length(fast_normalize(v) - v / 5) < 1e-3f);
    SAME(normalize((float2)(v.x - 1, -INFINITY)), (float2)(0, -1));
    SAME(cross(v, v.wzyx), (float4)(0, 6, -6, 0));
    SAME(shuffle2(v, -v, (uint2)(3, 13) + zero), (float2)(4, -2));
    SAME(select(v, -v, (int4)(1, -1, 0, INT_MIN) + zero), (float4)(1, -2, 2, -4));
    SAME(isgreater(v, (float4)(2)), (int4)(0, 0, 0, -1));
    SAME(smoothstep(0, 4, v), (float4)(0.15625f, 0.5f, 0.5f, 1));
    int4 exponents;
    SAME(frexp(exp2(v), &exponents), (float4)(0.5f));
    SAME(exponents, (int4)(2, 3, 3, 5));
    CHECK(any(v > 3) && !all(v > 1) && signbit(-v.x) && v[zero + 3] == 4);
}

CHECKS(ids)
{
    for (uint axis = zero; axis < 3; axis++) {
        CHECK(get_global_id(axis) == get_group_id(axis) * get_local_size(axis) + get_local_id(axis));
        CHECK(get_global_size(axis) == get_num_groups(axis) * get_local_size(axis) && !get_global_offset(axis));
    }
    CHECK(get_work_dim() == 1 && get_global_size(1) == 1 && get_local_size(3 + zero) == 1 && get_global_id(7) == 0);
}

kernel void arguments(global float *out, char small, float3 vector, Packed record, constant short *table)
{
    vstore3(vector * small, 0, out);
    out[3] = record.value + table[record.tag];
}

// Each work-group reverses every second value of its share, and counts the odd ones.
kernel void cooperation(global const int *in, global int *out, local int *copy, global int *odd)
{
    local int count;
    size_t id = get_local_id(0), size = get_local_size(0), start = get_group_id(0) * size;
    if (id == 0)
        count = 0;
    event_t event = async_work_group_strided_copy(copy, in + 2 * start, size, 2, 0);
    wait_group_events(1, &event);
    barrier(CLK_LOCAL_MEM_FENCE);
    int value = copy[size - 1 - id];
    if (value & 1)
        atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    copy[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy(out + start, copy, size, 0);
    wait_group_events(1, &event);
    if (id == 0)
        atomic_add(odd, count);
}

kernel void overrun(global float *values, int at)
{
    float root = cbrt(values[0]);
    values[at] = root;
}
