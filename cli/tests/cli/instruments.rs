//! Checks, hang reports, traces and profiles.

use serde_json::Value;

use crate::Folder;

const SHIFT: &str = "module &m:1:0:$full:$large:$default;
prog kernel &shift(kernarg_u64 %words) {
    workitemabsid_u32 $s0, 0;
    cvt_u64_u32 $d0, $s0;
    ld_kernarg_u64 $d1, [%words];
    mad_u64 $d0, $d0, 4, $d1;
    st_global_u32 $s0, [$d0 + 4]; // </code><script>alert(1)</script>
    ret;
};";

/// The first wavefront waits for a word that is set only after the barrier, at which the second waits.
const STUCK: &str = "module &m:1:0:$full:$large:$default;
prog kernel &stuck(kernarg_u64 %flag) {
    ld_kernarg_u64 $d0, [%flag]; workitemabsid_u32 $s0, 0;
    cmp_ge_b1_u32 $c0, $s0, 16; cbr_b1 $c0, @meet;
@wait: atomic_ld_global_scacq_agent_b32 $s1, [$d0]; cmp_eq_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @wait;
@meet: barrier;
    atomicnoret_st_global_screl_agent_b32 [$d0], 1; ret;
};
prog kernel &endless(kernarg_u64 %flag) {
    ld_kernarg_u64 $d0, [%flag];
@again: atomic_add_global_rlx_agent_u32 $s0, [$d0], 2; cmp_ne_b1_u32 $c0, $s0, 1; cbr_b1 $c0, @again;
    ret;
};";

