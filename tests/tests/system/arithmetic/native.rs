//! The approximations, against the host's functions of double precision.

use fastrand::Rng;
use rustc_apfloat::ieee::{Double, Half, Single};

use super::float::Format;
use super::{float_cases, instruction, is_same, register_kind, run, with_fpu};

/// `slack` gives the error allowed on top of `units` in the last place.
fn check<F: Format>(name: &str, oracle: fn(f64) -> f64, units: f64, slack: fn(f64) -> f64) {
    let cases = float_cases::<F>(&mut Rng::with_seed(3));
    let code = instruction(&format!("{name}_f{}", F::BITS), F::BITS, 1);
    let [results, others @ ..] = ["ieee", "rtl", "none"]
        .map(|fpu| run(&with_fpu(fpu), &code, register_kind(F::BITS), &cases));
    assert!(
        others.iter().all(|other| *other == results),
        "{code} depends on the unit"
    );
    for (&[x, ..], bits) in cases.iter().zip(results) {
        let (x, ours) = (F::from_bits(x).to_f64(), F::from_bits(bits).to_f64());
        let nearest = F::nearest(oracle(x));
        let unit = nearest.abs().next_up().value.to_f64() - nearest.abs().to_f64();
        let is_close = (ours - oracle(x)).abs() <= units * unit + slack(x);
        assert!(
            is_same(bits, nearest) || is_close,
            "{code} of {x:e} gives {ours:e}, not {:e}",
            oracle(x)
        );
    }
}

fn check_roots<F: Format>() {
    check::<F>("nrcp", f64::recip, 0.0, |_| 0.0);
    check::<F>("nsqrt", f64::sqrt, 0.0, |_| 0.0);
    // In double precision the oracle itself may be a unit off.
    let units = if F::BITS == 64 { 2.0 } else { 1.0 };
    check::<F>("nrsqrt", |x| x.sqrt().recip(), units, |_| 0.0);
}

#[test]
fn reciprocals_and_roots_are_within_their_bounds() {
    check_roots::<Half>();
    check_roots::<Single>();
    check_roots::<Double>();
}

#[test]
fn transcendental_functions_are_within_their_bounds() {
    check::<Single>("nexp2", f64::exp2, 1.0, |_| 0.0);
    check::<Single>("nlog2", f64::log2, 1.0, |_| 0.0);
    let for_reduction = |x: f64| match x.abs() {
        ..0.78 => 0.0,
        size @ ..16_777_216.0 => 3e-8 * (size + 1.0),
        _ => 2.0,
    };
    check::<Single>("nsin", f64::sin, 1.0, for_reduction);
    check::<Single>("ncos", f64::cos, 1.0, for_reduction);
}
