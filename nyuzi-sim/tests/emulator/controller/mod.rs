//! The controller, with kernels written in assembly.

mod compiled;
mod rig;
mod short_commands;

use axi::{Accelerator, Address, Fault, FaultKind, Outcome, Report, Tag, register};
use rig::Rig;

/// Adds `s2` to the word at `s3`, atomically.
const ATOMIC_ADD: &str = "8: load_sync s4, (s3); add_i s4, s4, s2; store_sync s4, (s3); bz s4, 8b";

fn failure(report: Report) -> Fault {
    match report.outcome {
        Outcome::Failed(fault) => fault,
        outcome => panic!("{outcome:?}"),
    }
}

/// Each work-item works out its absolute id, and adds 4 plus its wavefront's shape to its own word.
const MARK: &str = "
    load_32 s1, FLAT_ID(s20); add_i v0, v31, s1
    load_32 s1, ROW_RECIPROCAL(s20); mull_i v1, v0, s1; shr v1, v1, 21
    load_32 s1, CURRENT_GROUP_SIZE(s20); mull_i v3, v1, s1; sub_i v0, v0, v3
    load_32 s1, ROW_RECIPROCAL+4(s20); mull_i v2, v1, s1; shr v2, v2, 21
    load_32 s1, CURRENT_GROUP_SIZE+4(s20); mull_i v3, v2, s1; sub_i v1, v1, v3
    .macro absolute ids, axis
        load_32 s1, ABSOLUTE_ID+\\axis(s20); load_32 s2, LOCAL_ID+\\axis(s20)
        sub_i s1, s1, s2; add_i \\ids, \\ids, s1
    .endm
    absolute v0, 0; absolute v1, 4; absolute v2, 8
    load_32 s1, GRID_SIZE+4(s20); mull_i v2, v2, s1; add_i v2, v2, v1
    load_32 s1, GRID_SIZE(s20); mull_i v2, v2, s1; add_i v2, v2, v0
    shl v2, v2, 2; add_i v2, v2, s21; load_gath_mask v0, s0, (v2)
    add_i v0, v0, s23; add_i v0, v0, 4; store_scat_mask v0, s0, (v2)";

/// What [`MARK`] must leave, and how many wavefronts there are.
fn marks(grid: [u32; 3], group: [u32; 3]) -> (Vec<u32>, u64) {
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    for index in 0..grid.iter().product() {
        let id = [
            index % grid[0],
            index / grid[0] % grid[1],
            index / grid[0] / grid[1],
        ];
        groups
            .entry([0, 1, 2].map(|axis| id[axis] / group[axis]))
            .or_default()
            .push((index, id));
    }
    let mut marks = vec![0; grid.iter().product::<u32>() as usize + 16];
    let mut wavefronts = 0;
    for wavefront in groups.values().flat_map(|items| items.chunks(16)) {
        let [x, row @ ..] = wavefront[0].1;
        let shape = if wavefront.iter().all(|(_, id)| id[1..] == row) {
            u32::from(!(x | (x % group[0])).is_multiple_of(16))
        } else {
            2
        };
        wavefront
            .iter()
            .for_each(|&(index, _)| marks[index as usize] = 4 + shape);
        wavefronts += 1;
    }
    (marks, wavefronts)
}

#[test]
fn every_work_item_runs_once_at_the_entry_for_its_shape() {
    let mut random = fastrand::Rng::with_seed(1);
    for host_threads in [1, 3] {
        let mut rig = Rig::new(host_threads);
        let kernel = rig.load(MARK);
        for _ in 0..60 {
            let grid = [300, 12, 5].map(|limit| random.u32(1..=limit));
            let group = *random
                .choice(&[[1024, 1, 1], [64, 4, 4], [7, 9, 9], [2, 2, 1]])
                .unwrap();
            let group = group.map(|limit| random.u32(1..=limit));
            let report = rig.submit(&rig.command(&kernel, grid, group));
            let (expected, wavefronts) = marks(grid, group);
            assert_eq!(
                (report.outcome, report.statistics.wavefronts),
                (Outcome::Completed, wavefronts)
            );
            assert!(
                rig.take_words(expected.len()) == expected,
                "{grid:?} in groups of {group:?}"
            );
        }
    }
}

#[test]
fn lanes_are_counted_by_wavefront_and_by_mask() {
    let body = "add_i v0, v0, 1; move s1, 7; add_i_mask v0, s1, v0, 1; cmpeq_i s1, v0, 0";
    let statistics = Rig::new(1).run(body, 21, 32).statistics;
    // The entry loads one vector, for the first wavefront.
    assert_eq!(statistics.vector_instructions, 1 + 2 * 3);
    assert_eq!(statistics.enabled_lanes, 16 + (2 * 16 + 3) + (2 * 5 + 3));
    assert_eq!(statistics.instructions, 6 + 2 * 7 + 5);
}

#[test]
fn atomics_hold_across_host_threads() {
    let mut rig = Rig::new(4);
    rig.run(
        &format!("move s2, 1; move s3, s21; {ATOMIC_ADD}"),
        200_000,
        1,
    );
    assert_eq!(rig.take_words(1), [200_000]);
}

