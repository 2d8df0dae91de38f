//! The floating-point instructions whose results are prescribed to the bit.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use fastrand::Rng;
use hsa_runtime::Runtime;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Category, Float, FloatConvert, Round};

use super::{Sources, float_cases, instruction, is_same, register_kind, run, with_fpu};

pub(super) const ROUNDINGS: [(&str, Round); 4] = [
    ("near", Round::NearestTiesToEven),
    ("zero", Round::TowardZero),
    ("up", Round::TowardPositive),
    ("down", Round::TowardNegative),
];

/// Each comparison, and the orders for which it holds.
const RELATIONS: [(&str, &[Option<Ordering>]); 14] = [
    ("eq", &[Some(Equal)]),
    ("ne", &[Some(Less), Some(Greater)]),
    ("lt", &[Some(Less)]),
    ("le", &[Some(Less), Some(Equal)]),
    ("gt", &[Some(Greater)]),
    ("ge", &[Some(Greater), Some(Equal)]),
    ("num", &[Some(Less), Some(Equal), Some(Greater)]),
    ("equ", &[None, Some(Equal)]),
    ("neu", &[None, Some(Less), Some(Greater)]),
    ("ltu", &[None, Some(Less)]),
    ("leu", &[None, Some(Less), Some(Equal)]),
    ("gtu", &[None, Some(Greater)]),
    ("geu", &[None, Some(Greater), Some(Equal)]),
    ("nan", &[None]),
];

pub(super) trait Format: Float + FloatConvert<Double> + FloatConvert<Quad> {
    fn nearest(x: f64) -> Self;

    fn to_f64(self) -> f64 {
        let double: Double = self.convert(&mut false).value;
        f64::from_bits(double.to_bits() as u64)
    }
}

impl<F: FloatConvert<Double> + FloatConvert<Quad>> Format for F
where
    Double: FloatConvert<F>,
{
    fn nearest(x: f64) -> Self {
        Double::from_bits(x.to_bits().into())
            .convert(&mut false)
            .value
    }
}

/// The host's root is the nearest; its exact square tells on which side it lies.
fn square_root<F: Format>(x: F, round: Round) -> F {
    let root = F::nearest(x.to_f64().sqrt());
    let widen = |it: F| -> Quad { it.convert(&mut false).value };
    let square = (widen(root) * widen(root)).value;
    match round {
        Round::TowardPositive if square < widen(x) => root.next_up().value,
        Round::TowardZero | Round::TowardNegative if square > widen(x) => root.next_down().value,
        _ => root,
    }
}

fn fractional_part<F: Format>(x: F, round: Round) -> F {
    if x.is_zero() || x.is_infinite() {
        return F::ZERO.copy_sign(x);
    }
    let floor = x.round_to_integral(Round::TowardNegative).value;
    let (rest, one) = (x.sub_r(floor, round).value.abs(), F::from_u128(1).value);
    if rest == one {
        one.next_down().value
    } else {
        rest
    }
}

fn extreme<F: Format>(x: F, y: F, pick: fn(F, F) -> F) -> F {
    match (x.is_nan(), y.is_nan()) {
        (true, _) => y,
        (_, true) => x,
        _ => pick(x, y),
    }
}

pub(super) fn flush<F: Float>(x: F) -> F {
    if x.is_denormal() {
        F::ZERO.copy_sign(x)
    } else {
        x
    }
}

fn check<F: Format>(
    runtimes: &[Runtime],
    mnemonic: &str,
    sources: usize,
    cases: &[Sources],
    oracle: impl Fn([F; 3]) -> F,
) {
    let code = instruction(&format!("{mnemonic}_f{}", F::BITS), F::BITS, sources);
    let flushed = |x: F| {
        if mnemonic.contains("ftz") {
            flush(x)
        } else {
            x
        }
    };
    let expect = |case: &Sources| flushed(oracle(case.map(|x| flushed(F::from_bits(x)))));
    let expected: Vec<F> = cases.iter().map(expect).collect();
    for runtime in runtimes {
        let results = run(runtime, &code, register_kind(F::BITS), cases);
        for ((case, ours), &expected) in cases.iter().zip(results).zip(&expected) {
            let bits = expected.to_bits();
            assert!(
                is_same(ours, expected),
                "{code} of {case:x?} gives {ours:x}, not {bits:x}"
            );
        }
    }
}

