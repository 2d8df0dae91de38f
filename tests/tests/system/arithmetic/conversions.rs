//! Every `cvt` that has a float on either side.

use fastrand::Rng;
use hsa_runtime::Runtime;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::float::{ROUNDINGS, flush};
use super::{Sources, case_count, float_cases, is_same, pattern, register_kind, run, with_fpu};

/// The letter and the width of each integer type.
fn integers() -> impl Iterator<Item = (char, usize)> {
    (['s', 'u'].into_iter()).flat_map(|sign| [8, 16, 32, 64].map(|bits| (sign, bits)))
}

fn convert(
    runtime: &Runtime,
    mnemonic: &str,
    bits: [usize; 2],
    cases: &[Sources],
) -> impl Iterator<Item = u128> + use<> {
    let [to, from] = bits.map(register_kind);
    run(runtime, &format!("{mnemonic} ${to}0, ${from}1"), to, cases).into_iter()
}

fn check_from_integers<F: Float>(runtimes: &[Runtime]) {
    let mut rng = Rng::with_seed(2);
    for (sign, bits) in integers() {
        let mut integer = || (pattern(&mut rng, 64) as i64 >> rng.u32(0..64)) as u64;
        let cases: Vec<Sources> = (0..case_count())
            .map(|_| [integer().into(), 0, 0])
            .collect();
        let value = |&[x, ..]: &Sources| match sign {
            's' => (x << (128 - bits)) as i128 >> (128 - bits),
            _ => (x % (1 << bits)) as i128,
        };
        for (modifier, round) in ROUNDINGS {
            let mnemonic = format!("cvt_{modifier}_f{}_{sign}{bits}", F::BITS);
            for runtime in runtimes {
                let results = convert(runtime, &mnemonic, [F::BITS, bits], &cases);
                for (x, ours) in cases.iter().map(value).zip(results) {
                    let expected = F::from_i128_r(x, round).value.to_bits();
                    assert_eq!(ours, expected, "{mnemonic} of {x}");
                }
            }
        }
    }
}

fn check_to_integers<F: Float>(runtimes: &[Runtime]) {
    let cases = float_cases::<F>(&mut Rng::with_seed(5));
    let saturating = ROUNDINGS.map(|(name, round)| (format!("{name}i_sat"), round));
    let others = [
        ("zeroi".to_owned(), Round::TowardZero),
        ("ftz_upi_sat".to_owned(), Round::TowardPositive),
    ];
    for (modifier, round) in saturating.into_iter().chain(others) {
        let (flushes, saturates) = (modifier.starts_with("ftz"), modifier.ends_with("sat"));
        for (sign, bits) in integers() {
            // Without saturation, a number out of range has no prescribed result.
            let expect = |&[x, ..]: &Sources| {
                let x = F::from_bits(x);
                let x = if flushes { flush(x) } else { x };
                let exact = match sign {
                    's' => x.to_i128_r(bits, round, &mut false).map(|it| it as u128),
                    _ => x.to_u128_r(bits, round, &mut false),
                };
                let is_prescribed = saturates || !exact.status.contains(Status::INVALID_OP);
                is_prescribed.then_some(exact.value % (1 << bits.max(32)))
            };
            let expected: Vec<_> = cases.iter().map(expect).collect();
            let mnemonic = format!("cvt_{modifier}_{sign}{bits}_f{}", F::BITS);
            for runtime in runtimes {
                let results = convert(runtime, &mnemonic, [bits, F::BITS], &cases);
                for (([x, ..], ours), expected) in cases.iter().zip(results).zip(&expected) {
                    assert_eq!(ours, expected.unwrap_or(ours), "{mnemonic} of {x:x}");
                }
            }
        }
    }
}

fn check_between<From: FloatConvert<To>, To: Float>(runtime: &Runtime) {
    let cases = float_cases::<From>(&mut Rng::with_seed(6));
    // A widening is exact, and may state no rounding.
    let directed = ROUNDINGS.into_iter().filter(|_| To::BITS < From::BITS);
    let directed = directed.map(|(name, round)| (format!("_{name}"), round));
    let plain = ["", "_ftz"].map(|name| (name.to_owned(), Round::NearestTiesToEven));
    for (modifier, round) in directed.chain(plain) {
        let mnemonic = format!("cvt{modifier}_f{}_f{}", To::BITS, From::BITS);
        let results = convert(runtime, &mnemonic, [To::BITS, From::BITS], &cases);
        for (&[x, ..], ours) in cases.iter().zip(results) {
            let oracle = |x: From| x.convert_r(round, &mut false).value;
            let expected = match modifier.as_str() {
                "_ftz" => flush(oracle(flush(From::from_bits(x)))),
                _ => oracle(From::from_bits(x)),
            };
            assert!(
                is_same(ours, expected),
                "{mnemonic} of {x:x} gives {ours:x}"
            );
        }
    }
}

#[test]
fn integers_convert_to_floats_as_in_apfloat() {
    check_from_integers::<Half>(&[with_fpu("ieee")]);
    check_from_integers::<Single>(&["ieee", "rtl", "none"].map(with_fpu));
    check_from_integers::<Double>(&[with_fpu("ieee")]);
}

#[test]
fn floats_convert_to_integers_as_in_apfloat() {
    check_to_integers::<Half>(&[with_fpu("ieee")]);
    check_to_integers::<Single>(&["ieee", "rtl", "none"].map(with_fpu));
    check_to_integers::<Double>(&[with_fpu("ieee")]);
}

#[test]
fn formats_convert_to_one_another_as_in_apfloat() {
    let runtime = with_fpu("ieee");
    check_between::<Half, Single>(&runtime);
    check_between::<Half, Double>(&runtime);
    check_between::<Single, Half>(&runtime);
    check_between::<Single, Double>(&runtime);
    check_between::<Double, Half>(&runtime);
    check_between::<Double, Single>(&runtime);
}
