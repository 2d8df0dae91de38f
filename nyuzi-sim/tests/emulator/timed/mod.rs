//! Timed mode, against what was measured on the RTL. `--nocapture` shows the errors.

mod application;
mod mix;
mod program;
mod sequences;
mod testbench;

use axi::Activity;
use nyuzi_sim::{CacheConfig, Config, IoBus, Machine, Summary};
use sha2::{Digest, Sha256};

use crate::{HALT, assemble, rows, words};
use program::{PROBES, Program, RESULTS};
use testbench::{boot, digest};

/// Runs a program to its end, and also gives its console output.
fn run(machine: &mut Machine) -> (Summary, Vec<u8>) {
    let mut console = Vec::new();
    let summary = machine.run(&mut console, 20_000_000).unwrap();
    assert!(summary.halted, "the program does not end");
    (summary, console)
}

/// The digest of a random program's results.
fn results(program: &Program, machine: &mut Machine) -> (Summary, String) {
    let (summary, console) = run(machine);
    let memory = machine.read_memory(RESULTS, program.result_bytes).unwrap();
    (summary, digest(&[&memory, &console]))
}

/// In percent.
fn error(name: &str, cycles: u64, expected: &str) -> f64 {
    let error = (cycles as f64 / expected.parse::<f64>().unwrap() - 1.0) * 100.0;
    println!("{name}: {cycles} cycles for {expected}, {error:+.2}%");
    error.abs()
}

fn mean(errors: &[f64]) -> f64 {
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    let worst = errors.iter().copied().fold(0.0, f64::max);
    let exact = errors.iter().filter(|&&error| error == 0.0).count();
    println!(
        "{exact} of {} exact, mean {mean:.3}%, worst {worst:.2}%",
        errors.len()
    );
    mean
}

#[test]
fn programs_take_the_cycles_of_the_rtl() {
    let mut errors = Vec::new();
    for row in rows(include_str!("../../fixtures/results.tsv")) {
        let [name, platform, threads, region, total, length, expected] = row[..] else {
            panic!("bad row {row:?}");
        };
        let config = testbench::config(platform["testbench-".len()..].parse().unwrap());
        let mut machine = boot(&testbench::program(name, threads.parse().unwrap()), &config);
        let cycles = run(&mut machine).0.cycles.unwrap();
        let result = machine.read_memory(0x10000, length.parse().unwrap());
        assert_eq!(format!("{:x}", Sha256::digest(result.unwrap())), expected);
        let name = format!("{name} on {platform} with {threads}");
        let counted = words(&machine.read_memory(0xf000, 4).unwrap())[0];
        errors.push(error(&name, cycles, total));
        errors.push(error("  its timed region", counted.into(), region));
    }
    assert!(mean(&errors) <= 1.0 && errors.iter().all(|&error| error <= 5.0));
}

/// Checks a random program's results, and gives its error and whether its counters agree.
fn replay(row: Vec<&str>) -> (f64, bool) {
    let [family, seed, _, _, image, cycles, expected, counters, _] = row[..] else {
        panic!("bad row {row:?}");
    };
    let program = Program::generate(family, seed.parse().unwrap());
    let Program { cores, threads, .. } = program;
    let name = format!("{family} {seed} on testbench-{cores} with {threads}");
    let is_same = digest(&[&program.image.segments[0].bytes]) == image;
    assert!(is_same, "{name} is now another program: measure again");
    let mut machine = boot(&program.image, &testbench::config(program.cores));
    let (summary, results) = results(&program, &mut machine);
    assert_eq!(results, expected, "{name}");
    let probes = machine.read_memory(PROBES, RESULTS - PROBES).unwrap();
    let error = error(&name, summary.cycles.unwrap(), cycles);
    (error, digest(&[&probes]) == counters)
}

const RANDOM: &str = include_str!("../../fixtures/random.tsv");

/// How far the RTL has come out from itself, with other values for what it leaves undefined.
fn own_error(row: &[&str]) -> f64 {
    let reseeded = row[8].split(' ').filter_map(|cycles| cycles.parse().ok());
    let errors = reseeded.map(|cycles| error("  the RTL, reseeded", cycles, row[5]));
    errors.fold(0.0, f64::max)
}

