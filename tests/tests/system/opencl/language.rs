//! Valid OpenCL C that `clang` and `llvm-spirv` alone get wrong or refuse.

use hsa_runtime::{Grid, args};

use super::{compile, start_with_checks};
use crate::common::{dispatch, start};

/// Runs the kernel in one group of four, optimised and with the checks.
#[track_caller]
fn assert_gives(source: &str, expected: [i32; 4]) {
    for runtime in [start("default"), start_with_checks()] {
        let executable = compile(&runtime, source);
        let out = runtime.buffer::<i32>(4).unwrap();
        let grid = Grid::new([4]).with_group([4]);
        dispatch(&runtime, &executable.kernels()[0], grid, &args![&out]);
        assert_eq!(out.to_vec(), expected);
        assert!(runtime.findings().is_empty());
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn initializers_mix_constants_and_variables() {
    let source = "typedef struct { char name[40]; float4 v[3]; long id; } Inner;
        typedef struct { Inner inner[2]; uchar bytes[20]; int last; } Outer;
        constant int constinit = 1000;
        kernel void k(global int *out) {
            int i = get_global_id(0);
            int table[2][8] = {{1, 2, 3, 4, 5, 6, 7, 8}, {i, 10 * i}};
            Outer o = {
                {{\"abcd\", {1.0f, 2.0f, 3.0f}, i}, {\"efgh\", {4.0f, 5.0f, 6.0f}, 7}},
                {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}, i};
            table[0][i] += constinit;
            Inner *inner = &o.inner[i & 1];
            out[i] = table[i & 1][i] + inner->name[i] + inner->v[i / 2].w + inner->id + o.bytes[5 * i];
        }";
    let expected = [
        1001 + 97 + 1 + 1,
        10 + 102 + 4 + 7 + 6,
        1003 + 99 + 2 + 2 + 11,
        104 + 5 + 7 + 16,
    ];
    assert_gives(source, expected);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn the_flags_of_barriers_and_fences_need_not_be_constant() {
    let source = "__attribute__((noinline)) void meet(cl_mem_fence_flags flags) {
            write_mem_fence(flags); barrier(flags); read_mem_fence(flags); mem_fence(flags);
        }
        kernel void k(global int *out) {
            local int ids[4];
            int i = get_local_id(0);
            ids[i] = i;
            meet(get_num_groups(0) == 1 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
            out[i] = ids[3 - i];
        }";
    assert_gives(source, [3, 2, 1, 0]);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn a_table_may_be_longer_than_an_instruction_of_spirv() {
    let entry = |index: i32| index % 251;
    let entries = String::from_iter((0..140_000).map(|index| format!("{},", entry(index))));
    let source = format!(
        "constant ushort table[] = {{ {entries} }};
        kernel void k(global int *out) {{ int i = get_global_id(0); out[i] = table[i * 46666]; }}"
    );
    assert_gives(&source, [0, 1, 2, 3].map(|i| entry(i * 46666)));
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn functions_take_and_give_every_kind_of_value() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define CALLED __attribute__((noinline))
        typedef struct { int a[3]; double b; } Record;
        CALLED bool is_odd(bool negate, char c) { return (c & 1) != negate; }
        CALLED long3 widen(short2 v, half h) { return (long3)(v.x, v.y, h); }
        CALLED Record bump(Record r, int at) { r.a[at]++; r.b *= 2; return r; }
        CALLED void add(int *to, local int *from, constant char *text) { *to += *from + *text; }
        kernel void k(global int *out) {
            local int ids[4];
            int i = get_local_id(0);
            ids[i] = i;
            Record first = {{10, 20, 30}, i}, second = bump(bump(first, i & 1), 2);
            long3 wide = widen((short2)(-i, 100), i);
            int sum = is_odd(i > 1, -i) + wide.x + wide.y + wide.z + first.a[i & 1];
            add(&sum, ids + i, \"\\1\\2\\3\\4\" + i);
            out[i] = sum + second.a[i & 1] + second.a[2] + second.b;
        }";
    assert_gives(source, [153, 180, 166, 191]);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn local_variables_may_be_structs() {
    let source = "typedef struct { int first; struct { int ids[4]; } inner[2]; } Shared;
        kernel void k(global int *out) {
            local Shared one, several[2];
            int i = get_local_id(0);
            one.inner[1].ids[i] = i;
            several[i & 1].inner[0].ids[i] = 10 * i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = one.inner[1].ids[3 - i] + several[~i & 1].inner[0].ids[3 - i];
        }";
    assert_gives(source, [33, 22, 11, 0]);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn special_values_of_math_functions_are_exact() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global int *out) {
            float zero = out[get_global_id(0)], one = zero + 1, huge = one / zero;
            half whole;
            int exact[] = {
                atan2pi(-one, -zero) == -0.5f && atan2pi(zero, -zero) == 1,
                atan2pi(huge, -huge) == 0.75f && atanpi(huge) == 0.5f &&
                    fabs(normalize(one * (float2)(0x1.234p-70f, 0x1p51f)).x * 0x1p121f - 0x1.234p0f) < 1e-6f,
                asinpi(one) == 0.5f && acospi(-one) == 1 && acospi((double)zero) == 0.5,
                fract((half)(one * -0x1p-24f), &whole) == 0x1.ffcp-1h && whole == -1};
            out[get_global_id(0)] = exact[get_global_id(0)];
        }";
    assert_gives(source, [1; 4]);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn one_buffer_is_reached_from_another_by_a_scaled_difference() {
    let bodies = [
        "out[i] = (p + (q - p))[i];",
        "kept[i] = q - p + i; out[i] = p[kept[i]];",
        "kept[i] = words_between(p, q) + i; out[i] = p[kept[i]];",
        "kept[i] = ((long)q - (long)p) / 4 + i; out[i] = *(global int *)((ulong)p + 4 * kept[i]);",
    ];
    let runtime = start("default");
    let [p, q] = [1, 2].map(|value| runtime.buffer_from(&vec![value; 1 << 20]).unwrap());
    let kept = runtime.buffer::<i64>(32).unwrap();
    for body in bodies {
        let source = format!(
            "__attribute__((noinline)) long words_between(global int *p, global int *q) {{ return q - p; }}
            kernel void k(global int *p, global int *q, volatile global long *kept, global int *out) {{
                size_t i = get_global_id(0); {body} }}"
        );
        let out = runtime.buffer::<i32>(32).unwrap();
        let kernel = compile(&runtime, &source).kernel("k").unwrap();
        dispatch(&runtime, &kernel, 32, &args![&p, &q, &kept, &out]);
        assert_eq!(out.to_vec(), [2; 32], "{body}");
    }
}
