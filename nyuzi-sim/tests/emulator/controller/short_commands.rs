//! Commands that share a slice.

use axi::{Accelerator, ExecutionCommand, PAGE_BYTES, Permissions, Report, Tag, register};
use fastrand::Rng;

use super::rig::Rig;

const WORDS: usize = 3 * PAGE_BYTES as usize / 4;

/// Each wavefront adds to its argument what tells the command from others, times `factor`.
fn signing(factor: u32) -> String {
    format!(
        "load_32 s1, PACKET_ID(s20); load_32 s2, COMPLETION_SIGNAL(s20); add_i s1, s1, s2
         load_32 s2, GRID_SIZE(s20); add_i s1, s1, s2; mull_i s1, s1, {factor}
         load_32 s2, (s21); add_i s2, s2, s1; store_32 s2, (s21)"
    )
}

/// The reports by tag, with `at_once` commands held at a time, and the data that they leave.
fn run(rig: &mut Rig, commands: &[ExecutionCommand], at_once: usize) -> (Vec<Report>, Vec<u32>) {
    let mut reports = vec![Report::default(); commands.len()];
    let tagged: Vec<_> = (0..).map(Tag).zip(commands).collect();
    for batch in tagged.chunks(at_once) {
        for &(tag, command) in batch {
            command.send(tag, &mut rig.nyuzi);
        }
        for _ in batch {
            let (tag, report) = rig.wait();
            reports[tag.0 as usize] = report;
        }
    }
    (reports, rig.take_words(WORDS))
}

#[test]
fn commands_do_the_same_together_as_alone() {
    let mut rig = Rig::new(1);
    let faulty = "load_32 s1, PACKET_ID(s20); and s1, s1, 1; bz s1, next; store_32 s1, (s1)";
    let kernels = [&signing(3), &signing(5), faulty].map(|body| rig.load(body));
    let last_page = rig.smmu.allocate(1, Permissions::READ_WRITE).unwrap();
    let page = u64::from(PAGE_BYTES);
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let mut command = rig.command(&kernels[0], [1; 3], [16, 1, 1]);
        let mut vary = || {
            match rng.u8(..12) {
                0 => command.kernel = kernels[rng.usize(..3)].host_address(),
                1 => command.grid_size[0] = rng.u32(1..100),
                2 => command.group_size[0] = rng.u32(1..40),
                _ => {}
            }
            command.kernarg = match rng.u8(..12) {
                0 => 0,
                1 => last_page.host_address(),
                // The argument's end is then in no memory.
                2 => last_page.host_address() + page - 2,
                3..6 => rig.data.host_address() + 4 * rng.u64(..WORDS as u64),
                _ => rig.data.host_address() + 4 * rng.u64(..16),
            };
            command.packet_id = rng.u64(..);
            command.completion_signal = rng.u64(..);
            command
        };
        let commands = [(); 16].map(|()| vary());
        assert_eq!(run(&mut rig, &commands, 16), run(&mut rig, &commands, 1));
    }
}

#[test]
fn a_command_that_shares_a_slice_has_context_ids_of_its_own() {
    let mut rig = Rig::new(1);
    let kernel = rig.load("load_32 s1, CONTEXT_ID(s20); store_32 s1, (s21)");
    let commands = [0, 4].map(|offset| {
        let mut command = rig.command(&kernel, [1; 3], [1; 3]);
        command.kernarg += offset;
        command
    });
    let (_, ids) = run(&mut rig, &commands, 2);
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_finished_command_does_not_wait_long_for_later_ones() {
    let mut rig = Rig::new(1);
    let kernel = rig.load("li s1, 3000; 2: sub_i s1, s1, 1; bnz s1, 2b");
    for tag in 0..2 {
        (rig.command(&kernel, [1; 3], [1; 3])).send(Tag(tag), &mut rig.nyuzi);
    }
    rig.nyuzi.advance();
    let done = [(); 2].map(|()| rig.nyuzi.read(register::DONE));
    assert_eq!(done, [0, register::NONE_DONE]);
}