fn check_format<F: Format>(runtimes: &[Runtime]) {
    let mut rng = Rng::with_seed(1);
    let roundings = ROUNDINGS
        .into_iter()
        .chain([("ftz", Round::NearestTiesToEven)]);
    for (modifier, round) in roundings {
        let cases = float_cases::<F>(&mut rng);
        let check = |name: &str, sources, oracle: &dyn Fn([F; 3]) -> F| {
            check(
                runtimes,
                &format!("{name}_{modifier}"),
                sources,
                &cases,
                oracle,
            );
        };
        check("add", 2, &|[x, y, _]| x.add_r(y, round).value);
        check("sub", 2, &|[x, y, _]| x.sub_r(y, round).value);
        check("mul", 2, &|[x, y, _]| x.mul_r(y, round).value);
        check("div", 2, &|[x, y, _]| x.div_r(y, round).value);
        check("fma", 3, &|[x, y, z]| x.mul_add_r(y, z, round).value);
        check("sqrt", 1, &|[x, ..]| square_root(x, round));
        check("fract", 1, &|[x, ..]| fractional_part(x, round));
    }
    for modifier in ["", "_ftz"] {
        let cases = float_cases::<F>(&mut rng);
        let check = |name: &str, sources, oracle: &dyn Fn([F; 3]) -> F| {
            check(
                runtimes,
                &format!("{name}{modifier}"),
                sources,
                &cases,
                oracle,
            );
        };
        for (name, (_, round)) in ["rint", "trunc", "ceil", "floor"]
            .into_iter()
            .zip(ROUNDINGS)
        {
            check(name, 1, &|[x, ..]| x.round_to_integral(round).value);
        }
        check("mad", 3, &|[x, y, z]| x.mul_add(y, z).value);
        check("min", 2, &|[x, y, _]| extreme(x, y, F::minimum));
        check("max", 2, &|[x, y, _]| extreme(x, y, F::maximum));
    }
    let cases = float_cases::<F>(&mut rng);
    check(runtimes, "nfma", 3, &cases, |[x, y, z]: [F; 3]| {
        x.mul_add(y, z).value
    });
    check_signs::<F>(&runtimes[0], &cases);
    for runtime in runtimes {
        check_truths::<F>(runtime, &cases);
    }
}

fn class<F: Float>(x: F) -> u32 {
    let distance_from_zero = match x.category() {
        Category::NaN => return (!x.is_signaling()).into(),
        Category::Zero => 0,
        Category::Normal => 2 - u32::from(x.is_denormal()),
        Category::Infinity => 3,
    };
    if x.is_negative() {
        5 - distance_from_zero
    } else {
        6 + distance_from_zero
    }
}

fn check_truths<F: Format>(runtime: &Runtime, cases: &[Sources]) {
    let (bits, kind) = (F::BITS, register_kind(F::BITS));
    let check = |code: String, oracle: &dyn Fn(F, F, u128) -> bool| {
        let results = run(runtime, &format!("{code}; cvt_u32_b1 $s0, $c0"), 's', cases);
        for (&[x, y, z], ours) in cases.iter().zip(results) {
            let expected = oracle(F::from_bits(x), F::from_bits(y), z);
            assert_eq!(ours, expected.into(), "{code} of {x:x}, {y:x}, {z:x}");
        }
    };
    check(
        format!("class_b1_f{bits} $c0, ${kind}1, $s3"),
        &|x, _, z| z >> class(x) & 1 == 1,
    );
    for (relation, holds_for) in RELATIONS {
        let code = |ftz| format!("cmp_{relation}{ftz}_b1_f{bits} $c0, ${kind}1, ${kind}2");
        let holds = |x: F, y: F| holds_for.contains(&x.partial_cmp(&y));
        check(code(""), &|x, y, _| holds(x, y));
        if relation == "eq" {
            check(code("_ftz"), &|x, y, _| holds(flush(x), flush(y)));
        }
    }
}

