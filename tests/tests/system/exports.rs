//! Dispatches as images for a stock Nyuzi.

use hsa_runtime::{
    Argument, Buffer, CodeObject, Grid, Mode, Platform, Program, Runtime, Signal, args,
};
use tests::bare::{self, Outcome};
use tests::random::Checker;

use crate::common::{awkward_grids, cases, dispatch, source, start, start_timed};

fn finalize(runtime: &Runtime, file: &str, text: &str, skipped: &[&str]) -> CodeObject {
    let mut options = runtime.agent().finalize_options();
    options.skipped_passes = skipped.iter().map(|&name| name.to_owned()).collect();
    let mut program = Program::new();
    program
        .add_module(file, text)
        .unwrap()
        .finalize(&options)
        .unwrap()
}

struct Subject {
    runtime: Runtime,
    code: CodeObject,
    name: &'static str,
}

impl Subject {
    fn new(runtime: Runtime, file: &str, name: &'static str) -> Self {
        let code = finalize(&runtime, file, &source(file), &[]);
        Self {
            runtime,
            code,
            name,
        }
    }

    fn words(&self, count: u64) -> Buffer<u32> {
        self.runtime.buffer(count as usize).unwrap()
    }

    fn export(
        &self,
        grid: impl Into<Grid>,
        arguments: &[Argument],
        mode: Mode,
    ) -> hsa_runtime::Result<Outcome> {
        let kernel = self.runtime.agent().load(&self.code)?.kernel(self.name)?;
        bare::run(
            &self.runtime,
            &self.code,
            &kernel.prepare(grid, arguments)?,
            mode,
        )
    }

    /// Asserts that the image leaves in `output`, its first buffer, what the controller does.
    #[track_caller]
    fn agrees(
        &self,
        grid: Grid,
        arguments: &[Argument],
        output: &Buffer<u32>,
        mode: Mode,
    ) -> Outcome {
        let outcome = self.export(grid, arguments, mode).unwrap();
        let kernel = self
            .runtime
            .agent()
            .load(&self.code)
            .unwrap()
            .kernel(self.name)
            .unwrap();
        dispatch(&self.runtime, &kernel, grid, arguments);
        let expected = output.to_vec().into_iter().flat_map(u32::to_le_bytes);
        assert!(
            outcome.buffers[0].iter().copied().eq(expected),
            "{} in {grid:?}",
            self.name
        );
        outcome
    }
}

#[test]
fn ids_are_those_of_the_controller_in_awkward_grids() {
    let subject = Subject::new(start("testbench-2"), "ids.hsail", "ids");
    for (size, group) in awkward_grids() {
        let grid = Grid::new(size).with_group(group);
        let records = subject.words(25 * grid.work_items() + 3);
        subject.agrees(grid, &[records.at(3)], &records, Mode::Fast);
    }
}

#[test]
fn barriers_work_as_loops_and_in_teams() {
    let choices = [("testbench-1", &[][..]), ("testbench-4", &["whole-groups"])];
    for (platform, skipped) in choices {
        let mut subject = Subject::new(start(platform), "barriers.hsail", "pass_round");
        subject.code = finalize(
            &subject.runtime,
            "b.hsail",
            &source("barriers.hsail"),
            skipped,
        );
        for (index, (size, group)) in awkward_grids().into_iter().enumerate().step_by(2) {
            let grid = Grid::new(size).with_group(group);
            let numbers = subject.words(grid.work_items());
            let mode = if index % 6 == 0 {
                Mode::Timed
            } else {
                Mode::Fast
            };
            subject.agrees(grid, &args![&numbers, 5_u32], &numbers, mode);
        }
    }
}

#[test]
fn wide_atomics_lose_nothing_and_wavefronts_may_wait_for_later_ones() {
    for platform in ["testbench-1", "testbench-4"] {
        for (name, items, group) in [
            ("wide_sums", 900, 64),
            ("chain", 2100, 1024),
            ("wait_then_meet", 700, 256),
        ] {
            let subject = Subject::new(start(platform), "bare.hsail", name);
            let words = subject.words(items.into());
            let grid = Grid::new([items]).with_group([group]);
            let outcome = subject.agrees(grid, &args![&words], &words, Mode::Timed);
            assert!(outcome.cycles > 1000 && words.to_vec()[0] != 0, "{name}");
        }
    }
}

#[test]
fn random_kernels_agree_with_the_reference() {
    let usual = Checker::with_settings(&["cores=3", "threads=2"]);
    for (mut checker, seeds) in [
        (usual.exporting(), 60),
        (Checker::with_large_functions().exporting(), 15),
    ] {
        if let Some(failure) = (0..cases(seeds)).find_map(|seed| checker.check(seed).err()) {
            panic!("{}", failure.summary());
        }
    }
}