#[test]
fn random_programs_take_the_cycles_of_the_rtl() {
    let programs = rows(RANDOM).filter(|row| row[0] != "counter");
    let outcomes = programs.map(|row| (own_error(&row), replay(row).0));
    let (spreads, errors): (Vec<_>, Vec<_>) = outcomes.unzip();
    assert!(errors.len() >= 200 && mean(&errors) <= 1.0);
    for (error, spread) in errors.into_iter().zip(spreads) {
        assert!(error <= 5.0 || spread > 5.0 && error <= spread + 5.0);
    }
}

/// The cycles are those of an RTL that takes the model's draws in place of `$random`. The two programs
/// that still differ are left out; `docs/timing.md` has their figures.
#[test]
fn with_the_same_draws_random_programs_agree_to_the_cycle() {
    for row in rows(include_str!("../../fixtures/same_draws.tsv")) {
        let program = Program::generate(row[0], row[1].parse().unwrap());
        let mut machine = boot(&program.image, &testbench::config(program.cores));
        assert_eq!(run(&mut machine).0.cycles, row[2].parse().ok(), "{row:?}");
    }
}

#[test]
fn exported_kernels_take_the_cycles_of_the_rtl() {
    let mut errors = Vec::new();
    for row in rows(include_str!("../../fixtures/exported.tsv")) {
        let name = format!("{}.testbench-{}.hex", row[0], row[1]);
        let file = std::fs::read(format!("tests/fixtures/exported/{name}")).unwrap();
        let image = nyuzi_isa::Image::parse(&file).unwrap();
        let mut machine = boot(&image, &testbench::config(row[1].parse().unwrap()));
        errors.push(error(&name, run(&mut machine).0.cycles.unwrap(), row[2]));
    }
    assert!(errors.len() == 4 && mean(&errors) <= 1.0);
}

#[test]
fn each_performance_counter_reads_as_on_the_rtl() {
    let programs = rows(RANDOM).filter(|row| row[0] == "counter");
    assert_eq!(
        Vec::from_iter(programs.map(|row| replay(row).1)),
        [true; 14]
    );
}

