//! Barriers, both as loops over a work-group's wavefronts and by parking.

use std::array;
use std::collections::BTreeMap;

use hsa_runtime::{Error, Grid, Kernel, Program, Runtime, args};

use crate::common::{Guarded, awkward_grids, compile, dispatch, source, start, start_timed};

const ROUNDS: u32 = 5;

/// What `pass_round` leaves.
fn passed_round(grid: Grid) -> Vec<u32> {
    let ([width, height, _], group) = (grid.size(), grid.group_size());
    let mut numbers = Vec::from_iter(0..grid.work_items() as u32);
    let mut groups: BTreeMap<[u32; 3], Vec<usize>> = BTreeMap::new();
    for &id in &numbers {
        let position = [id % width, id / width % height, id / width / height];
        let group_id = array::from_fn(|axis| position[axis] / group[axis]);
        groups.entry(group_id).or_default().push(id as usize);
    }
    let mut earlier = [(); 2].map(|()| vec![0; numbers.len()]);
    for round in 0..ROUNDS as usize {
        let before = numbers.clone();
        for members in groups.values() {
            for (&id, &next) in members.iter().zip(members.iter().cycle().skip(1)) {
                numbers[id] = before[next] + earlier[round % 2][id];
            }
        }
        earlier[round % 2] = before;
    }
    numbers
}

/// Gives its cycles, in timed mode.
fn pass_round(runtime: &Runtime, kernel: &Kernel, grid: Grid) -> Option<u64> {
    let expected = passed_round(grid);
    let out = Guarded::new(runtime, expected.len(), u32::MAX);
    let queue = runtime.agent().queue().unwrap();
    let statistics = queue.dispatch(kernel, grid, &args![out.argument(), ROUNDS]);
    out.assert_holds(&expected, &format!("{grid:?}"));
    statistics.unwrap().timing.map(|timing| timing.cycles())
}

fn kernel_without(runtime: &Runtime, passes: &[&str]) -> Kernel {
    let mut program = Program::new();
    program
        .add_module("barriers", source("barriers.hsail"))
        .unwrap();
    let mut options = runtime.agent().finalize_options();
    options.skipped_passes = passes.iter().map(|&name| name.to_owned()).collect();
    let executable = runtime.agent().load(&program.finalize(&options).unwrap());
    executable.unwrap().kernel("pass_round").unwrap()
}

#[test]
fn values_survive_barriers_in_awkward_grids() {
    let runtime = start("default");
    for skipped in [&[][..], &["whole-groups"]] {
        let kernel = kernel_without(&runtime, skipped);
        for (size, group) in awkward_grids() {
            pass_round(&runtime, &kernel, Grid::new(size).with_group(group));
        }
    }
}

#[test]
fn timed_mode_runs_whole_groups_only_if_they_fill_half_the_threads() {
    let runtime = start_timed("default", &[]);
    let [usual, parking] = [&[][..], &["whole-groups"]].map(|it| kernel_without(&runtime, it));
    let share_of_parking = |groups: u32| {
        let grid = Grid::new([256 * groups]).with_group([256]);
        let cycles = |kernel| pass_round(&runtime, kernel, grid).unwrap() as f64;
        cycles(&usual) / cycles(&parking)
    };
    assert!(share_of_parking(15) > 0.95);
    assert!(share_of_parking(16) < 0.9);
}

#[test]
fn work_items_may_leave_before_a_barrier() {
    let runtime = start("default");
    let kernel = compile(&runtime, "barriers.hsail")
        .kernel("leave_early")
        .unwrap();
    for count in [1, 16, 37, 256_u32] {
        let out = Guarded::new(&runtime, count as usize, u32::MAX);
        let grid = Grid::new([256]).with_group([256]);
        dispatch(&runtime, &kernel, grid, &args![out.argument(), count]);
        out.assert_holds(&Vec::from_iter((0..count).rev()), &format!("{count} stay"));
    }
}

#[test]
fn a_fault_in_a_whole_group_names_its_work_item() {
    let runtime = start("default");
    let kernel = compile(&runtime, "barriers.hsail")
        .kernel("store_after_barrier")
        .unwrap();
    let page = runtime.buffer::<u32>(1024).unwrap();
    let queue = runtime.agent().queue().unwrap();
    for (group, room) in [(256, 304), (256, 421), (100, 177), (7, 12)] {
        let grid = Grid::new([room + 1]).with_group([group]);
        match queue.dispatch(&kernel, grid, &[page.at(1024 - room as usize)]) {
            Err(Error::Fault(fault)) => assert_eq!(fault.work_item, Some([room, 0, 0]), "{fault}"),
            other => panic!("it should fault, but gave {other:?}"),
        }
    }
}

/// The function is large and is called often, so it becomes a routine.
#[test]
fn a_routine_knows_each_wavefronts_private_memory() {
    let padding = "mul_u32 $s1, $s1, $s1; add_u32 $s1, $s1, 3;".repeat(100);
    let call = "{ arg_u32 %found; arg_u32 %address; st_arg_u32 $s0, [%address];
        call &is_private(%found)(%address); ld_arg_u32 $s1, [%found]; } add_u32 $s2, $s2, $s1;";
    let calls = call.repeat(40);
    let text = format!(
        "module &m:1:0:$full:$small:$default;
        function &is_private(arg_u32 %found)(arg_u32 %address) {{
            ld_arg_u32 $s0, [%address]; segmentp_private_b1_u32 $c0, $s0; cvt_u32_b1 $s0, $c0;
            mov_b32 $s1, 0; {padding} st_arg_u32 $s0, [%found]; ret; }};
        prog kernel &k(kernarg_u32 %out) {{
            private_u32 %own; lda_private_u32 $s0, [%own]; stof_private_u32_u32 $s0, $s0;
            mov_b32 $s2, 0; barrier; {calls}
            workitemabsid_u32 $s0, 0; ld_kernarg_u32 $s1, [%out]; mad_u32 $s0, $s0, 4, $s1;
            st_global_u32 $s2, [$s0]; ret; }};"
    );
    let runtime = start("default");
    let executable = runtime.agent().compile("m.hsail", text).unwrap();
    let out = runtime.buffer::<u32>(64).unwrap();
    let grid = Grid::new([64]).with_group([64]);
    dispatch(
        &runtime,
        &executable.kernel("k").unwrap(),
        grid,
        &args![&out],
    );
    assert_eq!(out.to_vec(), [40; 64]);
}
