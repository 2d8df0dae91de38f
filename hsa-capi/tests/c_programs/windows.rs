//! The SMMU's windows, as C programs meet them.

use std::sync::LazyLock;

use crate::workshop::{Workshop, output_of};

static WORKSHOP: LazyLock<Workshop> = LazyLock::new(|| {
    let workshop = Workshop::new("c-windows");
    let library = workshop.path("lib/libhsa-runtime64.so");
    workshop.build_scenarios("windows", &["windows.c"], &library);
    workshop
});

/// Runs a scenario, of which each line on standard error must tell of unmapped memory.
fn run(name: &str, count: u64, mode: &str) {
    let mut command = WORKSHOP.scenario("windows", name, count);
    let (_, errors) = output_of(command.env("NYUZI_HSA_MODE", mode));
    assert!(
        errors.lines().all(|line| line.contains("unmapped memory")),
        "{errors}"
    );
}

macro_rules! scenarios {
    ($($name:ident;)*) => {$(
        #[test]
        fn $name() {
            run(stringify!($name), 0, "fast");
            run(stringify!($name), 0, "timed");
        }
    )*};
}

scenarios! {
    an_access_may_cross_from_one_window_into_the_next;
    freeing_a_block_under_a_kernel_fails_the_kernel;
    a_mapping_of_4_gb_leaves_room_for_other_memory;
    a_guard_page_fails_the_dispatch;
    an_access_beyond_a_mapped_file_fails_the_dispatch;
    a_write_only_mapping_can_be_written;
    the_main_thread_may_have_left;
}

#[test]
fn a_sleeping_kernel_holds_only_its_own_windows() {
    run("a_sleeping_kernel_holds_only_its_own_windows", 4000, "fast");
    run("a_sleeping_kernel_holds_only_its_own_windows", 200, "timed");
}

/// These are more than Linux allows a process mappings.
#[test]
fn a_kernel_may_touch_very_many_blocks() {
    run("a_kernel_may_touch_very_many_blocks", 70_000, "fast");
    run("a_kernel_may_touch_very_many_blocks", 10_000, "timed");
}

/// Cycles tell whether a kernel has run its slow version, which looks up every access.
#[test]
fn kernels_take_no_more_cycles_in_a_mapping_of_4_gb() {
    let cycles = |mib| -> Vec<f64> {
        let mut command = WORKSHOP.scenario("windows", "work_in_a_mapping", mib);
        command.envs([("NYUZI_HSA_MODE", "timed"), ("RUST_LOG", "info")]);
        let (_, log) = output_of(&mut command);
        let reports = log.split(" took ").skip(1);
        reports
            .map(|it| it.split(' ').next().unwrap().parse().unwrap())
            .collect()
    };
    let [small, large] = [32, 4000].map(cycles);
    assert_eq!((small.len(), large.len()), (2, 2));
    for (small, large) in small.into_iter().zip(large) {
        assert!(large < 1.1 * small, "{large} against {small}");
    }
}
