//! Checks, limits and profiles reach an unmodified program through its environment.

use crate::WORKSHOP;

/// The exit status, standard output and standard error of a scenario.
fn run(name: &str, variable: (&str, &str)) -> (Option<i32>, String, String) {
    let mut command = WORKSHOP.scenario("scenarios", name, 0);
    let output = command.envs([variable]).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code(), stdout, stderr)
}

#[test]
fn findings_set_the_exit_status() {
    let cases = [
        (
            "overrun_of_a_registered_array",
            "writes 8 bytes at offset 24 of",
            "done",
        ),
        ("use_after_free", "use after free in kernel &poke", ""),
        (
            "dispatch_with_no_release",
            "missing release fence in kernel &poke",
            "",
        ),
    ];
    for (name, words, printed) in cases {
        let (status, stdout, stderr) = run(name, ("NYUZI_HSA_CHECK", "1"));
        assert_eq!((status, &*stdout), (Some(1), printed), "{stderr}");
        assert!(
            stderr.contains(words) && stderr.ends_with("found 1 problem\n"),
            "{stderr}"
        );
    }
}

#[test]
fn correct_programs_get_none() {
    let names = [
        "linked_lists_cross_mappings_4_gib_apart",
        "memory_is_copied_between_any_kinds",
        "group_memory_is_static_and_dynamic",
        "kernels_change_signals",
    ];
    for name in names {
        let (status, _, stderr) = run(name, ("NYUZI_HSA_CHECK", "1"));
        assert_eq!((status, &*stderr), (Some(0), ""), "{name}");
    }
}

#[test]
fn a_time_limit_names_the_signal_that_a_packet_waits_for() {
    let (status, _, stderr) = run(
        "barrier_on_a_forgotten_signal",
        ("NYUZI_HSA_TIMEOUT", "0.1"),
    );
    assert_eq!(status, Some(3), "{stderr}");
    for words in [
        "packet 0 waits for all its signals to be 0",
        " is 5\n",
        "1 more behind it",
    ] {
        assert!(stderr.contains(words), "{stderr}");
    }
}

#[test]
fn a_report_is_written_at_exit() {
    let (status, ..) = run(
        "overrun_of_a_registered_array",
        ("NYUZI_HSA_REPORT", "report.html"),
    );
    let page = std::fs::read_to_string(WORKSHOP.path("report.html")).unwrap();
    assert_eq!(status, Some(0));
    assert!(
        page.contains("2 dispatches on nyuzi0") && page.contains("st_"),
        "{page}"
    );
}

#[test]
fn checks_work_in_a_forked_child_and_on_joined_code_objects() {
    for name in [
        "a_forked_child_gets_errors_or_a_new_runtime",
        "a_kernel_calls_the_indirect_functions_of_all_code_objects",
        "default_code_takes_the_rounding_of_its_executable",
    ] {
        let (status, _, stderr) = run(name, ("NYUZI_HSA_CHECK", "bounds"));
        assert_eq!(status, Some(0), "{name}: {stderr}");
    }
}
