//! Every work-item runs once and knows where it is.

use std::array;

use hsa_runtime::{Grid, Kernel, Runtime};

use crate::common::{Guarded, PLATFORMS, awkward_grids, compile, dispatch, start};

#[test]
fn ids_and_sizes_are_right_in_awkward_grids() {
    for platform in PLATFORMS {
        let runtime = start(platform);
        let kernel = compile(&runtime, "ids.hsail").kernel("ids").unwrap();
        check_ids(&runtime, &kernel);
    }
}

#[test]
fn an_empty_grid_runs_nothing() {
    let runtime = start("default");
    let kernel = compile(&runtime, "ids.hsail").kernel("ids").unwrap();
    let records = Guarded::new(&runtime, 0, u32::MAX);
    dispatch(&runtime, &kernel, [5, 0], &[records.argument()]);
    records.assert_holds(&[], "an empty grid");
}

/// Runs the kernel of `ids.hsail` in all awkward grids.
pub(crate) fn check_ids(runtime: &Runtime, kernel: &Kernel) {
    for (size, group) in awkward_grids() {
        let grid = Grid::new(size).with_group(group);
        let expected: Vec<u32> = (0..grid.work_items() as u32)
            .flat_map(|flat_id| record(flat_id, grid, size.len()))
            .collect();
        let records = Guarded::new(runtime, expected.len(), u32::MAX);
        dispatch(runtime, kernel, grid, &[records.argument()]);
        records.assert_holds(&expected, &format!("grid {size:?}, work-group {group:?}"));
    }
}

/// What the work-item with this flattened absolute id reports.
fn record(flat_id: u32, grid: Grid, dimensions: usize) -> Vec<u32> {
    let (size, group) = (grid.size(), grid.group_size());
    let absolute = [
        flat_id % size[0],
        flat_id / size[0] % size[1],
        flat_id / size[0] / size[1],
    ];
    let local: [u32; 3] = array::from_fn(|axis| absolute[axis] % group[axis]);
    let group_id: [u32; 3] = array::from_fn(|axis| absolute[axis] / group[axis]);
    let current = array::from_fn(|axis| group[axis].min(size[axis] - group_id[axis] * group[axis]));
    let groups = array::from_fn(|axis| size[axis].div_ceil(group[axis]));
    let flatten = |[width, height, _]: [u32; 3]| local[0] + width * (local[1] + height * local[2]);

    let mut record = [absolute, local, group_id, current, group, size, groups].concat();
    record.extend([flat_id, flatten(group), flatten(current), dimensions as u32]);
    record
}
