//! Relaxed math in HSAIL, against the host's double precision. `--nocapture` shows the greatest errors.

use fastrand::Rng;
use hsa_runtime::{Checks, Instruments, Platform, Program, Runtime, args};
use rustc_apfloat::ieee::Single;

use super::{Sources, case_count, float_cases, instruction, run, run_in_groups, with_fpu};
use crate::common::dispatch;

const RELAXED: &str = r#"pragma "nyuzi.source.1", "relaxed_math";"#;

/// What an error is counted in.
#[derive(Clone, Copy)]
enum Unit {
    OfResult,
    /// Of the result or an operand, whichever is greatest.
    OfGreatest,
    /// 2^-24, for arguments up to 100 in size.
    Absolute,
}

type Reference = fn(f64, f64) -> f64;

/// The instruction, its sources, and its bounds with `ieee` and `rtl`.
#[rustfmt::skip]
const INSTRUCTIONS: [(&str, usize, Reference, Unit, [f64; 2]); 11] = [
    ("add", 2, |x, y| x + y, Unit::OfGreatest, [0.5, 1.0]),
    ("sub", 2, |x, y| x - y, Unit::OfGreatest, [0.5, 1.0]),
    ("mul", 2, |x, y| x * y, Unit::OfResult, [0.5, 0.5]),
    ("div", 2, |x, y| x / y, Unit::OfResult, [2.5, 3.0]),
    ("nrcp", 1, |x, _| x.recip(), Unit::OfResult, [1.5, 2.0]),
    ("sqrt", 1, |x, _| x.sqrt(), Unit::OfResult, [2.0, 2.0]),
    ("nrsqrt", 1, |x, _| x.sqrt().recip(), Unit::OfResult, [2.0, 2.0]),
    ("nexp2", 1, |x, _| x.exp2(), Unit::OfResult, [3.0, 4.0]),
    ("nlog2", 1, |x, _| x.log2(), Unit::OfResult, [3.0, 3.0]),
    ("nsin", 1, |x, _| x.sin(), Unit::Absolute, [4.0, 80.0]),
    ("ncos", 1, |x, _| x.cos(), Unit::Absolute, [4.0, 80.0]),
];

fn value(bits: u128) -> f64 {
    f32::from_bits(bits as u32).into()
}

fn last_place(x: f64) -> f64 {
    (x.abs().log2().floor() - 23.0).exp2()
}

fn cases() -> Vec<Sources> {
    let mut rng = Rng::with_seed(4);
    let mut cases = float_cases::<Single>(&mut rng);
    let mut ordinary = || {
        let size = rng.choice([1.0, 4.0, 130.0]).unwrap();
        (((2.0 * rng.f64() - 1.0) * size) as f32).to_bits().into()
    };
    cases.extend((0..case_count()).map(|_| [ordinary(), ordinary(), 0]));
    cases
}

/// The error of one result, or `None` if nothing is promised of it.
fn error(ours: f64, [x, y]: [f64; 2], reference: Reference, unit: Unit) -> Option<f64> {
    let wanted = reference(x, y);
    let is_usual = |it: f64| it == 0.0 || (1e-30..1e38).contains(&it.abs());
    let unit = match unit {
        _ if !(is_usual(x) && is_usual(y)) => return None,
        _ if wanted.is_nan() => return Some(if ours.is_nan() { 0.0 } else { f64::INFINITY }),
        _ if ours == wanted => return Some(0.0),
        _ if wanted.is_finite() && !is_usual(wanted) => return None,
        Unit::OfResult => last_place(wanted),
        Unit::OfGreatest => last_place(wanted.abs().max(x.abs()).max(y.abs())),
        Unit::Absolute if x.abs() > 100.0 => return None,
        Unit::Absolute => last_place(0.5),
    };
    let error = (ours - wanted).abs() / unit;
    Some(if error.is_nan() { f64::INFINITY } else { error })
}

#[test]
fn relaxed_instructions_are_within_their_bounds() {
    let cases = cases();
    let mut beyond = Vec::new();
    for (index, fpu) in ["ieee", "rtl"].into_iter().enumerate() {
        let runtime = with_fpu(fpu);
        for (name, sources, reference, unit, bounds) in INSTRUCTIONS {
            let code = instruction(&format!("{name}_f32"), 32, sources);
            let results = run_in_groups(&runtime, (RELAXED, &code), 's', &cases, 64);
            let errors = cases.iter().zip(results).filter_map(|(&[x, y, _], ours)| {
                let operands = [value(x), if sources == 2 { value(y) } else { 1.0 }];
                Some((error(value(ours), operands, reference, unit)?, operands))
            });
            let (most, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            println!("{fpu} {name}: {most:.2} at {at:?}");
            beyond.extend((most > bounds[index]).then_some((fpu, name)));
        }
    }
    assert!(beyond.is_empty(), "beyond their bounds: {beyond:?}");
}

#[test]
fn only_single_precision_to_nearest_is_relaxed_and_only_with_a_unit() {
    let cases = cases();
    for (fpu, mnemonic, bits, sources) in [
        ("rtl", "fma_f32", 32, 3),
        ("rtl", "add_up_f32", 32, 2),
        ("rtl", "div_f64", 64, 2),
        ("none", "div_f32", 32, 2),
    ] {
        let (runtime, code) = (with_fpu(fpu), instruction(mnemonic, bits, sources));
        let kind = super::register_kind(bits);
        let relaxed = run_in_groups(&runtime, (RELAXED, &code), kind, &cases, 64);
        assert!(relaxed == run(&runtime, &code, kind, &cases), "{code}");
    }
}

/// The RTL rounds the lesser operand first, so 1 less its predecessor is 0.
#[test]
fn the_option_holds_under_checks_but_not_where_a_body_is_exact() {
    let platform = Platform::default().with_overrides(["fpu=rtl"]).unwrap();
    let exact = r#"pragma "nyuzi.source.1", "exact_math";"#;
    for checks in [Checks::NONE, Checks::ALL] {
        let mut instruments = Instruments::default();
        instruments.checks = checks;
        let builder = Runtime::builder().platform(platform.clone());
        let runtime = builder.instruments(instruments).start().unwrap();
        for (relaxes_math, pragma, expected) in [
            (false, "", f32::EPSILON / 2.0),
            (true, "", 0.0),
            (true, exact, f32::EPSILON / 2.0),
        ] {
            let text = format!(
                "module &m:1:0:$full:$large:$default;
                 prog kernel &k(kernarg_u64 %x) {{ {pragma}
                     ld_kernarg_u64 $d0, [%x]; ld_global_f32 $s0, [$d0];
                     sub_f32 $s0, 1.0f, $s0; st_global_f32 $s0, [$d0]; ret;
                 }};"
            );
            let mut options = runtime.agent().finalize_options();
            options.relaxes_math = relaxes_math;
            let mut program = Program::new();
            let code = program
                .add_module("k.hsail", text)
                .unwrap()
                .finalize(&options);
            let elf = code.unwrap().to_elf();
            let code = hsa_runtime::CodeObject::from_elf(&elf).unwrap();
            let kernel = runtime.agent().load(&code).unwrap().kernel("k").unwrap();
            let x = runtime.buffer_from(&[1_f32.next_down()]).unwrap();
            dispatch(&runtime, &kernel, 1, &args![&x]);
            assert_eq!(x.to_vec(), [expected], "{relaxes_math} {pragma}");
        }
    }
}
