//! Arguments and grids.

use hsa_runtime::{Argument, Grid, args};

use crate::support::*;

#[test]
fn buffers_are_addressed_as_the_machine_model_wants() {
    for large in [false, true] {
        let (runtime, queue, fill) = set_up(large, FILL);
        let mut out = runtime.buffer::<u32>(8).unwrap();
        let statistics = queue.dispatch(&fill, 2, &args![&mut out, 1, 7]).unwrap();
        assert_eq!(statistics.wavefronts, 1);
        let dynamic = vec![out.at(5), 0_u32.into(), Argument::bytes([9, 0, 0, 0])];
        queue.dispatch(&fill, &[2][..], &dynamic).unwrap();
        queue.dispatch(&fill, 0, &args![&out, 0, 1]).unwrap();
        assert_eq!(out.to_vec(), [0, 7, 7, 0, 0, 9, 9, 0]);
    }
}

#[test]
fn group_memory_arguments_follow_the_static_and_dynamic_parts() {
    let (runtime, queue, kernel) = set_up(
        true,
        "prog kernel &k(kernarg_u64 %out, kernarg_u32 %a, kernarg_u32 %b) {
            ld_kernarg_u64 $d0, [%out]; ld_kernarg_u32 $s0, [%a]; ld_kernarg_u32 $s1, [%b];
            st_global_u32 $s0, [$d0]; st_global_u32 $s1, [$d0 + 4]; ret;
        };",
    );
    let out = runtime.buffer::<u32>(2).unwrap();
    let arguments = args![&out, Argument::group_memory(20), Argument::group_memory(4)];
    let launch = kernel
        .prepare(Grid::new([1]).with_dynamic_group_bytes(3), &arguments)
        .unwrap();
    assert_eq!(launch.packet().group_segment_size, 52);
    queue.launch(launch).unwrap().wait().unwrap();
    assert_eq!(out.to_vec(), [16, 48]);
}

#[test]
fn wrong_arguments_are_named() {
    let (runtime, queue, fill) = set_up(true, FILL);
    assert_eq!(fill.to_string(), "&fill(u64 %out, u32 %first, u32 %value)");
    let out = runtime.buffer::<u32>(1).unwrap();
    let foreign = start(&[]).buffer::<u32>(1).unwrap();
    let cases: [(&[Argument], &str); 6] = [
        (
            &args![&out],
            "&fill takes 3 arguments (u64 %out, u32 %first, u32 %value), but was given 1",
        ),
        (
            &args![&out, 0, 1.0_f32],
            "u32 %value as argument 3, but was given a number of type f32",
        ),
        (
            &args![&out, 0_u64, 1],
            "u32 %first as argument 2, but was given a number of type u64",
        ),
        (
            &args![&out, &out, 1],
            "given a buffer, whose address is a u64",
        ),
        (&args![&out, 0, Argument::bytes([1; 3])], "given 3 bytes"),
        (
            &args![&foreign, 0, 1],
            "the buffer for %out belongs to another runtime",
        ),
    ];
    for (arguments, expected) in cases {
        assert_refused(queue.dispatch(&fill, 1, arguments), expected);
    }
    let other_queue = start(&[]).agent().queue().unwrap();
    let result = other_queue.dispatch(&fill, 1, &args![&out, 0, 1]);
    assert_refused(result, "kernel &fill belongs to another runtime");
}

#[test]
fn impossible_grids_are_named() {
    let (_runtime, queue, kernel) = set_up(true, "prog kernel &k() { ret; };");
    let line = Grid::new([8]);
    let cases = [
        (Grid::new([]), "1 to 3 dimensions, not 0"),
        (Grid::new([1; 4]), "1 to 3 dimensions, not 4"),
        (Grid::new([u32::MAX; 3]), "2^64 work-items or more"),
        (
            line.with_group([4, 4]),
            "the work-group has 2 dimensions, but the grid has only 1",
        ),
        (line.with_group([0]), "1 to 1024 work-items, not 0 x 1 x 1"),
        (
            line.with_group([65_552]),
            "1 to 1024 work-items, not 65552 x 1 x 1",
        ),
        (Grid::new([8, 8]).with_group([64, 32]), "not 64 x 32 x 1"),
        (
            line.with_dynamic_group_bytes(u32::MAX),
            "bytes of group memory, not 4294967295",
        ),
    ];
    for (grid, expected) in cases {
        assert_refused(queue.dispatch(&kernel, grid, &[]), expected);
    }
    queue
        .dispatch(&kernel, line.with_group([1024, 1]), &[])
        .unwrap();
}

#[test]
fn the_default_work_group_is_rows_of_whole_wavefronts() {
    assert_eq!(Grid::new([5]).group_size(), [256, 1, 1]);
    assert_eq!(Grid::new([512, 512]).group_size(), [16, 16, 1]);
    assert_eq!(Grid::new([512, 3, 2]).group_size(), [32, 3, 2]);
}
