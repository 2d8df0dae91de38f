//! OpenCL's work-groups all have one size.

use hsa_runtime::{Grid, args};

use super::compile;
use crate::common::{dispatch, start};

#[test]
#[ignore = "needs clang-15 and llvm-spirv-15"]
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