#[test]
fn a_barrier_waits_for_all_unfinished_wavefronts_of_its_group() {
    // All but the second wavefront of a group count themselves and keep their id on their stack.
    let body = format!(
        "load_32 s1, FLAT_ID(s20); bnz s1, 2f; load_32 s3, GROUP_SEGMENT(s20); store_32 s1, (s3)
         2: cmpeq_i s1, s1, 16; bnz s1, next; park BARRIER
         load_32 sp, STACK_TOP(s20); load_32 s1, ABSOLUTE_ID(s20); store_32 s1, -4(sp)
         move s2, 1; load_32 s3, GROUP_SEGMENT(s20); {ATOMIC_ADD}; park BARRIER
         load_32 sp, STACK_TOP(s20); load_32 s1, -4(sp); shr s1, s1, 2; add_i s1, s1, s21
         load_32 s3, GROUP_SEGMENT(s20); load_32 s3, (s3); store_32 s3, (s1)"
    );
    for (host_threads, wavefronts) in [(1, 1), (1, 64), (3, 5), (3, 64)] {
        let mut rig = Rig::new(host_threads);
        let report = rig.run(&body, 50 * 16 * wavefronts, 16 * wavefronts);
        assert_eq!(report.outcome, Outcome::Completed);
        let expected = |index| {
            if index % wavefronts == 1 {
                0
            } else {
                (wavefronts - 1).max(1)
            }
        };
        let expected: Vec<u32> = (0..50 * wavefronts).map(expected).collect();
        assert_eq!(rig.take_words(expected.len()), expected);
    }
}

/// Each wavefront counts itself, and then does `waiting` until the count is `total`.
fn rendezvous(total: u32, waiting: &str) -> String {
    format!(
        "move s2, 1; move s3, s21; {ATOMIC_ADD}
         2: load_32 s1, (s21); cmpge_u s1, s1, {total}; bnz s1, next; {waiting}; b 2b"
    )
}

const POLITELY: &str = "load_32 s1, OTHERS_WAITING(s20); bz s1, 2b; park YIELD";

#[test]
fn wavefronts_can_wait_for_each_other_up_to_the_bound() {
    for host_threads in [1, 2] {
        for (groups, items, waiting) in [
            (64, 1, POLITELY),
            (32, 1024, POLITELY),
            (3, 32, "park BARRIER"),
            (2, 32, "nop"),
        ] {
            let mut rig = Rig::new(host_threads);
            let total = groups * u32::div_ceil(items, 16);
            let report = rig.run(&rendezvous(total, waiting), groups * items, items);
            assert_eq!(
                (report.outcome, rig.take_words(1)),
                (Outcome::Completed, vec![total])
            );
        }
    }
}

#[test]
fn living_contexts_have_ids_and_staggered_stacks_of_their_own() {
    let record = "load_32 s1, GROUP_ID(s20); shl s1, s1, 4; add_i s1, s1, s21
        load_32 s2, CONTEXT_ID(s20); store_32 s2, 16(s1); load_32 s2, CONTEXT_LIMIT(s20); store_32 s2, 20(s1)
        load_32 s2, STACK_LIMIT(s20); store_32 s2, 24(s1); load_32 s2, STACK_TOP(s20); store_32 s2, 28(s1)";
    let mut rig = Rig::new(1);
    let kernel = rig.load(&format!("{record}; {}", rendezvous(16, POLITELY)));
    let mut command = rig.command(&kernel, [16, 1, 1], [1; 3]);
    command.private_bytes = 1024;
    rig.submit(&command);
    let words = rig.take_words(4 * 17);
    let contexts = words[4..].as_chunks().0;
    for (index, &[id, limit, bottom, top]) in contexts.iter().enumerate() {
        assert!(id < limit && bottom % 256 == 0 && top - bottom == 256 + 16 * 1024);
        for &[other_id, _, other_bottom, _] in &contexts[..index] {
            assert!(id != other_id && bottom % 4096 != other_bottom % 4096);
            assert!(bottom.abs_diff(other_bottom) >= top - bottom + 4096);
        }
    }
}

#[test]
fn commands_alternate_and_can_be_cancelled() {
    let mut rig = Rig::new(2);
    let endless = rig.load("2: b 2b");
    let meeting = rig.load(&rendezvous(2, POLITELY));
    let empty = rig.load("");
    rig.command(&endless, [1 << 20, 1, 1], [64, 1, 1])
        .send(Tag(0), &mut rig.nyuzi);
    rig.command(&empty, [u32::MAX; 3], [1; 3])
        .send(Tag(1), &mut rig.nyuzi);
    for tag in [2, 3] {
        rig.command(&meeting, [1; 3], [1; 3])
            .send(Tag(tag), &mut rig.nyuzi);
    }
    assert_eq!([rig.wait().0, rig.wait().0], [Tag(3), Tag(2)]);
    assert!(rig.nyuzi.progress(Tag(1)) > 0);
    for tag in [0, 1] {
        rig.nyuzi.write(register::CANCEL, tag);
        let (done, report) = rig.wait();
        assert_eq!((done, report.outcome), (Tag(tag), Outcome::Cancelled));
    }
    assert!(!rig.nyuzi.interrupt());
}