fn folder() -> Folder {
    Folder::new()
        .with("shift.hsail", SHIFT)
        .with("stuck.hsail", STUCK)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

#[test]
fn a_finding_sets_the_status_also_for_a_stored_code_object() {
    let folder = folder();
    folder.run("finalize shift.hsail -o shift.hsaco");
    for file in ["shift.hsail", "shift.hsaco"] {
        let (_, stderr) = folder.output(&format!("run {file} -g 20 -a zeros:u32 --check"), 1);
        assert_eq!(
            stderr,
            "check: out-of-bounds access in kernel &shift, line 7\n  \
             work-item (19, 0, 0) writes 4 bytes at offset 80 of %words (80 bytes)\n      \
             7 | st_global_u32 $s0, [$d0 + 4]; // </code><script>alert(1)</script>\n\
             error: the checks found 1 problem\n"
        );
    }
    folder.run("run shift.hsail -g 20 -a zeros:u32 --check=no-bounds");
    folder.run("run shift.hsail -g 20 -a zeros:u32:21 --check");
    folder.refuses(
        "run shift.hsail -g 1 -a zeros:u32 --check=bound",
        2,
        "`bound` is no check",
    );
    folder.refuses(
        "run shift.hsail -g 1 -a zeros:u32 --check --profile",
        1,
        "separate runs",
    );
}

#[test]
fn a_deadlock_explains_itself() {
    for mode in ["fast", "timed"] {
        let line = format!("run stuck.hsail -k stuck -g 32 -a zeros:u32 --mode {mode}");
        let parts = [
            "hang: nothing can move",
            "packet 0 runs kernel &stuck: 0 of 32 work-items have finished",
            "line 5, spinning until memory or a signal changes: the wavefront of (0, 0, 0)",
            "line 6, waiting at a barrier for the rest of the work-group: the wavefront of (16, 0, 0)",
        ];
        assert_has(&folder().output(&line, 1).1, &parts);
    }
}

#[test]
fn limits_stop_a_kernel_that_works_for_ever() {
    let limits = [
        ("--timeout 0.1", "the time limit of 100ms"),
        ("--max-instructions 1e5", "the limit of 100000 instructions"),
    ];
    for (option, cause) in limits {
        let line = format!("run stuck.hsail -k endless -g 1 -a zeros:u32 {option}");
        let stderr = folder().output(&line, 1).1;
        assert_has(
            &stderr,
            &[cause, "line 11, running", "error: kernel &endless failed"],
        );
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_says_what_is_running() {
    use std::io::{BufRead, BufReader, Read};
    use std::process::{Command, Stdio};

    let folder = folder();
    let mut command = folder.command("run stuck.hsail -k endless -g 1 -a zeros:u32 -v");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    let mut lines = stderr.by_ref().lines();
    lines
        .find(|line| line.as_ref().unwrap().contains("waiting for &endless"))
        .unwrap()
        .unwrap();
    let kill = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    let mut rest = String::new();
    stderr.read_to_string(&mut rest).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_has(&rest, &["interrupted", "packet 0 runs kernel &endless"]);
}

#[test]
fn the_trace_has_lines_masks_and_values() {
    let trace = |who: &str| {
        let line =
            format!("run shift.hsail -g 20 --group 16 -a zeros:u32:21 --trace-instructions {who}");
        folder().output(&line, 0).1
    };
    let of_group = trace("group=1");
    assert_has(
        &of_group,
        &[
            "(16, 0, 0) 000f     3  workitemabsid_u32 $s0, 0",
            "$s0 = 16 17 18 19\n",
        ],
    );
    assert!(!of_group.contains("ffff     3"), "{of_group}");
    assert_has(
        &trace("item=5"),
        &["(5, 0, 0) ffff     7  st_global_u32", "$d0 = 5\n"],
    );
}

#[test]
fn a_profile_changes_no_cycle_and_keeps_source_as_text() {
    let folder = folder();
    let line = "run shift.hsail -g 2000 -a zeros:u32:2001";
    let plain = folder.json(&format!("{line} --mode timed"));
    let profiled = folder.json(&format!("{line} --report r.html --trace t.json"));
    assert_eq!(plain["timing"], profiled["timing"]);

    let page = String::from_utf8(folder.read("r.html")).unwrap();
    assert_has(
        &page,
        &["&amp;shift", "&lt;script&gt;alert(1)", "store_v", "core 7"],
    );
    assert!(!page.contains("<script"));

    let timeline: Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    let count = |start: &str| {
        events
            .iter()
            .filter(|it| it["name"].as_str().unwrap().starts_with(start))
            .count()
    };
    assert_eq!(
        ["&shift (packet 0)", "acquire", "release"].map(count),
        [1, 1, 1]
    );
    assert_eq!(count("&shift (") - 1, plain["wavefronts"]);
    assert!(count("bus writes") > 1);
}

#[test]
fn the_lines_of_a_profile_add_up_to_the_threads_cycles() {
    let folder = folder();
    let line = "run shift.hsail -g 2000 -a zeros:u32:2001";
    let threads = &folder.json(&format!("{line} --mode timed"))["timing"]["thread_cycles"];
    let all: u64 = threads
        .as_object()
        .unwrap()
        .values()
        .filter_map(Value::as_u64)
        .sum();
    let working = all - threads["idle"].as_u64().unwrap();
    let text = folder.run(&format!("{line} --profile"));
    let rows = text
        .lines()
        .skip_while(|row| !row.starts_with(" line  share"))
        .skip(1);
    let of_lines = rows.filter(|row| row[..5].trim() != "" || row.ends_with("wavefronts)"));
    let cycles =
        of_lines.filter_map(|row| row.get(12..27)?.trim().replace(',', "").parse::<u64>().ok());
    // The rest is spent in the controller's idle loop.
    let sum: u64 = cycles.sum();
    assert!(
        sum <= working && sum > working * 8 / 10,
        "{sum} of {working}\n{text}"
    );
}

#[test]
fn the_verdict_tells_what_more_cores_would_do() {
    let verdicts = [
        ("vec-add", "Memory is the limit"),
        ("vec-add --size 16", "more cores will not help"),
        ("mat-mul --size 32,256,32 --set cores=1", "will help"),
    ];
    for (workload, verdict) in verdicts {
        assert_has(
            &Folder::new().run(&format!("bench {workload} --profile")),
            &[verdict],
        );
    }
}
