//! OpenCL's work-groups all have one size.

use hsa_runtime::{Grid, args};

use super::compile;
use crate::common::{dispatch, start};

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn the_default_group_divides_the_grid_if_the_kernel_could_tell() {
    let source = "__attribute__((noinline)) size_t id(int axis) {
            return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
        }
        kernel void tells(global int *out) {
            out[(id(2) * get_global_size(1) + id(1)) * get_global_size(0) + id(0)] += 1;
        }
        kernel void counts(global int *out) { *out = get_num_groups(0); }
        kernel void blind(global int *out) { out[get_global_id(0)] = get_global_size(0); }";
    let runtime = start("default");
    let executable = compile(&runtime, source);
    let [tells, counts, blind] =
        ["tells", "counts", "blind"].map(|name| executable.kernel(name).unwrap());
    assert_eq!(blind.group_size_for(300), [256, 1, 1]);
    assert_eq!(counts.group_size_for(300), [150, 1, 1]);
    assert_eq!(tells.group_size_for([640, 480]), [16, 16, 1]);
    assert_eq!(tells.group_size_for([1920, 1080]), [16, 8, 1]);
    assert_eq!(tells.group_size_for(384), [128, 1, 1]);
    assert_eq!(
        tells.group_size_for(Grid::new([300]).with_group([64])),
        [64, 1, 1]
    );

    let mut random = fastrand::Rng::with_seed(1);
    let mut grids = vec![vec![300], vec![257], vec![5], vec![1]];
    for dimensions in [2, 3].repeat(10) {
        grids.push((0..dimensions).map(|_| random.u32(1..24)).collect());
    }
    for size in grids {
        let items = size.iter().product::<u32>() as usize;
        let out = runtime.buffer::<i32>(items).unwrap();
        dispatch(&runtime, &tells, &size[..], &args![&out]);
        assert_eq!(out.to_vec(), vec![1; items], "{size:?}");
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn the_default_group_suits_a_reduction_in_local_memory() {
    let source = "kernel void sum(global int *total) {
            local int sums[256];
            int id = get_local_id(0);
            sums[id] = get_global_id(0);
            for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (id < step) sums[id] += sums[id + step];
            }
            if (id == 0) atomic_add(total, sums[0]);
        }";
    let runtime = start("default");
    let executable = compile(&runtime, source);
    for items in [300_u32, 384, 1000, 1024] {
        let total = runtime.buffer::<u32>(1).unwrap();
        dispatch(&runtime, &executable.kernels()[0], items, &args![&total]);
        assert_eq!(total.to_vec(), [(0..items).sum::<u32>()], "{items}");
    }
}