#[test]
fn both_engines_agree_on_any_hardware() {
    for seed in 1000..1040 {
        let program = Program::generate(["mix", "application"][seed as usize % 2], seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut config = testbench::config(program.cores);
        let mut cache = |most: u32, fewest_ways: u32| CacheConfig {
            kib: 1 << random.u32(..=most),
            ways: 1 << random.u32(fewest_ways.ilog2()..=3),
        };
        config.l1 = cache(4, 4);
        config.l2 = cache(7, 1);
        config.io_bus = [IoBus::Blocking, IoBus::Pipelined][random.usize(..2)];
        config.outstanding = random.u32(1..4);
        let (summary, timed) = results(&program, &mut boot(&program.image, &config));
        let (_, fast) = results(&program, &mut crate::boot(&program.image, &config));
        assert_eq!(timed, fast, "seed {seed}");
        let thread_cycles = summary.cycles.unwrap() * u64::from(4 * program.cores);
        assert_eq!(summary.counters.threads.total(), thread_cycles);
    }
}

#[test]
fn where_a_run_is_interrupted_makes_no_difference() {
    for seed in [2, 4, 8] {
        let program = mix::generate(seed);
        let start = || boot(&program.image, &testbench::config(program.cores));
        let mut machine = start();
        while !machine.run(&mut Vec::new(), 7).unwrap().halted {}
        assert_eq!(run(&mut machine).0, run(&mut start()).0);
    }
}

fn run_statements(statements: &str, config: &Config) -> (Summary, Machine) {
    let source = format!("{}\n{HALT}", statements.replace(';', "\n"));
    let mut machine = boot(&assemble(&source), config);
    (run(&mut machine).0, machine)
}

#[test]
fn dinvalidate_loses_what_was_not_flushed() {
    let (_, machine) = run_statements(
        "li s9, 0x8000; move s0, 1; store_32 s0, (s9); dflush s9; move s0, 2; store_32 s0, (s9)
         dinvalidate s9; membar; load_32 s0, (s9); store_32 s0, 64(s9)",
        &testbench::config(1),
    );
    assert_eq!(machine.read_memory(0x8040, 1).unwrap(), [1]);
}

#[test]
fn counters_tell_what_a_program_did() {
    let source = "li s9, 0x8000; move s1, 10; move s2, 7
        1: load_v_mask v0, s2, (s9); store_v v0, (s9); dflush s9; add_i s9, s9, 64
           sub_i s1, s1, 1; bnz s1, 1b; membar";
    let (summary, _) = run_statements(source, &testbench::config(1));
    let statistics = summary.statistics;
    let counters = summary.counters;
    assert_eq!(statistics.instructions, 3 + 10 * 6 + 3);
    assert_eq!(statistics.vector_instructions, 20);
    assert_eq!(statistics.enabled_lanes, 10 * (3 + 16));
    let loads = counters.data_cache;
    assert_eq!(
        (loads.hits, loads.misses, counters.bytes_written),
        (10, 10, 640)
    );
    assert_eq!(counters.l2_cache.hits, 10);
    assert_eq!(counters.bytes_read, 64 * counters.l2_cache.misses);
    let threads = counters.threads;
    assert_eq!(threads[Activity::Idle], 3 * summary.cycles.unwrap());
    assert!(threads[Activity::DataMiss] > 300 && threads[Activity::StoreBuffer] > 0);
    assert_eq!(threads[Activity::Io] + threads[Activity::OtherThread], 0);
}

#[test]
fn the_pipelined_bus_rolls_back_only_on_a_conflict() {
    let waited = |io_bus, threads: u32| {
        let mut config = testbench::config(4);
        config.io_bus = io_bus;
        let source = format!(
            "li s0, {threads}; setcr s0, 21; li s9, 0xffff0040; move s1, 100
             1: load_32 s2, (s9); load_32 s3, (s9); load_32 s4, (s9); sub_i s1, s1, 1; bnz s1, 1b"
        );
        run_statements(&source, &config).0.counters.threads[Activity::Io]
    };
    assert!(waited(IoBus::Blocking, 1) >= 300);
    assert_eq!(waited(IoBus::Pipelined, 0xf), 0);
    assert!(waited(IoBus::Pipelined, 0xffff) > 0);
}

#[test]
fn a_fault_ends_the_run_but_not_on_a_path_that_is_not_taken() {
    let mut machine = boot(&assemble("li s0, 0xfffffc\n b s0"), &testbench::config(1));
    let last = assemble("b s1").segments[0].bytes.clone();
    machine.write_memory(0xff_fffc, &last).unwrap();
    assert!(!machine.run(&mut Vec::new(), 1000).unwrap().halted);
    machine.write_memory(0xff_fffc, &[0; 4]).unwrap();
    for _ in 0..2 {
        assert_eq!(
            machine.run(&mut Vec::new(), 1000).unwrap_err().to_string(),
            "thread 0 stopped at pc 0x01000000: instruction fetch from unmapped memory (0x01000000)"
        );
    }
}

#[test]
fn impossible_hardware_is_refused_with_the_reason() {
    type Change = fn(&mut Config);
    let refusals: [(Change, &str); 6] = [
        (
            |config| config.l1 = CacheConfig { kib: 4, ways: 2 },
            "livelock",
        ),
        (|config| config.l1.ways = 4, "larger than a page"),
        (|config| config.l2.ways = 0, "1, 2, 4 or 8 ways, not 0"),
        (|config| config.l2.kib = 48, "power of two"),
        (|config| config.cores = 9, "32 threads"),
        (|config| config.outstanding = 0, "at least 1"),
    ];
    for (change, reason) in refusals {
        let mut config = Config::default();
        change(&mut config);
        let machine = Machine::timed(&config, || Box::<axi::TestbenchMemory>::default());
        assert!(
            machine.unwrap_err().to_string().contains(reason),
            "{reason}"
        );
    }
}
