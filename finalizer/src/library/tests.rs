//! On constant operands a routine folds to its result, which is compared with an oracle's.

use fastrand::Rng;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::bits::{multiply_high, population_count, reverse_bits};
use super::division::divide;

use crate::ir::{Builder, Direction, Format, Relation, Type, Val};

const ROUNDS: usize = 4000;
const DIRECTIONS: [(Direction, Round); 4] = [
    (Direction::NearestEven, Round::NearestTiesToEven),
    (Direction::Zero, Round::TowardZero),
    (Direction::Up, Round::TowardPositive),
    (Direction::Down, Round::TowardNegative),
];

fn folded(value: Val<'_>) -> u64 {
    value.as_constant().expect("constants fold")
}

/// Runs of ones and zeros reach the edge cases that even noise would miss.
fn pattern(rng: &mut Rng, bits: u32) -> u64 {
    let mut run = || u64::MAX >> rng.u32(0..64);
    let runs = run() ^ run() ^ run();
    let value = match rng.u8(0..4) {
        0 => runs,
        1 => !runs,
        2 => rng.u64(..) >> rng.u32(0..64),
        _ => rng.u64(..),
    };
    value & (u64::MAX >> (64 - bits))
}

#[test]
fn integer_routines_agree_with_the_host() {
    let b = Builder::new();
    let mut rng = Rng::with_seed(1);
    for ty in [Type::Word, Type::Wide].repeat(ROUNDS) {
        let bits = ty.bits();
        let x = pattern(&mut rng, bits);
        let y = pattern(&mut rng, bits).max(1);
        let left = b.constant(ty, x);
        let right = b.constant(ty, y);
        assert_eq!(folded(population_count(left)), u64::from(x.count_ones()));
        assert_eq!(folded(reverse_bits(left)), x.reverse_bits() >> (64 - bits));
        let high = (u128::from(x) * u128::from(y)) >> bits;
        assert_eq!(folded(multiply_high(left, right, false)), high as u64);
        let signed_x = i128::from(ty.signed(x));
        let signed_y = i128::from(ty.signed(y));
        let truncated = |value: i128| value as u64 & ty.ones();
        assert_eq!(
            folded(multiply_high(left, right, true)),
            truncated((signed_x * signed_y) >> bits)
        );

        let results = |(quotient, remainder)| (folded(quotient), folded(remainder));
        assert_eq!(
            results(divide(left, right, false)),
            (x / y, x % y),
            "{x} / {y}"
        );
        let expected = (
            truncated(signed_x / signed_y),
            truncated(signed_x % signed_y),
        );
        assert_eq!(
            results(divide(left, right, true)),
            expected,
            "{signed_x} / {signed_y}"
        );
        // A multiple of the divisor and the number before it are where an estimate is most often off.
        for x in [x, ty.ones(), x / y * y, (x / y * y).saturating_sub(1)] {
            let by_reciprocal = super::division::divide_by_reciprocal(b.constant(ty, x), right);
            assert_eq!(results(by_reciprocal), (x / y, x % y), "{x} / {y}");
        }
    }
}

fn random_float<F: Float>(rng: &mut Rng) -> F {
    let fraction_bits = F::PRECISION as u32 - 1;
    let highest = 2 * F::MAX_EXP as u64 + 1;
    let exponent = match rng.u8(0..8) {
        0 => rng.u64(0..3),
        1 => highest - rng.u64(0..3),
        2 | 3 => rng.u64(..=highest),
        4 => (highest / 2 + rng.u64(0..66)).min(highest),
        _ => highest / 2 - 3 + rng.u64(0..6),
    };
    let sign = u64::from(rng.bool()) << (F::BITS - 1);
    F::from_bits((sign | exponent << fraction_bits | pattern(rng, fraction_bits)).into())
}

#[track_caller]
fn assert_same<F: Float>(ours: Val<'_>, expected: F, case: std::fmt::Arguments<'_>) {
    let ours = F::from_bits(folded(ours).into());
    let is_same =
        ours.bitwise_eq(expected) || (expected.is_nan() && ours.is_nan() && !ours.is_signaling());
    assert!(
        is_same,
        "{case} gives {:#x}, not {:#x}",
        ours.to_bits(),
        expected.to_bits()
    );
}

fn check_format<F>(format: Format)
where
    F: FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double>,
{
    let b = Builder::new();
    let mut rng = Rng::with_seed(2);
    for (direction, round) in DIRECTIONS.repeat(ROUNDS) {
        let [x, y]: [F; 2] = [(); 2].map(|()| random_float(&mut rng));
        let [left, right] = [x, y].map(|it| b.constant(format.ty(), it.to_bits() as u64));
        let case = format_args!("{:#x}, {:#x}, {round:?}", x.to_bits(), y.to_bits());
        assert_same(
            format.add(left, right, direction).value,
            x.add_r(y, round).value,
            case,
        );
        assert_same(
            format.multiply(left, right, direction).value,
            x.mul_r(y, round).value,
            case,
        );
        for (relation, holds) in [
            (Relation::Lt, x < y),
            (Relation::Ge, x >= y),
            (Relation::Ne, x != y),
        ] {
            assert_eq!(
                folded(format.compare(relation, left, right)) != 0,
                holds,
                "{case}"
            );
        }

        let convert = |to: Format| to.convert(left, format, direction).value;
        assert_same::<Half>(
            convert(Format::Half),
            x.convert_r(round, &mut false).value,
            case,
        );
        assert_same::<Single>(
            convert(Format::Single),
            x.convert_r(round, &mut false).value,
            case,
        );
        assert_same::<Double>(
            convert(Format::Double),
            x.convert_r(round, &mut false).value,
            case,
        );

        let bits = 8 << rng.u32(0..4);
        let ty = if bits == 64 { Type::Wide } else { Type::Word };
        let to_integer = |is_signed| folded(format.to_integer(left, bits, is_signed, direction));
        let signed = x.to_i128_r(bits as usize, round, &mut false).value;
        assert_eq!(
            to_integer(true),
            signed as u64 & ty.ones(),
            "{case}, {bits} bits"
        );
        let unsigned = x.to_u128_r(bits as usize, round, &mut false).value;
        assert_eq!(to_integer(false), unsigned as u64, "{case}, {bits} bits");

        let integer = pattern(&mut rng, ty.bits());
        let from = |is_signed| {
            format
                .convert_integer(b.constant(ty, integer), is_signed, direction)
                .value
        };
        let case = format_args!("{integer:#x}, {round:?}");
        assert_same(
            from(false),
            F::from_u128_r(integer.into(), round).value,
            case,
        );
        assert_same(
            from(true),
            F::from_i128_r(ty.signed(integer).into(), round).value,
            case,
        );
    }
}

#[test]
fn floats_agree_with_apfloat() {
    check_format::<Half>(Format::Half);
    check_format::<Single>(Format::Single);
    check_format::<Double>(Format::Double);
}
