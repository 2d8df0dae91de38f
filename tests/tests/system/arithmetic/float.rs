//! The floating-point instructions whose results are prescribed to the bit.

use fastrand::Rng;
use hsa_runtime::Runtime;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Category, Float, FloatConvert, Round};

use super::{
    Sources, case_count, float_cases, instruction, is_same, pattern, register_kind, run, with_fpu,
};

pub(super) const ROUNDINGS: [(&str, Round); 4] = [
    ("near", Round::NearestTiesToEven),
    ("zero", Round::TowardZero),
    ("up", Round::TowardPositive),
    ("down", Round::TowardNegative),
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

fn flush<F: Float>(x: F) -> F {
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
    for runtime in runtimes {
        check_truths::<F>(runtime, &float_cases::<F>(&mut rng));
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
    let compare = |relation| format!("cmp_{relation}_b1_f{bits} $c0, ${kind}1, ${kind}2");
    check(compare("eq"), &|x, y, _| x == y);
    check(compare("lt"), &|x, y, _| x < y);
    check(compare("ge"), &|x, y, _| x >= y);
    check(compare("neu"), &|x, y, _| x != y);
    check(compare("ne"), &|x, y, _| {
        x.partial_cmp(&y).is_some_and(|it| it.is_ne())
    });
    check(compare("leu"), &|x, y, _| {
        x.partial_cmp(&y).is_none_or(|it| it.is_le())
    });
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
fn double_precision_agrees_with_apfloat() {
    check_format::<Double>(&[with_fpu("ieee")]);
}

#[test]
fn words_convert_to_single_precision_alike_on_every_unit() {
    let mut rng = Rng::with_seed(2);
    let mut word = || (pattern(&mut rng, 32) as i32 >> rng.u32(0..10)) as u32;
    let cases: Vec<Sources> = (0..case_count()).map(|_| [word().into(), 0, 0]).collect();
    for runtime in ["ieee", "rtl", "none"].map(with_fpu) {
        for ((modifier, round), ty) in ROUNDINGS
            .into_iter()
            .flat_map(|it| [(it, "u32"), (it, "s32")])
        {
            let code = format!("cvt_{modifier}_f32_{ty} $s0, $s1");
            for (&[x, ..], ours) in cases.iter().zip(run(&runtime, &code, 's', &cases)) {
                let x = if ty == "s32" {
                    (x as i32).into()
                } else {
                    x as i128
                };
                assert_eq!(
                    ours,
                    Single::from_i128_r(x, round).value.to_bits(),
                    "{code} of {x}"
                );
            }
        }
    }
}