/// These leave a NaN's other bits alone.
fn check_signs<F: Format>(runtime: &Runtime, cases: &[Sources]) {
    let sign = 1 << (F::BITS - 1);
    let check = |name: &str, sources, oracle: &dyn Fn(u128, u128) -> u128| {
        let code = instruction(&format!("{name}_f{}", F::BITS), F::BITS, sources);
        let results = run(runtime, &code, register_kind(F::BITS), cases);
        for (&[x, y, _], ours) in cases.iter().zip(results) {
            assert_eq!(ours, oracle(x, y), "{code} of {x:x}, {y:x}");
        }
    };
    check("abs", 1, &|x, _| x & !sign);
    check("neg", 1, &|x, _| x ^ sign);
    check("copysign", 2, &|x, y| x & !sign | y & sign);
}

#[test]
fn half_precision_agrees_with_apfloat() {
    check_format::<Half>(&[with_fpu("ieee")]);
}

#[test]
fn single_precision_agrees_with_apfloat_on_every_unit() {
    check_format::<Single>(&["ieee", "rtl", "none"].map(with_fpu));
}

#[test]
fn single_precision_agrees_with_apfloat_with_custom_instructions() {
    let with_units = |fpu| {
        let platform = hsa_runtime::Platform::default().with_overrides([fpu, "units=fma+div+sqrt"]);
        Runtime::with_platform(platform.unwrap()).unwrap()
    };
    let runtimes = ["fpu=rtl", "fpu=none"].map(with_units);
    check_format::<Single>(&runtimes);
    check_constants::<Single>(&runtimes[0]);
}

#[test]
fn double_precision_agrees_with_apfloat() {
    check_format::<Double>(&[with_fpu("ieee")]);
}

/// A constant operand folds into the short code, and a power of 2 has code of its own.
fn check_constants<F: Format>(runtime: &Runtime) {
    let cases = float_cases::<F>(&mut Rng::with_seed(2));
    let (kind, prefix) = if F::BITS == 64 {
        ('d', 'D')
    } else {
        ('s', 'F')
    };
    let far = f64::from(F::MAX_EXP - 3).exp2();
    for constant in [0.0, -0.0, 1.0, -0.5, 3.0, 0.1, far, f64::INFINITY].map(F::nearest) {
        let literal = format!("0{prefix}{:01$x}", constant.to_bits(), F::BITS / 4);
        let register = format!("${kind}1");
        for is_first in [false, true] {
            let [left, right] = match is_first {
                true => [&literal, &register],
                false => [&register, &literal],
            };
            for name in ["add", "mul", "div", "min"] {
                let code = format!("{name}_f{} ${kind}0, {left}, {right}", F::BITS);
                for (&[bits, ..], ours) in cases.iter().zip(run(runtime, &code, kind, &cases)) {
                    let other = F::from_bits(bits);
                    let [x, y] = if is_first {
                        [constant, other]
                    } else {
                        [other, constant]
                    };
                    let expected = match name {
                        "add" => (x + y).value,
                        "mul" => (x * y).value,
                        "div" => (x / y).value,
                        _ => extreme(x, y, F::minimum),
                    };
                    assert!(is_same(ours, expected), "{code} of {bits:x} gives {ours:x}");
                }
            }
        }
    }
}

#[test]
fn constant_operands_change_no_result() {
    check_constants::<Single>(&with_fpu("ieee"));
    check_constants::<Double>(&with_fpu("rtl"));
}
