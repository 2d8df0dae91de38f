//! C programs on the installed library. They are built with `cc`, which Rust links with anyway.

mod instruments;
mod interface;
mod windows;
mod workshop;

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use workshop::{Workshop, output_of};

static WORKSHOP: LazyLock<Workshop> = LazyLock::new(|| {
    let workshop = Workshop::new("c-tests");
    let library = workshop.path("lib/libhsa-runtime64.so");
    workshop.build_scenarios(
        "scenarios",
        &[
            "code.c",
            "faulty.c",
            "images.c",
            "pointers.c",
            "process.c",
            "queues.c",
            "specification.c",
        ],
        &library,
    );
    let default = hsa_runtime::Platform::default().to_toml();
    fs::write(
        workshop.path("two.toml"),
        default.replace("count = 1", "count = 2"),
    )
    .unwrap();
    workshop
});

/// Runs a scenario with two agents, and returns what it wrote to standard error.
fn run(name: &str, count: u64, mode: &str) -> String {
    let mut command: Command = WORKSHOP.scenario("scenarios", name, count);
    command
        .env("NYUZI_HSA_PLATFORM", "two.toml")
        .env("NYUZI_HSA_MODE", mode);
    output_of(&mut command).1
}

/// A test for each scenario, with all that it must complain of.
macro_rules! scenarios {
    ($($name:ident $(: $($complaint:literal),+)?;)*) => {$(
        #[test]
        fn $name() {
            for mode in ["fast", "timed"] {
                check_complaints(&run(stringify!($name), 0, mode), &[$($($complaint),+)?]);
            }
        }
    )*};
}

fn check_complaints(errors: &str, expected: &[&str]) {
    assert_eq!(errors.is_empty(), expected.is_empty(), "{errors}");
    for complaint in expected {
        assert!(errors.contains(complaint), "no `{complaint}` in:\n{errors}");
    }
}

scenarios! {
    linked_lists_cross_mappings_4_gib_apart;
    arguments_may_overlap;
    a_difference_leads_to_another_mapping;
    bad_stores_stop_only_their_queue: "nyuzi-hsa: the queue stopped at packet", "address 0x0,";
    memory_may_change_between_dispatches: "unmapped";
    the_heap_may_grow_and_shrink: "unmapped";
    a_running_kernel_keeps_its_windows;
    a_mapping_may_be_larger_than_the_device;
    windows_are_recycled;
    memory_is_copied_between_any_kinds;

    only_the_barrier_bit_waits_for_earlier_packets;
    a_full_queue_drains;
    barriers_wait_across_agents;
    kernels_change_signals;
    work_items_wait_for_signals_of_their_own;
    group_memory_is_static_and_dynamic;
    a_kernel_calls_the_host_through_a_soft_queue;
    a_signal_group_tells_which_signal_is_ready;
    an_error_callback_may_use_the_runtime: "the kernel object is null";
    a_program_may_exit_while_a_kernel_runs;
    shutting_down_stops_kernels_and_outdates_handles: "not the handle of a living signal";

    modules_code_objects_and_the_host_are_linked: "&total is declared, but not defined";
    finalizing_fails_with_a_reason: "&twice", "not BRIG", "&use has maxflatworkgroupsize";

    the_tables_have_the_image_functions;
    kernels_use_images_in_any_memory;
    regions_are_imported_cleared_copied_and_exported: "do not fit", "cannot be copied";
    impossible_images_get_their_statuses: "no multiple of 4";
    a_kernel_fails_on_an_image_that_it_may_not_use: "use of an image", "unmapped";

    a_kernel_calls_the_indirect_functions_of_all_code_objects;
    default_code_takes_the_rounding_of_its_executable: "&zero has the default rounding $zero";
    validation_finds_what_does_not_fit: "differ in length", "rounding $near", "differ in alignment";
    the_cpu_is_the_last_agent_and_has_only_global_regions: "only soft queues", "runs no kernels";
    attributes_fill_what_existing_programs_provide;

    the_floating_point_state_is_the_programs_own;
    posix_signals_go_to_the_programs_threads;
    a_threads_destructors_may_use_the_runtime;
    a_pulse_ends_a_wait;
    a_forked_child_gets_errors_or_a_new_runtime: "call hsa_init again", "the queue belongs to the parent";
}

#[test]
fn packets_of_many_producers_each_run_once() {
    assert_eq!(
        run("packets_of_many_producers_each_run_once", 4000, "fast"),
        ""
    );
}

#[test]
fn cycles_do_not_grow_memory() {
    let mut command = WORKSHOP.scenario("scenarios", "cycles_do_not_grow_memory", 500);
    // The translator builds its tables once, which must not fall into the measured cycles.
    command.env("NYUZI_HSA_TRANSLATE", "eager");
    check_complaints(&output_of(&mut command).1, &[]);
}

#[test]
fn in_timed_mode_the_log_tells_each_packets_cycles() {
    let mut command = WORKSHOP.scenario("scenarios", "arguments_may_overlap", 0);
    command.envs([("NYUZI_HSA_MODE", "timed"), ("RUST_LOG", "info")]);
    check_complaints(&output_of(&mut command).1, &["packet 0 took", " cycles, "]);
}
