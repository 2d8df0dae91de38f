//! The paper's kernels. A workload checks its own result, and that nothing else was written.

use hsa_runtime::Runtime;
use workloads::Workload;

use crate::common::{PLATFORMS, awkward_grids, start};

/// Not a multiple of any work-group, yet enough to keep eight cores busy.
const SMALL_SIZE: [u32; 3] = [70, 37, 9];
const SMALL_LENGTH: u32 = 3000;

/// How many dimensions a workload's grid has. A third side is the matrices' depth.
fn dimensions(workload: &Workload) -> usize {
    workload.sides().len().min(2)
}

#[track_caller]
fn check(runtime: &Runtime, workload: Workload, detail: &str) {
    if let Err(error) = workload.run(runtime) {
        let (name, size) = (workload.name(), workload.size());
        panic!("{name} of size {size:?} {detail}: {error}");
    }
}

#[test]
fn every_workload_is_right_on_every_platform() {
    for platform in PLATFORMS {
        let runtime = start(platform);
        for workload in workloads::ALL {
            let small = match dimensions(workload) {
                1 => workload.with_size(&[SMALL_LENGTH]),
                _ => workload.with_size(&SMALL_SIZE),
            };
            check(&runtime, small, &format!("on {platform}"));
        }
    }
}

#[test]
fn every_workload_is_right_in_awkward_grids() {
    let runtime = start("default");
    for workload in workloads::ALL {
        let mut grids = awkward_grids();
        grids.retain(|(size, _)| size.len() <= dimensions(workload));
        for (size, group) in grids {
            // A row is a two-dimensional grid too.
            let sides = [size[0], size.get(1).copied().unwrap_or(1), SMALL_SIZE[2]];
            let workload = workload.with_size(&sides).with_group(group);
            check(&runtime, workload, &format!("in groups of {group:?}"));
        }
    }
}

#[test]
fn without_vectorization_every_workload_is_right_but_takes_more_instructions() {
    let runtime = start("default");
    for workload in workloads::ALL {
        let workload = workload.with_size(&[256, 8, 8]);
        let count = |vectorizes| {
            workload
                .with_vectorization(vectorizes)
                .run(&runtime)
                .unwrap()
                .instructions
        };
        assert!(count(false) > 4 * count(true), "{}", workload.name());
    }
}
