//! Exception flags, against the status that `rustc_apfloat` gives.

use fastrand::Rng;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Status, StatusAnd};

use super::float::ROUNDINGS;
use super::{float_cases, instruction, register_kind, run_in_groups, with_fpu};

const DETECT: &str = "enabledetectexceptions 31;";
const FLAGS: [Status; 5] = [
    Status::INVALID_OP,
    Status::DIV_BY_ZERO,
    Status::OVERFLOW,
    Status::UNDERFLOW,
    Status::INEXACT,
];

fn flags(status: Status) -> u128 {
    (0..)
        .zip(FLAGS)
        .map(|(bit, flag)| u128::from(status.contains(flag)) << bit)
        .sum()
}

fn check_format<F: Float>() {
    let runtime = with_fpu("ieee");
    let cases = float_cases::<F>(&mut Rng::with_seed(4));
    let round = ROUNDINGS[0].1;
    let check = |code: String, oracle: &dyn Fn(F, F) -> Status| {
        let code = format!("{code}; getdetectexcept_u32 $s0");
        let results = run_in_groups(&runtime, (DETECT, &code), 's', &cases, 1);
        for (&[x, y, _], ours) in cases.iter().zip(results) {
            let expected = flags(oracle(F::from_bits(x), F::from_bits(y)));
            assert_eq!(ours, expected, "{code} of {x:x}, {y:x}");
        }
    };
    let binary = |name: &str, operation: &dyn Fn(F, F, rustc_apfloat::Round) -> StatusAnd<F>| {
        check(
            instruction(&format!("{name}_f{}", F::BITS), F::BITS, 2),
            &|x, y| {
                // The oracle judges tininess after rounding, and we before.
                let truncated = operation(x, y, ROUNDINGS[1].1);
                operation(x, y, round).status | (truncated.status & Status::UNDERFLOW)
            },
        );
    };
    binary("add", &F::add_r);
    binary("mul", &F::mul_r);
    binary("div", &F::div_r);
    let (bits, kind) = (F::BITS, register_kind(F::BITS));
    check(format!("cvt_sneari_s32_f{bits} $s0, ${kind}1"), &|x, _| {
        x.to_i128_r(32, round, &mut false).status
    });
    check(format!("cvt_sneari_u8_f{bits} $s0, ${kind}1"), &|x, _| {
        x.to_u128_r(8, round, &mut false).status
    });
}

#[test]
fn flags_agree_with_apfloat() {
    check_format::<Half>();
    check_format::<Single>();
    check_format::<Double>();
}

/// Groups of 32, of which only the second divides by zero, in one work-item.
fn one_division_by_zero(directives: &str, then: &str) -> Vec<u128> {
    let divisor = |index| {
        if index == 50 {
            0
        } else {
            1_f32.to_bits().into()
        }
    };
    let cases: Vec<_> = (0..96).map(|index| [0, divisor(index), 0]).collect();
    let code = format!("div_f32 $s0, 1.0f, $s2; barrier; {then} getdetectexcept_u32 $s0");
    run_in_groups(&with_fpu("ieee"), (directives, &code), 's', &cases, 32)
}

#[test]
fn flags_belong_to_a_work_group() {
    assert_eq!(
        one_division_by_zero(DETECT, ""),
        [[0; 32], [2; 32], [0; 32]].concat()
    );
    let changes = "cleardetectexcept_u32 2; setdetectexcept_u32 8;";
    assert_eq!(one_division_by_zero(DETECT, changes), [8; 96]);
    assert_eq!(
        one_division_by_zero("enabledetectexceptions 29;", ""),
        [0; 96]
    );
}

#[test]
#[should_panic(expected = "floating-point exception")]
fn a_breaking_exception_ends_the_dispatch() {
    one_division_by_zero("enablebreakexceptions 2;", "");
}
