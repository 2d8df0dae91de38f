//! Units that a platform adds.

use hsa_runtime::platform::Unit;
use hsa_runtime::{Checks, CodeObject, Error, Instruments, Mode, Platform, Program, Runtime, args};
use tests::random::Checker;

/// Calls `&mix` on the work-item's word, a constant and the last result, so many times.
const MIXING: &str = "module &m:1:0:$full:$large:$default;
    decl prog function &mix(arg_u32 %r)(arg_u32 %a, arg_u32 %b, arg_u32 %c);
    prog kernel &k(kernarg_u64 %words, kernarg_u32 %rounds) {
        workitemabsid_u64 $d1, 0;
        ld_kernarg_u64 $d0, [%words]; mad_u64 $d0, $d1, 4, $d0;
        ld_global_align(4)_u32 $s0, [$d0];
        ld_kernarg_u32 $s2, [%rounds];
        mov_b32 $s1, 1;
    @again:
        { arg_u32 %r; arg_u32 %a; arg_u32 %b; arg_u32 %c;
          st_arg_u32 $s0, [%a]; st_arg_u32 $s2, [%b]; st_arg_u32 $s1, [%c];
          call &mix(%r)(%a, %b, %c); ld_arg_u32 $s1, [%r]; }
        sub_u32 $s2, $s2, 1; cmp_ne_b1_u32 $c0, $s2, 0; cbr_b1 $c0, @again;
        st_global_align(4)_u32 $s1, [$d0];
        ret;
    };";

fn mix(a: u32, b: u32, c: u32) -> u32 {
    (a ^ c.rotate_left(b)).wrapping_mul(31).wrapping_sub(b)
}

fn platform(latency: u32, interval: u32) -> Platform {
    let mut unit = Unit::new("mix", 0x3f, 3, mix);
    unit.latency = latency;
    unit.interval = interval;
    let mut platform = Platform::default();
    platform.units.push(unit);
    // The function must outlast an override.
    platform
        .with_overrides(["cores=1", "units=mix+sqrt"])
        .unwrap()
}

fn finalize(platform: &Platform, text: &str) -> Result<CodeObject, Error> {
    Program::new()
        .add_module("m.hsail", text)?
        .finalize(&platform.finalize_options())
}

/// Checks the results, and gives the cycles of execution in timed mode.
fn run(runtime: &Runtime, items: u32, rounds: u32) -> u64 {
    let kernel = runtime
        .agent()
        .compile("m.hsail", MIXING)
        .unwrap()
        .kernel("k")
        .unwrap();
    let words = runtime.buffer_from(&Vec::from_iter(0..items)).unwrap();
    let statistics =
        runtime
            .agent()
            .queue()
            .unwrap()
            .dispatch(&kernel, items, &args![&words, rounds]);
    let mixed = |word| {
        (1..=rounds)
            .rev()
            .fold(1, |last, round| mix(word, round, last))
    };
    assert_eq!(words.to_vec(), Vec::from_iter((0..items).map(mixed)));
    let timing = statistics.unwrap().timing;
    timing.map_or(0, |it| it.clock.cycles(it.execution))
}

fn start(platform: Platform, mode: Mode, instruments: Instruments) -> Runtime {
    let builder = Runtime::builder().platform(platform).mode(mode);
    builder.instruments(instruments).start().unwrap()
}

#[test]
fn a_users_instruction_runs_in_hot_code_and_under_the_checks() {
    run(
        &start(platform(9, 1), Mode::Fast, Instruments::default()),
        1000,
        2000,
    );
    let mut instruments = Instruments::default();
    instruments.checks = Checks::ALL;
    let checked = start(platform(9, 1), Mode::Fast, instruments);
    run(&checked, 50, 3);
    assert!(checked.findings().is_empty());
}

#[test]
fn a_chain_takes_the_latency_and_many_threads_the_interval() {
    let per_round = |latency, interval, items| {
        let runtime = start(
            platform(latency, interval),
            Mode::Timed,
            Instruments::default(),
        );
        (run(&runtime, items, 1100) - run(&runtime, items, 100) + 500) / 1000
    };
    assert_eq!(per_round(40, 1, 16), 40);
    assert_eq!(per_round(300, 1, 64), 300);
    assert_eq!(per_round(40, 25, 64), 4 * 25);
}

#[test]
fn a_profile_and_the_disassembler_name_it_and_the_assembler_reads_that() {
    let mut instruments = Instruments::default();
    instruments.profiles = true;
    let runtime = start(platform(30, 1), Mode::Timed, instruments);
    run(&runtime, 16, 100);
    assert!(runtime.profile().unwrap().to_text().contains("  mix v"));

    let code = finalize(runtime.platform(), MIXING).unwrap();
    let listing = code.disassemble();
    assert!(listing.contains("    mix v"), "{listing}");
    let mut options = nyuzi_isa::AssembleOptions::default();
    options.custom_opcodes = runtime.platform().custom_opcodes();
    let assembled = nyuzi_isa::assemble_with("k.s".as_ref(), listing.as_bytes(), &options);
    assert_eq!(assembled.unwrap().image.segments[0].bytes, code.image);
    assert!(nyuzi_isa::assemble("k.s", listing.as_bytes()).is_err());
}

#[test]
fn code_records_just_the_units_that_it_needs() {
    let stored = finalize(&platform(9, 1), MIXING).unwrap().to_elf();
    let code = CodeObject::from_elf(&stored).unwrap();
    assert_eq!(
        code.metadata.custom_opcodes,
        platform(9, 1).custom_opcodes()[..1]
    );
    let mut moved = platform(9, 1);
    moved.units[0].opcode = 0x32;
    for other in [Platform::default(), moved] {
        let refusal = Runtime::with_platform(other)
            .unwrap()
            .agent()
            .load(&code)
            .unwrap_err();
        assert!(
            refusal
                .to_string()
                .contains("the unit `mix` on opcode 0x3f"),
            "{refusal}"
        );
    }
}

#[test]
fn mistakes_are_named() {
    let wide = MIXING
        .replace("arg_u32 %a", "arg_u64 %a")
        .replace("st_arg_u32 $s0", "st_arg_u64 $d0");
    let refusal = finalize(&platform(9, 1), &wide).unwrap_err().to_string();
    assert!(
        refusal.contains("calls &mix, whose unit takes 3"),
        "{refusal}"
    );
    for (fields, cause) in [
        ("name = 'mix'", "needs an opcode"),
        ("name = 'mix'\nopcode = 0x22\noperands = 2", "is not free"),
        (
            "name = 'mix'\nopcode = 0x32\noperands = 4",
            "from 1 to 3 operands",
        ),
        (
            "name = 'add_i'\nopcode = 0x32\noperands = 2",
            "a meaning for `add_i`",
        ),
        ("name = 'div'\nopcode = 0x32", "is built in"),
        ("name = 'div'\nlatency = 4", "must be from 5"),
        ("name = 'div'\n[[unit]]\nname = 'div'", "two units"),
        (
            "name = 'mix'\nopcode = 0x32\noperands = 2",
            "must give it a function",
        ),
    ] {
        let platform = Platform::from_toml("p.toml", &format!("version = 1\n[[unit]]\n{fields}"));
        let refusal = platform
            .map_err(Error::from)
            .and_then(Runtime::with_platform)
            .err()
            .unwrap();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[test]
fn random_kernels_agree_with_the_reference_with_the_built_in_units() {
    let mut checker = Checker::with_settings(&["units=fma+div+sqrt"]);
    if let Some(failure) = (0..40).find_map(|seed| checker.check(seed).err()) {
        panic!("{}", failure.summary());
    }
}