#[test]
fn a_kernel_may_be_replaced_at_the_same_address() {
    let mut rig = Rig::new(1);
    let seen = [5, 6].map(|value| {
        rig.run(
            &format!("move s1, {value}; store_32 s1, (s21); store_32 s22, 4(s21)"),
            1,
            1,
        );
        rig.take_words(2)
    });
    assert_eq!((seen[0][0], seen[1][0], seen[0][1]), (5, 6, seen[1][1]));
}

#[test]
fn lookups_give_device_addresses_and_windows() {
    let body = "load_32 s1, (s21); store_32 s1, HOST_ADDRESS(s20)
        load_32 s1, 4(s21); store_32 s1, HOST_ADDRESS+4(s20)
        load_32 s1, TRY_TRANSLATE(s20); store_32 s1, (s21)
        load_32 s1, WINDOW_START(s20); store_32 s1, 4(s21)
        load_32 s1, WINDOW_BYTES(s20); store_32 s1, 8(s21); load_32 s1, TRANSLATE(s20)";
    let mut rig = Rig::new(1);
    let host = rig.data.host_address();
    let device = rig.data.device_address();
    let mut look_up = |address: u64| {
        rig.data.write(0, &address.to_le_bytes());
        (rig.run(body, 1, 1), rig.take_words(3))
    };
    assert_eq!(look_up(host + 5).1, [device + 5, device, 1 << 20]);
    let group_aperture = u64::from(nyuzi_isa::convention::GROUP_APERTURE) << 32;
    assert_eq!(look_up(group_aperture + 0x1234).1[0], 0x1234);
    let (report, words) = look_up(8);
    assert_eq!(
        (failure(report).address, words[0]),
        (Some(Address::Host(8)), 0)
    );
}

#[test]
fn a_fault_names_its_work_item_and_harms_no_later_dispatch() {
    let mut rig = Rig::new(2);
    let end = rig.data.device_address() + rig.data.bytes() as u32;
    let in_wavefront_48 = "load_32 s1, ABSOLUTE_ID(s20); cmpeq_i s1, s1, 48; bz s1, next";
    let mut fail = |body: &str| {
        let fault = failure(rig.run(
            &format!("{in_wavefront_48}; li s3, {end} - 20; {body}"),
            100,
            32,
        ));
        assert_eq!(rig.run("", 100, 32).outcome, Outcome::Completed);
        (
            fault.cause,
            fault.work_item.unwrap()[0],
            fault.address,
            fault.line,
        )
    };
    let at = |address| Some(Address::Device(address));
    assert_eq!(
        fail("shl v0, v31, 2; add_i v0, v0, s3; load_gath v0, (v0)"),
        ("load from unmapped memory".into(), 53, at(end), None)
    );
    assert_eq!(
        fail("move s2, 0x183; site: store_v_mask v0, s2, 20(s3)"),
        ("store to unmapped memory".into(), 55, at(end + 8), Some(42))
    );
    assert_eq!(
        fail("move s2, 8; site: syscall 2"),
        ("stack overflow".into(), 51, None, Some(42))
    );
    assert_eq!(fail("syscall 1").0, "debug trap");
    assert_eq!(fail("store_32 s0, (s22)").0, "store to read-only memory");
    assert_eq!(
        fail("store_32 s0, KERNARG(s20)").0,
        "store to unmapped memory"
    );
    assert_eq!(fail("b s21").0, "jump to memory that is not executable");
    assert_eq!(
        fail("add_i s1, s20, 0x800; b s1").0,
        "instruction fetch from unmapped memory"
    );
}

#[test]
fn bad_commands_are_refused() {
    let mut rig = Rig::new(1);
    let kernel = rig.load("");
    let good = rig.command(&kernel, [1; 3], [1; 3]);
    let mut refusal = |spoil: fn(&mut axi::ExecutionCommand)| {
        let mut command = good;
        spoil(&mut command);
        failure(rig.submit(&command)).kind
    };
    assert_eq!(
        refusal(|command| command.kernel = 0),
        FaultKind::InvalidKernel
    );
    assert_eq!(
        refusal(|command| command.kernel += 4),
        FaultKind::InvalidKernel
    );
    assert_eq!(
        refusal(|command| command.kernarg = 0),
        FaultKind::InvalidArguments
    );
    assert_eq!(
        refusal(|command| command.kernarg += (1 << 20) - 2),
        FaultKind::InvalidArguments
    );
    assert_eq!(
        refusal(|command| command.group_size = [0, 1, 1]),
        FaultKind::InvalidArguments
    );
    assert_eq!(
        refusal(|command| command.group_size = [1 << 16; 3]),
        FaultKind::InvalidArguments
    );
    assert_eq!(
        refusal(|command| command.private_bytes = u32::MAX),
        FaultKind::InvalidArguments
    );
    kernel.write(20, &0xffff_0000u32.to_le_bytes());
    assert_eq!(refusal(|_| ()), FaultKind::OutOfResources);
}