#[test]
fn the_image_counts_about_the_cycles_that_the_controller_takes() {
    let subject = Subject::new(start_timed("testbench-1", &[]), "ids.hsail", "ids");
    let records = subject.words(25 * 4096);
    let exported = subject
        .export(4096, &args![&records], Mode::Timed)
        .unwrap()
        .cycles;
    let kernel = subject
        .runtime
        .agent()
        .load(&subject.code)
        .unwrap()
        .kernel("ids")
        .unwrap();
    let queue = subject.runtime.agent().queue().unwrap();
    let timing = queue
        .dispatch(&kernel, 4096, &args![&records])
        .unwrap()
        .timing
        .unwrap();
    let ratio = f64::from(exported) / timing.clock.cycles(timing.execution) as f64;
    assert!(
        exported > 100_000 && (0.8..=1.15).contains(&ratio),
        "{ratio}"
    );
}

#[test]
fn a_kernel_that_fails_says_why_and_counts_no_cycles() {
    let subject = Subject::new(start("testbench-2"), "bare.hsail", "stop");
    let words = subject.words(1);
    let outcome = subject.export(500, &args![&words], Mode::Timed).unwrap();
    assert!(
        outcome
            .console
            .starts_with("error: the kernel failed: debug trap, at address 0x0000"),
        "{}",
        outcome.console
    );
    assert_eq!(outcome.console.lines().count(), 1);
    assert_eq!((outcome.cycles, outcome.buffers[0][0]), (0, 5));
}

#[test]
fn what_a_stock_nyuzi_lacks_is_refused_by_name() {
    let refusal = |settings: &[&str], name, words: Option<u64>| {
        let platform = Platform::preset("testbench-1")
            .unwrap()
            .with_overrides(settings);
        let subject = Subject::new(
            Runtime::with_platform(platform.unwrap()).unwrap(),
            "bare.hsail",
            name,
        );
        let (buffer, signal) = (subject.words(words.unwrap_or(0)), Signal::new(0));
        let argument = words.map_or(Argument::from(&signal), |_| Argument::from(&buffer));
        subject
            .export(1, &[argument], Mode::Fast)
            .err()
            .unwrap()
            .to_string()
    };
    for (message, cause) in [
        (refusal(&[], "ring", None), "signals"),
        (refusal(&[], "time", Some(2)), "clock"),
        (refusal(&["fpu=ieee"], "stop", Some(1)), "`fpu=ieee`"),
        (refusal(&["units=div"], "stop", Some(1)), "unit `div`"),
        (
            refusal(&[], "stop", Some(4 << 20)),
            "more data than memory: the buffer for %words",
        ),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn printf_gives_the_text_that_it_gives_on_a_host() {
    let conversions = [
        "%ld %5d|%-5hhd|%+05hd % i %lu %#lx %#X %#o %.0d %8.3d %c %p %%",
        "%f %.0f %#.0f %12.3f|%-12.3e|%E %.0e %g %.17G %#g %.0g %010.2f %+.30f",
        "%a %A %.0a %.2a %#a %20.15a",
    ];
    let text = format!(
        r#"kernel void k(global long *all, int count) {{
            for (int i = 0; i < count; i++) {{
                long l = all[i];
                int n = l;
                double d = as_double(l);
                printf("{}\n", l, n, n, n, n, l, l, n, n, n & 1, n % 99, 'a' + (n & 7), (global void *)l);
                printf("{}\n", d, d, d, d, d, d, d, d, d, d, d, d, d);
                printf("{} %v2hld %5.2s|%-4s|\n", d, d, d, d, d, d, (int2)(n, 2), "long", "a");
            }}
        }}"#,
        conversions[0], conversions[1], conversions[2]
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [
        0.0,
        -0.0,
        0.5,
        2.5,
        9.5,
        999_999.5,
        0.000_099_999_99,
        1e-310,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut numbers = Vec::from_iter(edges.map(f64::to_bits));
    numbers.extend((0..10).map(|_| rng.u64(..)));
    numbers
        .extend((0..40).map(|_| (f64::from(rng.i32(..)) / 10_f64.powi(rng.i32(0..14))).to_bits()));

    let runtime = start("testbench-1");
    let code = finalize(&runtime, "k.cl", &text, &[]);
    let executable = runtime.agent().load(&code).unwrap();
    let kernel = executable.kernel("k").unwrap();
    let all = runtime.buffer_from(&numbers).unwrap();
    let arguments = args![&all, numbers.len() as u32];
    let outcome = bare::run(
        &runtime,
        &code,
        &kernel.prepare(1, &arguments).unwrap(),
        Mode::Fast,
    )
    .unwrap();
    dispatch(&runtime, &kernel, 1, &arguments);
    let printed = executable.take_printed();
    assert_eq!(outcome.console.lines().count(), 3 * numbers.len());
    for (line, expected) in outcome.console.lines().zip(printed.lines()) {
        assert_eq!(line, expected);
    }
}
