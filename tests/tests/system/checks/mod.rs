//! The checker reports what is wrong with a kernel, and nothing else.

mod fences;
mod kernels;

use hsa_runtime::{Check, Checks, Finding, Grid, Instruments, Kernel, Mode, Runtime, args};

/// Each buffer has this many words, and the grid as many work-items, in two groups.
const ITEMS: u32 = 64;
/// Lines before a body's first.
const PROLOGUE_LINES: u32 = 7;

fn start(checks: Checks, mode: Mode) -> Runtime {
    let mut instruments = Instruments::default();
    instruments.checks = checks;
    let builder = Runtime::builder().platform(Default::default());
    builder.mode(mode).instruments(instruments).start().unwrap()
}

/// In `body`, `$d0` and `$d1` are the buffers `%a` and `%b`, and `$d2` and `$d3` the work-item's words
/// in them. `$s0` is its id, `$s1` its id in its group, and `$s2` four times that. `$c0` holds in
/// the first work-item of a group.
fn compile(runtime: &Runtime, body: &str) -> Kernel {
    let text = format!(
        "module &m:1:0:$full:$large:$default;
        global_u32 &table[8]; prog kernel &k(kernarg_u64 %a, kernarg_u64 %b) {{
        group_u32 %tile[32]; group_u32 %spare[4]; private_u32 %own[4]; fbarrier %fence;
        ld_kernarg_u64 $d0, [%a]; ld_kernarg_u64 $d1, [%b]; workitemabsid_u32 $s0, 0;
        workitemid_u32 $s1, 0; shl_u32 $s2, $s1, 2; cvt_u64_u32 $d4, $s0;
        mad_u64 $d2, $d4, 4, $d0; mad_u64 $d3, $d4, 4, $d1;
        cmp_eq_b1_u32 $c0, $s1, 0;
        {body}
        @end: ret; }};"
    );
    let executable = runtime.agent().compile("k.hsail", text).unwrap();
    executable.kernel("k").unwrap()
}

fn grid() -> Grid {
    Grid::new([ITEMS]).with_group([ITEMS / 2])
}

fn findings_of(body: &str, checks: Checks, mode: Mode) -> Vec<Finding> {
    let runtime = start(checks, mode);
    let [a, b] = [(); 2].map(|()| runtime.buffer::<u32>(ITEMS as usize).unwrap());
    let queue = runtime.agent().queue().unwrap();
    // Some of the kernels also fault.
    let outcome = queue.dispatch(&compile(&runtime, body), grid(), &args![&a, &b]);
    assert!(
        outcome.is_ok() || !runtime.findings().is_empty(),
        "{outcome:?}\n{body}"
    );
    runtime.findings()
}

#[test]
fn each_faulty_kernel_gets_its_report() {
    for &(kind, line, buffer, words, body) in kernels::FAULTY {
        let findings = findings_of(body, Checks::ALL, Mode::Fast);
        let [finding] = &findings[..] else {
            panic!("{body}\n{findings:#?}");
        };
        let found = (
            finding.kind,
            &*finding.kernel,
            finding.buffer.as_deref().unwrap_or(""),
        );
        assert_eq!(found, (kind, "&k", buffer), "{body}\n{finding}");
        let mut places = finding.other.iter().chain([&finding.place]);
        assert!(
            places.any(|it| it.line == PROLOGUE_LINES + line),
            "{body}\n{finding}"
        );
        assert!(finding.to_string().contains(words), "{body}\n{finding}");
        if kind == Check::Race {
            assert_ne!(
                finding.other.unwrap().work_item,
                finding.place.work_item,
                "{body}"
            );
        }
    }
}

#[test]
fn correct_kernels_get_none() {
    for body in kernels::CORRECT {
        for mode in [Mode::Fast, Mode::Timed] {
            assert_eq!(findings_of(body, Checks::ALL, mode), [], "{body}");
        }
    }
}

#[test]
fn no_workload_gets_one() {
    let runtime = start(Checks::ALL, Mode::Fast);
    for name in [
        "vec-add",
        "mat-mul",
        "gauss-3x3",
        "gauss-5x5",
        "diff-of-gauss",
    ] {
        let workload = workloads::named(name).unwrap().with_size(&[70, 9, 11]);
        workload.run(&runtime).unwrap();
    }
    assert_eq!(runtime.findings(), []);
}

#[test]
fn repeats_are_folded_and_kinds_can_be_turned_off() {
    let body = "st_global_u32 $s0, [$d0]; st_global_u32 1, [$d3 + 8];";
    for mode in [Mode::Fast, Mode::Timed] {
        let findings = findings_of(body, Checks::ALL, mode);
        let counts = Vec::from_iter(findings.iter().map(|it| (it.kind, it.count)));
        assert_eq!(counts, [(Check::Race, 63), (Check::Bounds, 2)]);
    }
    let findings = findings_of(body, Checks::ALL.without(Check::Race), Mode::Fast);
    assert_eq!(
        Vec::from_iter(findings.iter().map(|it| it.kind)),
        [Check::Bounds]
    );
}

#[test]
fn a_freed_buffer_is_told_from_the_one_allocated_after_it() {
    for (access, verb) in [
        ("ld_global_u32 $s3, [$d5];", "reads"),
        ("st_global_u32 1, [$d5];", "writes"),
    ] {
        let runtime = start(Checks::ALL, Mode::Fast);
        let freed = runtime.buffer::<u32>(4).unwrap().host_address();
        let holder = runtime.buffer_from(&[freed]).unwrap();
        let kernel = compile(&runtime, &format!("ld_global_u64 $d5, [$d0]; {access}"));
        let queue = runtime.agent().queue().unwrap();
        queue
            .dispatch(&kernel, 1, &args![&holder, &holder])
            .unwrap();
        let findings = runtime.findings();
        assert_eq!(
            Vec::from_iter(findings.iter().map(|it| it.kind)),
            [Check::Freed]
        );
        let words = format!("{verb} 4 bytes at offset 0 of the buffer at {freed:#x} (16 bytes)");
        assert!(findings[0].details.contains(&words), "{}", findings[0]);
    }
}

#[test]
fn the_small_model_is_checked_to_the_byte() {
    let runtime = start(Checks::ALL, Mode::Fast);
    let text = "module &m:1:0:$full:$small:$default; prog kernel &k(kernarg_u32 %bytes) {
        ld_kernarg_u32 $s0, [%bytes]; workitemabsid_u32 $s1, 0; add_u32 $s0, $s0, $s1;
        st_global_u8 1, [$s0]; ret; };";
    let kernel = runtime
        .agent()
        .compile("k.hsail", text)
        .unwrap()
        .kernel("k")
        .unwrap();
    let (bytes, queue) = (
        runtime.buffer::<u8>(21).unwrap(),
        runtime.agent().queue().unwrap(),
    );
    queue.dispatch(&kernel, 21, &args![&bytes]).unwrap();
    assert_eq!(runtime.findings(), []);
    queue.dispatch(&kernel, 22, &args![&bytes]).unwrap();
    let expected = "out-of-bounds access in kernel &k, line 3\n  \
                    work-item (21, 0, 0) writes 1 byte at offset 21 of %bytes (21 bytes)\n      \
                    3 | st_global_u8 1, [$s0]; ret; };";
    assert_eq!(
        Vec::from_iter(runtime.findings().iter().map(Finding::to_string)),
        [expected]
    );
}
